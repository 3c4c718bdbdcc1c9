"""Solving ALS rows against fixed factors whose Gram matrix, penalty included, is the identity."""

from itertools import pairwise

import numpy as np

from fastrec._kernels import als_kernels
from fastrec.engine import cluster
from fastrec.engine.dense import pad
from fastrec.engine.sparse import Csr
from fastrec.engine.threads import SHORTEST_CHUNK_NS, cut, run

# A row stops after this many steps, or at a residual of this share of its length.
Stop = tuple[int, float]


class Rows:
    """One side's confidences, cut into chunks for factors of a padded `width`."""

    def __init__(self, confidence: Csr, width: int, threads: int | None) -> None:
        self.confidence, self.threads = confidence, threads
        self.bounds = _chunks(confidence, width)
        self.grams = np.empty((len(self.bounds) - 1, width, width), confidence.values.dtype)

    def solve(self, x: np.ndarray, fixed: np.ndarray, lower: np.ndarray, stop: Stop) -> np.ndarray:
        """Move `x` to the basis of `fixed` by `lower` and improve it. Returns its Gram matrix."""
        solve = als_kernels(x.itemsize).als_solve

        def solve_chunk(chunk: int, after: int) -> None:
            start, end, gram = self.bounds[chunk], self.bounds[after], self.grams[chunk]
            gram[:] = 0
            solve(self.confidence, start, fixed, lower, *stop, x[start:end], gram)

        run(solve_chunk, range(len(self.bounds)), self.threads)
        return self.grams.sum(axis=0)


class ClusterRows:
    """The same on Ray. Each node keeps its parts of the confidences, and only factors travel."""

    def __init__(self, confidence: Csr, width: int, threads: int | None) -> None:
        ranges = pairwise(cluster.parts(_chunks(confidence, width)))
        self.parts = [(slice(*part), cluster.put(confidence.rows(*part))) for part in ranges]

    def solve(self, x: np.ndarray, fixed: np.ndarray, lower: np.ndarray, stop: Stop) -> np.ndarray:
        tasks = ((confidence, x[rows], lower, stop) for rows, confidence in self.parts)
        results = cluster.spread(_solve_part, fixed, tasks, pinned=True)
        total = np.zeros_like(lower)
        for (rows, _), (solved, gram) in zip(self.parts, results, strict=True):
            x[rows] = solved
            total += gram
        return total


def _solve_part(
    fixed: np.ndarray, confidence: Csr, start: np.ndarray, lower: np.ndarray, stop: Stop
) -> tuple[np.ndarray, np.ndarray]:
    x = pad(start, start.dtype)
    return x, Rows(confidence, x.shape[1], 1).solve(x, fixed, lower, stop)


def _chunks(confidence: Csr, width: int) -> list[int]:
    shortest = max(SHORTEST_CHUNK_NS, 20 * width * width)  # outlasts adding up its Gram matrix
    return cut(
        confidence.offsets,
        row_ns=60 + width * width / 60,
        entry_ns=2 + width / 20,
        shortest_ns=shortest,
    )


def solve_rows(confidence: Csr, whitened: np.ndarray, threads: int | None = 1) -> np.ndarray:
    """The exact factors of new rows, against padded factors whose Gram matrix is the identity."""
    (offsets, _, _, columns), (height, width) = confidence, whitened.shape
    if columns > height:
        raise ValueError(f"the rows have {columns} columns, for {height} factors")
    x = np.zeros((len(offsets) - 1, width), whitened.dtype)
    solve, (steps, tolerance) = als_kernels(x.itemsize).als_solve, exact_stop(x)
    if len(x) == 1:
        solve(confidence, 0, whitened, None, steps, tolerance, x, None)
        return x

    def solve_chunk(start: int, stop: int) -> None:
        solve(confidence, start, whitened, None, steps, tolerance, x[start:stop], None)

    run(solve_chunk, cut(offsets, row_ns=500, entry_ns=5 + width / 6), threads)
    return x


def exact_stop(x: np.ndarray) -> Stop:
    """Steps and tolerance that reach the precision of `x`."""
    return 4 * x.shape[1] + 20, 1e-6 if x.itemsize == 4 else 1e-13
