"""Implicit ALS (Hu, Koren and Volinsky 2008) by conjugate gradients.

It minimises Σ |c| (p − x·y)² + λ (‖X‖² + ‖Y‖²) over all cells, where a stored entry is a
confidence c with p = 1 if c > 0, and every other cell has c = 1 and p = 0.

Before each half sweep the fixed side's YᵀY + λI = MMᵀ is factored, and the factors become Y M⁻ᵀ
and X M. Scores do not change, the k × k term of every row's system becomes the identity, and
conjugate gradients are preconditioned for free. The true basis comes back only at the end.
"""

from typing import NamedTuple

import numpy as np

from fastrec._kernels import als_kernels
from fastrec.engine import cluster
from fastrec.engine.als_rows import ClusterRows, Rows, Stop, exact_stop, solve_rows
from fastrec.engine.blas import serial_blas
from fastrec.engine.dense import aligned_zeros, matmul, pad, padded
from fastrec.engine.sparse import Csr, transpose
from fastrec.engine.threads import SHORTEST_CHUNK_NS, cut, run

MAX_FACTORS = 1024
CG_STEPS = 3
# A row whose residual is below this share of its length takes no more steps in this sweep.
_CG_TOLERANCE = 1e-2
_WELL_CONDITIONED = 1e-4


class _Side:
    """Padded factors in the working basis; the true ones are `x[:, :k] @ basis`."""

    def __init__(
        self, confidence: Csr, start: np.ndarray | None, factors: int, threads: int | None
    ) -> None:
        dtype = confidence.values.dtype
        if start is None:
            self.x = aligned_zeros(confidence.height, padded(factors, dtype), dtype)
        else:
            self.x = pad(start, dtype, threads)
        self.rows = (ClusterRows if cluster.active() else Rows)(
            confidence, self.x.shape[1], threads
        )
        self.basis, self.gram = np.eye(factors), np.zeros((factors, factors))


class Solver:
    """Alternates between the customers and the items of a matrix of confidences.

    The precision is that of the matrix's values. Customers are solved first, and start from zero
    unless given. With `exact`, each row's system is solved to convergence.
    """

    def __init__(
        self,
        confidence: Csr,
        items: np.ndarray,
        customers: np.ndarray | None = None,
        regularization: float = 0.1,
        exact: bool = False,
        threads: int | None = None,
        cg_steps: int = CG_STEPS,
    ) -> None:
        k = items.shape[1]
        if not 1 <= k <= MAX_FACTORS:
            raise ValueError(f"factors must be from 1 to {MAX_FACTORS}, not {k}")
        given = (confidence.height, k) if customers is None else customers.shape, items.shape
        if given != ((confidence.height, k), (confidence.width, k)):
            raise ValueError(f"factors of shapes {given} do not fit a {confidence.shape} matrix")
        self.regularization, self.threads = regularization, threads
        self.exact, self.cg_steps = exact, cg_steps
        self._customers = _Side(confidence, customers, k, threads)
        self._items = _Side(transpose(confidence, threads), items, k, threads)
        self._items.gram = _gram(self._items.x, threads)[:k, :k]

    def sweep(self, last: bool = False, brief: bool = False) -> None:
        """In the `last` sweep no row stops early, so that the factors agree with a `FoldIn`.

        A `brief` one takes a step less, if that leaves two: the next sweep makes up for it.
        """
        steps, tolerance = exact_stop(self._items.x)
        if not self.exact:
            steps, tolerance = self.cg_steps, tolerance if last else _CG_TOLERANCE
            steps -= brief and steps > 2
        with serial_blas():
            self._solve(self._customers, self._items, (steps, tolerance))
            self._solve(self._items, self._customers, (steps, tolerance))

    def _solve(self, side: _Side, fixed: _Side, stop: Stop) -> None:
        k, dtype = len(side.basis), side.x.dtype
        lower = _cholesky(fixed.gram, fixed.basis, side.basis, self.regularization, dtype)
        inverse = _lower_inverse(lower)
        _whiten(fixed.x, inverse, self.threads)
        fixed.basis, side.basis = lower.T @ fixed.basis, inverse @ side.basis
        fixed.gram = inverse @ fixed.gram @ inverse.T
        lower = _padded_square(lower, dtype)
        gram = side.rows.solve(side.x, fixed.x, lower, stop)[:k, :k]
        side.gram = np.where(np.tri(k, dtype=bool), gram, gram.T).astype(np.float64)

    def balance(self) -> None:
        """After a sweep, lower the penalty as far as it can go with no score changed.

        X A and Y A⁻ᵀ have the same products for any A, and the least penalty where their Gram
        matrices are equal. Sweeps alone approach that very slowly.
        """
        with serial_blas():
            values, vectors = np.linalg.eigh(self._customers.gram)
            if not values[0] > _WELL_CONDITIONED * values[-1]:
                return
            root = vectors * values**0.5
            squares, turn = np.linalg.eigh(root.T @ self._items.gram @ root)
            if not squares[0] > _WELL_CONDITIONED**2 * squares[-1]:
                return
            self._customers.basis = (vectors * values**-0.5) @ turn * squares**0.25
            self._items.basis = root @ turn * squares**-0.25

    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """The customers' and the items' factors, as new arrays."""
        return self._true(self._customers), self.item_factors()

    def item_factors(self) -> np.ndarray:
        return self._true(self._items)

    def _true(self, side: _Side) -> np.ndarray:
        return matmul(side.x[:, : len(side.basis)], side.basis.astype(side.x.dtype), self.threads)


class FoldIn(NamedTuple):
    """Fixed factors in the basis in which new rows are solved. `solve(...) @ whitened.T` are the
    rows' scores, and `solve(...) @ basis` their true factors."""

    whitened: np.ndarray
    basis: np.ndarray

    @classmethod
    def of(cls, factors: np.ndarray, regularization: float, threads: int | None) -> "FoldIn":
        k, dtype = factors.shape[1], factors.dtype
        whitened, identity = pad(factors, dtype, threads), np.eye(k)
        with serial_blas():
            gram = _gram(whitened, threads)[:k, :k]
            inverse = _lower_inverse(_cholesky(gram, identity, identity, regularization, dtype))
        _whiten(whitened, inverse, threads)
        return cls(whitened, _padded_square(inverse, dtype)[:, :k])

    def solve(self, confidence: Csr, threads: int | None = 1) -> np.ndarray:
        return solve_rows(confidence, self.whitened, threads)


def loss(
    confidence: Csr,
    customers: np.ndarray,
    items: np.ndarray,
    regularization: float,
    threads: int | None = None,
) -> float:
    """The objective that ALS minimises."""
    offsets, columns, values, _ = confidence
    if (len(customers), len(items)) != confidence.shape or customers.shape[1] != items.shape[1]:
        shapes = customers.shape, items.shape
        raise ValueError(f"factors of shapes {shapes} do not fit a {confidence.shape} matrix")
    x, y = pad(customers, values.dtype, threads), pad(items, values.dtype, threads)
    entry_loss = als_kernels(values.itemsize).als_entry_loss
    stored = run(
        lambda start, stop: entry_loss(offsets[start:], columns, values, y, x[start:stop]),
        cut(offsets, row_ns=10, entry_ns=3 + x.shape[1] / 10),
        threads,
    )
    x_gram, y_gram = _gram(x, threads), _gram(y, threads)
    penalty = regularization * (x_gram.trace() + y_gram.trace())
    return float(sum(stored) + (x_gram * y_gram).sum() + penalty)


def _gram(x: np.ndarray, threads: int | None) -> np.ndarray:
    def part(start: int, stop: int) -> np.ndarray:
        return x[start:stop].T @ x[start:stop]

    square = x.shape[1] ** 2
    with serial_blas():
        parts = run(
            part,
            cut(len(x), row_ns=5 + square / 60, shortest_ns=SHORTEST_CHUNK_NS + 20 * square),
            threads,
        )
    return np.array(parts).sum(axis=0, dtype=np.float64)


def _cholesky(
    gram: np.ndarray,
    fixed_basis: np.ndarray,
    basis: np.ndarray,
    regularization: float,
    dtype: np.dtype,
) -> np.ndarray:
    """The lower factor of the Gram matrix plus the penalty, in the working basis."""
    if not np.isfinite(gram).all():
        raise FloatingPointError("ALS overflowed: scale the confidences or starting factors down")
    # λ = 0 on rank-deficient data is singular, so λ never falls below the Gram matrix's rounding.
    rounding = np.finfo(dtype).eps
    floor = rounding * (fixed_basis * (gram @ fixed_basis)).sum() / len(gram) or 1.0
    system = gram + max(regularization, floor) * (basis @ basis.T)
    while True:
        try:
            return np.linalg.cholesky(system)
        except np.linalg.LinAlgError:
            rounding *= 10
            if rounding > 1:
                raise FloatingPointError(
                    "ALS met a singular system: raise regularization"
                ) from None
            system[np.diag_indices(len(system))] *= 1 + rounding


def _lower_inverse(lower: np.ndarray) -> np.ndarray:
    """By halves, which costs a fraction of NumPy's general inverse."""
    half = len(lower) // 2
    if half <= 16:
        return np.tril(np.linalg.inv(lower))
    inverse = np.zeros_like(lower)
    top = inverse[:half, :half] = _lower_inverse(lower[:half, :half])
    bottom = inverse[half:, half:] = _lower_inverse(lower[half:, half:])
    inverse[half:, :half] = -bottom @ lower[half:, :half] @ top
    return inverse


def _padded_square(square: np.ndarray, dtype: np.dtype) -> np.ndarray:
    width = padded(len(square), dtype)
    out = aligned_zeros(width, width, dtype)
    out[: len(square), : len(square)] = square
    return out


def _whiten(x: np.ndarray, lower_inverse: np.ndarray, threads: int | None) -> None:
    upper, whiten = _padded_square(lower_inverse.T, x.dtype), als_kernels(x.itemsize).als_whiten
    bounds = cut(len(x), row_ns=3 + upper.size / 120, multiple=48)
    run(lambda start, stop: whiten(upper, x[start:stop]), bounds, threads)
