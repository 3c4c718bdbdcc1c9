"""Passes over sparse rows of whole counts, which is how purchases arrive."""

from typing import NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import Csr
from fastrec.engine.threads import SHORTEST_CHUNK_NS, cut, run, thread_count


class Counts(NamedTuple):
    """As `Csr`, with int32 values."""

    offsets: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    width: int

    def totals(
        self, marks: np.ndarray | None, threads: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each column's sum, and the highest of its rows' `marks`. Both are exact in any order."""

        def add_up(start: int, stop: int) -> np.ndarray:
            out = np.full((self.width, 2), [0, -np.inf])
            native.total_columns(*self[:3], marks, start, stop, out)
            return out

        shortest = max(
            SHORTEST_CHUNK_NS, 30 * self.width, len(self.columns) / thread_count(threads)
        )
        parts = np.array(
            run(add_up, cut(self.offsets, row_ns=5, entry_ns=2, shortest_ns=shortest), threads)
        )
        return parts[..., 0].sum(axis=0), parts[..., 1].max(axis=0)

    def relabelled(self, labels: np.ndarray, width: int, threads: int | None) -> Csr:
        """The matrix in which column j has become `labels[j]`, or is left out if that is −1."""
        left_out = labels < 0
        distinct = np.where(left_out, width + np.cumsum(left_out), labels).astype(np.int32)
        entries = len(self.columns)
        out = Csr(self.offsets, np.empty(entries, np.int32), np.empty(entries, np.float32), width)
        run(
            lambda start, stop: native.relabel_rows(*self[:3], distinct, start, stop, *out[1:3]),
            cut(self.offsets, row_ns=20, entry_ns=4),
            threads,
        )
        return out.where(out.columns < width, threads) if left_out.any() else out
