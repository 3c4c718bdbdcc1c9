"""Metrics from ranks. Each is kept as a numerator and a denominator for every test basket, so
that it can be resampled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastrec.evaluation.protocols import Hidden, TestSet

HALF_LIFE = 5


class Ratio(NamedTuple):
    top: np.ndarray
    bottom: np.ndarray

    @property
    def percent(self) -> float:
        """NaN if no basket counts."""
        total = self.bottom.sum()
        return 100 * float(self.top.sum() / total) if total else np.nan

    @property
    def baskets(self) -> int:
        return int(np.count_nonzero(self.bottom))

    def by_basket(self) -> "Ratio":
        """The same with every basket weighted equally."""
        counts = self.bottom > 0
        return Ratio(self.top / np.where(counts, self.bottom, 1), counts.astype(float))


class Ranked:
    """The ranks of the targets that a protocol hides, within one segment of the test set."""

    def __init__(
        self, test: TestSet, hidden: Hidden, ranks: np.ndarray, segment: np.ndarray | None
    ) -> None:
        self._test, self._alone = test, hidden.one_at_a_time
        self._at = np.flatnonzero(hidden.targets if segment is None else hidden.targets & segment)
        self._baskets, self._ranks = test.basket_of[self._at], ranks[self._at]
        self.targets = self._sum(None)

    def _sum(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self._baskets, values, len(self._test.sizes)).astype(float)

    def basket_hit_rate(self) -> Ratio:
        """bHR: a hit if any of the three hidden items is in the top 3."""
        return Ratio(1.0 * (self._sum(self._ranks <= 3) > 0), 1.0 * (self.targets > 0))

    def hit_rates(self) -> tuple[Ratio, Ratio]:
        """wHR and macroHR: Σ (1 − p) hit@1 over Σ (1 − p), and over the basket's size."""
        weights = 1 - self._test.share[self._at]
        hits = self._sum(weights * (self._ranks == 1))
        return Ratio(hits, self._sum(weights)).by_basket(), Ratio(hits, self.targets).by_basket()

    def list_metrics(self, at: Sequence[int], by_basket: bool) -> dict[str, Ratio]:
        """HLU, and R@n and NDCG@n for each n."""
        utility = np.exp2((1 - self._ranks) / (HALF_LIFE - 1))
        metrics = {"HLU": Ratio(self._sum(utility), self.targets)}
        metrics |= {f"R@{n}": Ratio(self._sum(self._ranks <= n), self.targets) for n in at}
        gains = 1 / np.log2(1 + self._ranks)
        for n in at:
            gain = self._sum(gains * (self._ranks <= n))
            if self._alone:
                metrics[f"NDCG@{n}"] = Ratio(gain, self.targets)
            else:
                listed = np.minimum(self.targets, n).astype(int)
                ideal = np.append(0, np.cumsum(1 / np.log2(np.arange(listed.max()) + 2)))
                metrics[f"NDCG@{n}"] = Ratio(gain, ideal[listed]).by_basket()
        return {name: each.by_basket() for name, each in metrics.items()} if by_basket else metrics
