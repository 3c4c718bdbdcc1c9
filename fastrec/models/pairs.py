"""How often items share a basket or a customer, counted for one item when it is asked about."""

from __future__ import annotations

import numpy as np

from fastrec._kernels import native
from fastrec.engine.ranking import as_array
from fastrec.engine.sparse import Csr, inverse_power, row_sums, scaled, transpose

_SIZE_POWER = 0.25  # a row of 17 items counts half as much as one of 2, in each of its pairs
SMOOTHING = 10  # rows added to an item's own, so that a rare item proves little
_CLEAR_LIFT = 3  # a pair that meets this many times as often as by chance keeps half its cosine
_LUCK = 3  # and so does one that meets this many times in all
_READ_ENTRIES = 100_000  # for one item; a best seller is judged by its last rows


def weighted_sum(table: native.Table, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sum of some rows of a table, each times its weight."""
    width = int(rows.max(initial=-1)) + 1
    chosen = Csr(np.array([0, len(rows)]), rows.astype(np.int32), weights.astype(np.float32), width)
    return as_array(native.Sums(native.Lists(chosen), table))[0]


def row_of(matrix: Csr, row: int) -> tuple[np.ndarray, np.ndarray]:
    """A row's columns and values."""
    entries = slice(*matrix.offsets[row : row + 2])
    return matrix.columns[entries], matrix.values[entries]


def chance_penalty(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """1 + (3 × expected / seen)⁴, kept finite. Without it, best sellers go with everything."""
    penalty = expected / (np.maximum(seen, 1e-3 * expected) + 1e-20)
    penalty *= _CLEAR_LIFT
    penalty *= penalty
    penalty *= penalty
    penalty += 1
    return penalty


class Pairs:
    """Pairs of items in a matrix of ones, whose rows are baskets or customers."""

    def __init__(self, rows: Csr) -> None:
        self._rows, self._sizes = native.Table(rows), rows.lengths
        weights = inverse_power(self._sizes - 1.0, _SIZE_POWER)
        weights *= self._sizes[weights > 0].sum() / max((weights * self._sizes).sum(), 1)  # mean 1
        by_item = scaled(transpose(rows, 1), None, weights, 1)
        self._by_item = by_item.where(by_item.values > 0)
        self._scale = ((row_sums(self._by_item, 1) + SMOOTHING) ** -0.5).astype(np.float32)
        self._partners = row_sums(self._by_item, 1, self._sizes - 1).astype(np.float32)
        self._shares = self._partners / max(self._partners.sum(), 1)
        self._in_rows = slice(int(rows.columns.max(initial=0)) + 1)  # unsold items come after

    def counts(self, item: int) -> np.ndarray:
        """For every other item, the weight of the rows that it shares with this one."""
        rows, weights = row_of(self._by_item, item)
        latest_first = rows[::-1][:_READ_ENTRIES]
        read = self._sizes[latest_first].cumsum().searchsorted(_READ_ENTRIES) + 1
        if read < len(rows):
            rows, weights = rows[-read:], weights[-read:] * (weights.sum() / weights[-read:].sum())
        counts = weighted_sum(self._rows, rows, weights)
        counts[item] = 0
        return counts

    def lifts(self, item: int) -> np.ndarray:
        """How many times more often than by chance each item meets this one. Rare ones have 1."""
        return (self.counts(item) + _LUCK) / (self._shares * self._partners[item] + _LUCK)

    def affinities(self, item: int) -> np.ndarray:
        """cosine × seen / (seen × `chance_penalty` + 3), from 0 to 1."""
        scores = self.counts(item)
        seen = scores[self._in_rows]  # in place from here on, since a server waits for this
        denominator = chance_penalty(seen, self._shares[self._in_rows] * self._partners[item])
        denominator *= seen
        denominator += _LUCK
        seen *= seen
        seen /= denominator
        seen *= self._scale[self._in_rows]
        seen *= self._scale[item]
        return scores
