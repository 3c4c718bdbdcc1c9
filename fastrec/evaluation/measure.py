"""One fit and one scoring of each model, from which come both its metrics and its comparisons."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Unpack

import pandas as pd

from fastrec.data.baskets import Baskets
from fastrec.engine import cluster
from fastrec.engine.progress import steps
from fastrec.evaluation import bootstrap
from fastrec.evaluation.leakage import check_unseen
from fastrec.evaluation.plan import Case, Outcomes, Plan, PlanOptions, is_several, several
from fastrec.models.base import Model
from fastrec.options import check_flag, check_number

Models = Model | Sequence[Model] | Mapping[str, Model]
Pair = tuple[str, str]


@dataclass(frozen=True, repr=False)
class Measurements:
    """What `measure` found. Tables and comparisons are made from it without scoring again."""

    plan: Plan
    outcomes: dict[str, Outcomes]

    def table(self, confidence: float | None = 0.95) -> pd.DataFrame:
        """Make the frame of `fastrec.evaluate`.

        Parameters
        ----------
        confidence : float or None, default 0.95
            The level of the intervals. None omits them.

        Returns
        -------
        pandas.DataFrame
            A row for each model. See `measure` for an example.
        """
        if confidence is not None:
            check_confidence(confidence)
        rows = []
        for case in self._cases():
            for name, outcomes in self.outcomes.items():
                ratios, facts = outcomes[case].ratios, outcomes[case].facts
                row = self._labels(case) | {"model": name}
                row |= {metric: ratio.percent for metric, ratio in ratios.items()} | facts
                if confidence is not None and ratios:
                    bounds = bootstrap.intervals([*ratios.values()], confidence, self.plan.seed)
                    for metric, (low, high) in zip(ratios, bounds, strict=True):
                        row |= {f"{metric} low": low, f"{metric} high": high}
                rows.append(row)
        frame = pd.DataFrame(rows).set_index([*self.plan.levels, "model"])
        frame.attrs["confidence"] = confidence
        return frame[[*max(rows, key=len)][frame.index.nlevels :]]

    def compare(
        self,
        metrics: str | Sequence[str] | None = None,
        *,
        baseline: str | None = None,
        pairs: Sequence[Pair] | None = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Make the frame of `fastrec.compare`.

        Parameters
        ----------
        metrics : str or list of str, optional
            By default, every metric that was measured, coverage aside.
        baseline, pairs, confidence
            As in `fastrec.compare`.

        Returns
        -------
        pandas.DataFrame
            A row for each pair and metric. See `measure` for an example.
        """
        check_confidence(confidence)
        pairs = chosen_pairs(self.outcomes, baseline, pairs)
        metrics = comparable(self.plan, metrics)
        rows, gaps = [], []
        for case in self._cases():
            for model, other in pairs:
                ours, theirs = (self.outcomes[name][case].ratios for name in (model, other))
                for metric in (each for each in metrics if each in ours):
                    gap = ours[metric].less(theirs[metric])
                    labels = {"model": model, "baseline": other, "metric": metric}
                    rows.append(self._labels(case) | labels | {"difference": gap.percent})
                    gaps.append(gap)
        frame = pd.DataFrame(rows).set_index([*self.plan.levels, "model", "baseline", "metric"])
        frame[["low", "high"]] = bootstrap.intervals(gaps, confidence, self.plan.seed)
        frame["p"] = bootstrap.holm(bootstrap.p_values(gaps, self.plan.seed))
        frame["significant"] = frame["p"] <= 1 - confidence
        return frame

    def _cases(self) -> list[Case]:
        return list(next(iter(self.outcomes.values())))

    def _labels(self, case: Case) -> dict[str, object]:
        task, segment = case
        labels = task._asdict() | {"segment": segment}
        return {level: labels[level] for level in self.plan.levels}


def measure(
    models: Models,
    train: Baskets,
    test: Baskets,
    *,
    fit: bool = True,
    ray: str | None = None,
    metrics: str | Sequence[str] | None = None,
    **options: Unpack[PlanOptions],
) -> Measurements:
    """Fit and score each model once, for both its metrics and its comparisons.

    Parameters
    ----------
    models, train, test, fit, ray, metrics, **options
        As in `fastrec.evaluate`, less ``confidence``.

    Returns
    -------
    Measurements
        Its ``table`` and ``compare`` make the frames without scoring again.

    Examples
    --------
    >>> import fastrec as fr
    >>> from fastrec.evaluation.measure import measure
    >>> train, test = fr.read([["pasta", "pesto"], ["tea", "milk"]] * 10).split(0.2)
    >>> measured = measure([fr.Popularity(), fr.BoughtTogether()], train, test, metrics="R@1")
    >>> measured.table()["R@1"].tolist(), measured.compare()["difference"].tolist()
    ([25.0, 100.0], [75.0])
    """
    return measure_plan(Plan(train, test, metrics=metrics, **options), named(models), fit, ray)


def measure_plan(
    plan: Plan, models: Mapping[str, Model], fit: bool = True, ray: str | None = None
) -> Measurements:
    """The one loop over models, behind `evaluate`, `compare` and `tune`.

    A model that is listed under two names is measured once.
    """
    check_flag("fit", fit)
    distinct = list(dict.fromkeys(models.values()))
    for model in () if fit else distinct:  # also refuses an unfitted one before any is scored
        check_unseen(model, plan.test.train, plan.test.baskets)
    with cluster.on_ray(ray):
        tasks = [(replace(model) if fit else model, fit) for model in distinct]
        results = cluster.spread(Plan.measure, plan, tasks)
        outcomes = {model: next(results) for model in steps(distinct, "models")}
    return Measurements(plan, {name: outcomes[model] for name, model in models.items()})


def named(models: Models) -> dict[str, Model]:
    """Models by the names given, or else by their reprs."""
    if not isinstance(models, Mapping):
        listed = list(models) if isinstance(models, Sequence) and is_several(models) else [models]
        models = {repr(model): model for model in listed}  # type: ignore[misc]
        if len(models) < len(listed):
            raise ValueError("two models have the same settings: name them in a dict")
    if not models:
        raise ValueError("there is no model to evaluate")
    for model in models.values():
        check_model(model)
    return dict(models)


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise TypeError(f"expected a model such as fastrec.Popularity(), not {model!r:.60}")


def check_confidence(confidence: object) -> None:
    check_number("confidence", confidence, 0.5, 0.999)


def chosen_pairs(
    names: Collection[str], baseline: str | None, pairs: Sequence[Pair] | None
) -> list[Pair]:
    """The (model, baseline) pairs asked for; by default each model against each earlier one."""
    if len(names) < 2:
        raise ValueError("there is nothing to compare: give two or more models")
    if baseline is not None and pairs is not None:
        raise ValueError("give baseline or pairs, not both")
    if baseline is not None:
        pairs = [(name, baseline) for name in names if name != baseline]
    elif pairs is None:
        pairs = [(later, earlier) for earlier, later in combinations(names, 2)]
    for pair in (pairs := several("pairs", pairs)):
        if not isinstance(pair, tuple | list) or len(pair) != 2 or pair[0] == pair[1]:
            raise ValueError(f"pairs must list two different names each, as [('b', 'a')]: {pair!r}")
        for name in pair:
            if name not in list(names):
                raise ValueError(f"no model is named {name!r}: there are {list(names)}")
    return pairs


def comparable(plan: Plan, metrics: str | Sequence[str] | None) -> list[str]:
    """Metrics that are means over baskets, as a paired test needs; coverage is not."""
    means = [name for name in plan.metrics if not name.startswith("coverage")]
    names = (means or plan.metrics) if metrics is None else several("metrics", metrics)
    for name in names:
        if name not in means:
            raise ValueError(f"cannot compare on {name!r}: use {', '.join(means) or 'HLU or R@10'}")
    return names
