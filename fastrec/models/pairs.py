"""How often items share a basket or a customer, counted for one item when it is asked about."""

from __future__ import annotations

import numpy as np

from fastrec._kernels import native
from fastrec.engine.ranking import as_array
from fastrec.engine.sparse import Csr, inverse_power, row_sums, scaled, transpose

_SMOOTHING = 3  # rows added to an item's own, so that a rare pair proves little
_CHANCE = 2  # a pair that meets this many times as often as by chance keeps half its cosine
_READ_ENTRIES = 150_000  # for one item; a best seller is judged by its last rows


def weighted_sum(table: native.Table, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sum of some rows of a table, each times its weight."""
    width = int(rows.max(initial=0)) + 1
    chosen = Csr(np.array([0, len(rows)]), rows.astype(np.int32), weights.astype(np.float32), width)
    return as_array(native.Sums(native.Lists(chosen), table))[0]


def row_of(matrix: Csr, row: int) -> tuple[np.ndarray, np.ndarray]:
    """A row's columns and values."""
    entries = slice(*matrix.offsets[row : row + 2])
    return matrix.columns[entries], matrix.values[entries]


class Pairs:
    """Pairs of items in the rows of a matrix of ones, each row counting for its weight."""

    def __init__(self, rows: Csr, weights: np.ndarray) -> None:
        self._rows, self._sizes = native.Table(rows), rows.lengths
        self._by_item = scaled(transpose(rows, 1), None, weights, 1)
        self._scale = ((row_sums(self._by_item, 1) + _SMOOTHING) ** -0.5).astype(np.float32)
        self._partners = row_sums(self._by_item, 1, self._sizes - 1).astype(np.float32)
        self._shares = self._partners / max(self._partners.sum(), 1)

    @classmethod
    def in_baskets(cls, baskets: Csr) -> Pairs:
        """A large basket counts for less in each of its pairs."""
        return cls(baskets, inverse_power(baskets.lengths - 1.0, 0.5))

    def counts(self, item: int) -> np.ndarray:
        """For every other item, the weight of the rows that it shares with this one."""
        rows, weights = row_of(self._by_item, item)
        read = self._sizes[rows[:-_READ_ENTRIES:-1]].cumsum().searchsorted(_READ_ENTRIES) + 1
        if read < len(rows) and (weight := weights[-read:].sum()):
            rows, weights = rows[-read:], weights[-read:] * (weights.sum() / weight)
        counts = weighted_sum(self._rows, rows, weights)
        counts[item] = 0
        return counts

    def affinities(self, item: int) -> np.ndarray:
        """Cosines, marked down where chance explains the pair, as it does with a best seller."""
        counts = self.counts(item)
        met = np.flatnonzero(counts > 0)
        seen, by_chance = counts[met], self._partners[item] * self._shares[met]
        cosines = seen * self._scale[met] * self._scale[item]
        counts[met] = cosines * seen / (seen + _CHANCE * by_chance)
        return counts
