"""Brings a factorization machine's columns to a size at which one learning rate suits them all."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastrec.engine.sparse import Csr, as_csr, row_sums, scaled

# In a typical row the measures together have at most this squared length, as so many ones have,
# and so have the other columns. Longer rows have so many pairs that the steps overshoot.
_ROW_LENGTH = 8
# A column that stays below this is enlarged, if it has enough entries to show its range.
_FAINT, _ENOUGH_ENTRIES = 0.03, 30


class Scaling(NamedTuple):
    """Column j becomes (x − centres[j]) / scales[j]."""

    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(
        cls, rows: Csr, counts: np.ndarray, weights: np.ndarray | None, threads: int | None
    ) -> Scaling | None:
        """Measures, which are columns that most rows have and that are not all ones, are
        standardised. Others stay sparse, and are only resized. None if nothing changes.

        `counts` are the columns' numbers of entries.
        """
        centres, scales = np.zeros(rows.width), _ranges(rows, counts)
        at, measures = _measures(rows, counts)
        others = 1 / scales
        others[at] = 0
        resized = rows if (others == 1).all() else scaled(rows, None, others, threads)
        lengths = row_sums(resized, threads, squared=True)
        scales *= _crowding(np.average(lengths**2, weights=weights) ** 0.5)
        if len(at):
            centres[at] = np.average(measures, axis=0, weights=weights)
            spreads = np.average((measures - centres[at]) ** 2, axis=0, weights=weights) ** 0.5
            varies = measures.min(axis=0) < measures.max(axis=0)
            scales[at] = np.where(varies, _crowding(len(at)) * spreads, scales[at])
        return cls(centres, scales) if len(at) or (scales != 1).any() else None

    def apply(self, rows: Csr, threads: int | None) -> Csr:
        if (centred := np.flatnonzero(self.centres).astype(np.int32)).size:
            offsets = np.arange(rows.height + 1) * len(centred)
            entries = np.tile(centred, rows.height), np.tile(self.centres[centred], rows.height)
            rows = as_csr(rows.to_scipy() - Csr(offsets, *entries, rows.width).to_scipy(), threads)
        return scaled(rows, None, 1 / self.scales, threads)

    def undo(self, parameters: np.ndarray) -> np.ndarray:
        """The parameters that give unscaled rows the scores that these give scaled ones."""
        result = parameters / np.append(self.scales, 1)[:, None]
        vectors, weights = result[:-1, :-1], result[:-1, -1]
        shifts = self.centres[:, None] * vectors
        shift = shifts.sum(axis=0)
        result[-1, -1] += (shift @ shift - (shifts**2).sum()) / 2 - self.centres @ weights
        weights -= np.vecdot(vectors, shift - shifts)
        return result


def _ranges(rows: Csr, counts: np.ndarray) -> np.ndarray:
    """The largest size in each column that is faint or goes beyond ±1, and 1 for the rest."""
    if rows.values.min(initial=1) >= _FAINT and rows.values.max(initial=1) <= 1:
        return np.ones(rows.width)
    largest = np.zeros(rows.width, np.float32)
    np.maximum.at(largest, rows.columns, np.abs(rows.values))
    is_faint = (np.finfo(np.float32).tiny < largest) & (largest < _FAINT)
    is_resized = (largest > 1) | (is_faint & (counts >= _ENOUGH_ENTRIES))
    return np.where(is_resized, largest, 1).astype(np.float64)


def _measures(rows: Csr, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which columns are measures, and their values."""
    common = np.flatnonzero(counts > rows.height / 2)
    if not len(common):
        return common, np.empty((rows.height, 0))
    columns = rows.to_scipy()[:, common].toarray()
    is_measure = ((columns != 0) & (columns != 1)).any(axis=0)
    return common[is_measure], columns[:, is_measure].astype(np.float64)


def _crowding(squared_length: float) -> float:
    return max(squared_length / _ROW_LENGTH, 1) ** 0.5
