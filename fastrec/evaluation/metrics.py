"""Metrics from ranks. Each is kept as a numerator and a denominator for every test basket, so
that it can be resampled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastrec.evaluation.protocols import Hidden, TestSet

HALF_LIFE = 5
HLU_DEPTH = 100  # a later rank is worth under a ten-millionth of the first


class Ratio(NamedTuple):
    numerator: np.ndarray
    denominator: np.ndarray

    @property
    def percent(self) -> float:
        """NaN if no basket counts."""
        total = self.denominator.sum()
        return 100 * float(self.numerator.sum() / total) if total else np.nan

    @property
    def baskets(self) -> int:
        return int(np.count_nonzero(self.denominator))

    def less(self, other: "Ratio") -> "Ratio":
        """The difference from another model's ratio, which has the same denominator."""
        return Ratio(self.numerator - other.numerator, self.denominator)

    def by_basket(self) -> "Ratio":
        """The same with every basket weighted equally."""
        counts = self.denominator > 0
        return Ratio(self.numerator / np.where(counts, self.denominator, 1), counts.astype(float))


class Ranked:
    """The ranks of the targets that a protocol hides, within one segment of the test set."""

    def __init__(
        self, test: TestSet, hidden: Hidden, ranks: np.ndarray, segment: np.ndarray | None
    ) -> None:
        self._test, self._alone = test, hidden.one_at_a_time
        self._counted = hidden.targets if segment is None else hidden.targets & segment
        self._ranks = ranks if segment is None else ranks * segment
        self.targets = self._by_basket(self._counted)

    def _by_basket(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._test.baskets.offsets[:-1], dtype=float)

    def _hits(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """The entries that rank in the top n, and their baskets."""
        at = np.flatnonzero((self._ranks > 0) & (self._ranks <= n))
        return at, self._test.basket_of.take(at)

    def _sum(self, baskets: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(baskets, values, len(self._test.sizes)).astype(float, copy=False)

    def value_found(self, values: np.ndarray, n: int) -> Ratio:
        """The value of the targets in the top n over that of all, given each entry's value."""
        at, baskets = self._hits(n)
        return Ratio(self._sum(baskets, values[at]), self._by_basket(values * self._counted))

    def basket_hit_rate(self) -> Ratio:
        """bHR: a hit if any of the three hidden items is in the top 3."""
        return Ratio(1.0 * (self._sum(self._hits(3)[1]) > 0), 1.0 * (self.targets > 0))

    def hit_rates(self) -> tuple[Ratio, Ratio]:
        """wHR and macroHR: Σ (1 − p) hit@1 over Σ (1 − p), and over the basket's size."""
        weights, (at, baskets) = 1 - self._test.share, self._hits(1)
        hits, possible = self._sum(baskets, weights[at]), self._by_basket(weights * self._counted)
        return Ratio(hits, possible).by_basket(), Ratio(hits, self.targets).by_basket()

    def list_metrics(self, cutoffs: Sequence[int], by_basket: bool) -> dict[str, Ratio]:
        """HLU, and R@n and NDCG@n for each n."""
        utility = np.append(0, np.exp2(-np.arange(self._ranks.max()) / (HALF_LIFE - 1)))
        metrics = {"HLU": Ratio(self._by_basket(utility.take(self._ranks)), self.targets)}
        for n in cutoffs:
            at, baskets = self._hits(n)
            metrics[f"R@{n}"] = Ratio(self._sum(baskets), self.targets)
            gain = self._sum(baskets, 1 / np.log2(1.0 + self._ranks[at]))
            if self._alone:
                metrics[f"NDCG@{n}"] = Ratio(gain, self.targets)
            else:
                listed = np.minimum(self.targets, n).astype(int)
                ideal = np.append(0, np.cumsum(1 / np.log2(np.arange(listed.max()) + 2)))
                metrics[f"NDCG@{n}"] = Ratio(gain, ideal[listed]).by_basket()
        return {name: each.by_basket() for name, each in metrics.items()} if by_basket else metrics
