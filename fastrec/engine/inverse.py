"""The blockwise inverse of a symmetric positive definite matrix, in place.

Each block of columns is eliminated in turn, leaving its Schur complement. Only the lower triangle
is worked on, so it takes n³ operations, half of a general inverse, nearly all in the tile kernel.
"""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.blas import serial_blas
from fastrec.engine.dense import aligned_zeros, pad, padded
from fastrec.engine.progress import steps
from fastrec.engine.threads import run

_ROWS = 48


def invert(matrix: np.ndarray, threads: int | None) -> None:
    """Replace a matrix from `empty_square` by its inverse. Its lower triangle is what is read."""
    n = len(matrix)
    block = _ROWS * (1 if n <= 8 * _ROWS else 4 if n < 3000 else 8)
    bounds = [*range(0, n, min(block, 2 * _ROWS)), n]
    panel = np.empty(n * block, np.float32)
    pivots = range(0, n, block)
    with serial_blas():
        for first in steps(pivots, "inverting") if n >= 3000 else pivots:
            last = min(first + block, n)
            columns = panel[: n * (last - first)].reshape(n, -1)
            _eliminate(matrix, first, last, columns, bounds, threads)

    def finish(start: int, stop: int) -> None:  # the elimination leaves minus the inverse
        matrix[start:stop, start:stop] = -_mirrored(matrix[start:stop, start:stop])
        matrix[start:stop, :start] *= -1
        matrix[:start, start:stop] = matrix[start:stop, :start].T

    run(finish, bounds, threads)


def _mirrored(square: np.ndarray) -> np.ndarray:
    return np.where(np.tri(len(square), dtype=bool), square, square.T)


def _eliminate(
    matrix: np.ndarray,
    first: int,
    last: int,
    columns: np.ndarray,
    bounds: list[int],
    threads: int | None,
) -> None:
    """With C the block's columns and D its pivot's inverse: A −= C D Cᵀ, C = C D, pivot = −D."""
    size = last - first

    def prepare(task: int, _: int) -> native.Panels:
        if task:
            columns[:first], columns[first:] = (
                matrix[first:last, :first].T,
                matrix[first:, first:last],
            )
            return native.Panels(columns)
        pivot = pad(_mirrored(matrix[first:last, first:last]))[:, :size]
        if size <= _ROWS:
            pivot = np.linalg.inv(pivot)
        else:
            invert(pivot, 1)
        inverses.append(-pivot)
        return native.Panels(inverses[0])

    inverses: list[np.ndarray] = []
    minus_inverse, transposed = run(prepare, range(3), threads)

    def update(index: int, _: int) -> None:
        start, stop = bounds[-index - 2], bounds[-index - 1]  # the longest rows go first
        if first <= start < last:
            return
        product = aligned_zeros(stop - start, padded(size))
        minus_inverse.add_products(columns[start:stop], size, product)
        transposed.add_products(product, stop, matrix[start:stop])
        if start >= last:
            np.negative(product[:, :size], out=matrix[start:stop, first:last])
        else:
            np.negative(product[:, :size].T, out=matrix[first:last, start:stop])

    run(update, range(len(bounds)), threads)
    matrix[first:last, first:last] = inverses[0]
