"""Brings a factorization machine's columns to a size at which one learning rate suits them all."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastrec.engine.sparse import Csr, as_csr, scaled

# Standardised columns together have at most this squared length, as a row of so many ones has.
_MEASURES_LENGTH = 8


class Scaling(NamedTuple):
    """Column j becomes (x − centres[j]) / scales[j]."""

    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, rows: Csr, counts: np.ndarray, weights: np.ndarray | None) -> Scaling | None:
        """Measures, which are columns that most rows have and that are not all ones, are
        standardised. Others stay sparse, and are only brought within ±1. None if nothing changes.

        `counts` are the columns' numbers of entries.
        """
        common = counts > rows.height / 2
        largest = max(rows.values.max(initial=1), -rows.values.min(initial=1))
        if largest <= 1 and not common.any():
            return None
        centres, scales = np.zeros(rows.width), np.ones(rows.width)
        if largest > 1:
            np.maximum.at(scales, rows.columns, np.abs(rows.values, dtype=np.float64))
        columns = rows.to_scipy()[:, common].toarray()
        is_measure = ((columns != 0) & (columns != 1)).any(axis=0)
        if is_measure.any():
            measures, at = columns[:, is_measure].astype(float), np.flatnonzero(common)[is_measure]
            centres[at] = np.average(measures, axis=0, weights=weights)
            spreads = np.average((measures - centres[at]) ** 2, axis=0, weights=weights) ** 0.5
            varies = measures.min(axis=0) < measures.max(axis=0)
            crowding = max(len(at) / _MEASURES_LENGTH, 1) ** 0.5
            scales[at] = np.where(varies, crowding * spreads, scales[at])
        return cls(centres, scales) if largest > 1 or is_measure.any() else None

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
