"""Which of a paper's claims the measurements bear out."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from fastrec.evaluation.measure import Measurements, Pair
from fastrec.studies.study import RANKER


class Claim(NamedTuple):
    """That in each pair the first model beats the second, on one metric or on all."""

    text: str
    pairs: Sequence[Pair]
    metric: str | None = None

    def rows(self, comparisons: pd.DataFrame) -> pd.DataFrame:
        rows = comparisons[comparisons.index.droplevel("metric").isin(self.pairs)]
        return rows.xs(self.metric, level="metric", drop_level=False) if self.metric else rows

    def verdict(self, comparisons: pd.DataFrame) -> str:
        return _verdict(self.text, self.rows(comparisons))


def judge(
    measured: Measurements, claims: Sequence[Claim], metrics: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The comparisons behind the claims and behind the ranker's lead, and a verdict on each.

    The best other model is known only afterwards, so the ranker is tested against them all. One
    correction covers every comparison.
    """
    others = [name for name in measured.outcomes if name != RANKER]
    pairs = [pair for claim in claims for pair in claim.pairs] + [(RANKER, name) for name in others]
    comparisons = measured.compare(metrics, pairs=pairs)
    notes = [claim.verdict(comparisons) for claim in claims]
    notes.append(_verdict(f"{RANKER} beats the best other model", ranker_lead(comparisons)))
    return comparisons, notes


def ranker_lead(comparisons: pd.DataFrame) -> pd.DataFrame:
    """For each metric, the row that sets the ranker against the best other model."""
    rows = comparisons[comparisons.index.get_level_values("model") == RANKER]
    return rows.loc[rows["difference"].groupby("metric", sort=False).idxmin()]


def lead_table(comparisons: pd.DataFrame) -> dict[str, pd.DataFrame]:
    rows = ranker_lead(comparisons).reset_index().set_index("metric")
    rows["p"] = rows["p"].map(_p_text)
    table = rows[["baseline", "difference", "low", "high", "p"]]
    return {f"{RANKER} against the best other model": table}


def _verdict(claim: str, rows: pd.DataFrame) -> str:
    better = rows["significant"] & (rows["difference"] > 0)
    worse = rows["significant"] & (rows["difference"] < 0)
    if better.any():
        verdict = "mixed" if worse.any() else "holds" if better.all() else "holds in part"
    else:
        verdict = "contradicted" if worse.any() else "not shown"
    if len(rows) > rows.index.get_level_values("metric").nunique():
        evidence = (
            f"Significantly better in {better.sum()} and worse in {worse.sum()} of {len(rows)} "
            f"comparisons, by {rows['difference'].min():+.2f} to {rows['difference'].max():+.2f}"
        )
    else:
        evidence = ", ".join(
            f"{metric} {row.difference:+.2f} (p {'' if row.p < 0.001 else '= '}{_p_text(row.p)})"
            for (*_, metric), row in rows.iterrows()
        )
    return f"{claim}: {verdict}. {evidence}."


def _p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
