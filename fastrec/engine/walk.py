"""The basket-sensitive random walk, W = (1 − d)(I − dP)⁻¹.

P is the bipartite similarity with each row scaled to sum to 1. That is D⁻¹G, with
G = Rᵀ diag(row sum^−α) R symmetric and D its row sums. So W = (1 − d) D^−½ N⁻¹ D^½, where
N = I − d D^−½ G D^−½ is positive definite, with eigenvalues within d of 1.
"""

import math

import numpy as np

from fastrec.engine.blas import serial_blas
from fastrec.engine.dense import empty_square, matmul
from fastrec.engine.inverse import invert
from fastrec.engine.products import Matrix, dense_product, fits_dense, neighbours_kept, top_product
from fastrec.engine.sparse import Csr, add, diagonal, inverse_power, row_sums, scaled, transpose
from fastrec.engine.threads import cut, run
from fastrec.options import option

SOLVERS = ("auto", "inverse", "iterative")
# A pruned walk's entries a row, those of its steps after the first, and the weight it stops at.
_NEIGHBOURS = 1000
_LATER_NEIGHBOURS = 24
_PRUNED_TOLERANCE = 2e-3
_MOST_STEPS = 12


def walk_matrix(
    matrix: Csr,
    alpha: float,
    damping: float,
    solver: str = "auto",
    transposed: bool = False,
    threads: int | None = None,
) -> Matrix:
    """W or Wᵀ = D W D⁻¹ for a customers × items matrix. Pruning keeps the best of W's rows."""
    items = matrix.width
    if solver == "inverse" and not fits_dense(items):
        raise ValueError(
            f"{option('solver', 'inverse')} needs {4 * items**2 / 2**30:.1f} GB for "
            f"{items:,} items, above the limit of 0.5 GB: use {option('solver', 'auto')}"
        )
    by_item = transpose(matrix, threads)
    sums = row_sums(matrix, threads)
    customers = inverse_power(sums, alpha)
    degree = row_sums(by_item, threads, sums * customers)
    degree[degree == 0] = 1  # an unsold item leads nowhere

    def step(rows: np.ndarray | None, columns: np.ndarray | None) -> tuple[Csr, Csr]:
        return scaled(by_item, rows, None, threads), scaled(matrix, customers, columns, threads)

    if not fits_dense(items):
        keep = min(neighbours_kept(items), _NEIGHBOURS)
        first_step = top_product(*step(damping / degree, None), keep, threads)
        pruned = _pruned_series(first_step, damping, keep, threads)
        return scaled(pruned, degree, 1 / degree, threads) if transposed else pruned
    root = np.sqrt(degree)
    walk = dense_product(*step(-damping / root, 1 / root), threads, empty_square(items))
    if solver == "iterative":
        walk = _dense_series(-walk, damping, threads)
    else:
        walk[np.diag_indices(items)] += 1
        invert(walk, threads)
    side = (root if transposed else 1 / root).astype(np.float32)
    other_side = (1 - damping) / side

    def rescale(start: int, stop: int) -> None:
        walk[start:stop] *= side[start:stop, None]
        walk[start:stop] *= other_side

    run(rescale, cut(items, row_ns=items / 2), threads)
    return walk


def _dense_series(step: np.ndarray, damping: float, threads: int | None) -> np.ndarray:
    """Σ stepⁿ = (I + step)(I + step²)(I + step⁴)..., to float32's precision."""
    total = np.eye(len(step), dtype=np.float32) + step
    while (damping := damping**2) > 1e-7:
        step = matmul(step, step, threads)
        total += matmul(total, step, threads)
    return total


def _pruned_series(step: Csr, damping: float, keep: int, threads: int | None) -> Csr:
    """(1 − d) Σ stepⁿ, by X = (1 − d) I + step X."""
    stay = diagonal(np.full(step.height, 1 - damping))
    terms = math.ceil(math.log(_PRUNED_TOLERANCE, damping)) if damping else 0
    walk = stay
    for left in reversed(range(min(terms, _MOST_STEPS))):
        walk = top_product(step, walk, _LATER_NEIGHBOURS if left else keep, threads)
        walk = add(stay, walk, threads)
    return walk


def multiply_in_place(left: np.ndarray, right: np.ndarray, threads: int | None) -> None:
    """right = left @ right for a square `left`, with no third matrix."""

    def multiply(start: int, stop: int) -> None:
        right[:, start:stop] = left @ right[:, start:stop]

    with serial_blas():
        run(multiply, cut(right.shape[1], row_ns=left.size / 50, multiple=128), threads, "walking")
