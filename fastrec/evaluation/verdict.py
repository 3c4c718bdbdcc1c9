"""Whether the best model beats the best baseline at one task."""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal, NamedTuple

from fastrec.evaluation.measure import Measurements
from fastrec.evaluation.plan import Task


class Gap(NamedTuple):
    """The best model's lead over the best baseline, in percentage points, with its interval."""

    model: str
    result: Literal["wins", "loses", "unclear"]
    difference: float
    low: float
    high: float
    p: float


class Verdict(NamedTuple):
    baseline: str
    gap: Gap | None  # None if only baselines were measured


def judge(
    measured: Measurements, task: Task, metric: str, baselines: Collection[str]
) -> Verdict | None:
    """The test allows for how many models were tried. None if no basket has an item to find."""
    case = task, "all"
    outcomes = {name: {case: each[case]} for name, each in measured.outcomes.items()}
    ratios = {name: each[case].ratios[metric] for name, each in outcomes.items()}
    ranked = sorted(ratios, key=lambda name: -ratios[name].percent)
    baseline = next(name for name in ranked if name in baselines)
    if not ratios[baseline].baskets:
        return None
    if not (rivals := [name for name in ranked if name not in baselines]):
        return Verdict(baseline, None)
    pairs = [(name, baseline) for name in rivals]
    best = replace(measured, outcomes=outcomes).compare(metric, pairs=pairs).iloc[0]
    gap = Gap(rivals[0], "unclear", *best[["difference", "low", "high", "p"]])
    if best["significant"]:
        gap = gap._replace(result="wins" if gap.difference > 0 else "loses")
    return Verdict(baseline, gap)
