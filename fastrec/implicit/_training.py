"""Fitting ALS with the engine's solver."""

from __future__ import annotations

import logging
import time
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from fastrec.engine import als
from fastrec.engine.dense import fill_uniform
from fastrec.engine.progress import steps
from fastrec.engine.sparse import Csr, as_csr
from fastrec.engine.threads import cut, run
from fastrec.implicit._arguments import factor_array, finite_number, threads_of, whole_number
from fastrec.implicit._types import Callback, Sparse
from fastrec.implicit.utils import check_random_state

if TYPE_CHECKING:
    from fastrec.implicit.cpu.als import AlternatingLeastSquares

log = logging.getLogger("implicit")

LABEL = "fitting"
# Items start uniform in [0, this). Smaller starts leave users and items out of balance for many
# iterations, which the penalty pays for; a positive one holds the direction of popularity already.
_START_SCALE = 0.25


def precision(dtype: DTypeLike) -> type:
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise TypeError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
    return np.dtype(dtype).type


def confidences(matrix: Sparse, alpha: float, dtype: DTypeLike, threads: int | None) -> Csr:
    """alpha × the matrix."""
    rows = as_csr(matrix, threads, precision(dtype))
    alpha = finite_number(alpha, "alpha")
    if alpha == 1:
        return rows
    values = np.empty_like(rows.values)

    def scale(start: int, stop: int) -> None:
        with np.errstate(over="raise"):
            np.multiply(rows.values[start:stop], alpha, out=values[start:stop])

    try:
        run(scale, cut(len(values), row_ns=1), threads)
    except FloatingPointError:
        raise ValueError(f"alpha={alpha} times the matrix overflows: lower alpha") from None
    return rows.with_values(values)


def mean_loss(
    confidence: Csr, users: np.ndarray, items: np.ndarray, penalty: float, threads: int | None
) -> float:
    """The objective over the sum of all cells' confidences.

    `implicit` also counts |c| for each negative confidence. No factors can change that term.
    """
    disliked = -float(confidence.values.clip(max=0).sum(dtype=np.float64))
    unseen = confidence.height * confidence.width - len(confidence.values)
    weight = unseen + float(np.abs(confidence.values).sum(dtype=np.float64))
    return (als.loss(confidence, users, items, penalty, threads) + disliked) / (weight or 1)


def train(model: AlternatingLeastSquares, confidence: Csr, callback: Callback | None) -> None:
    """Set the model's factors, starting from those it has."""
    iterations = whole_number(model.iterations, "iterations")
    # Given factors are followed step by step. From a random start, any path to a low loss will do.
    is_free = model.use_cg and model.user_factors is None and model.item_factors is None
    solver, loss = _solver(model, confidence), None
    watched = callback or model.calculate_training_loss
    for iteration in steps(range(iterations), LABEL):
        started = time.perf_counter()
        last = iteration == iterations - 1
        solver.sweep(last, brief=is_free and not last)
        if is_free and not last and (iteration + 1).bit_count() == 1:
            solver.balance()  # after 1, 2, 4, 8… sweeps does as well as after each
        if not watched:
            continue
        users, items = _publish(model, solver)
        if model.calculate_training_loss:
            loss = mean_loss(confidence, users, items, solver.regularization, solver.threads)
            log.info("loss after iteration %d: %.4f", iteration, loss)
        if callback:
            model._own_factors(users.copy(), items.copy())
            callback(iteration, time.perf_counter() - started, loss)
            if not (
                model.regularization == solver.regularization
                and np.array_equal(np.asarray(model.user_factors), users)
                and np.array_equal(np.asarray(model.item_factors), items)
            ):
                solver, is_free = _solver(model, confidence), False  # go on from those changes
    if not (watched and iterations):
        _publish(model, solver)


def _solver(model: AlternatingLeastSquares, confidence: Csr) -> als.Solver:
    threads = threads_of(model.num_threads)
    users = warm_start(model.user_factors, "user_factors", confidence.height)
    items = warm_start(model.item_factors, "item_factors", confidence.width)
    if items is None:
        k = whole_number(model.factors, "factors", 1) if users is None else users.shape[1]
        if k > als.MAX_FACTORS:
            raise ValueError(f"factors must be {als.MAX_FACTORS} or fewer, not {k}")
        items = np.empty((confidence.width, k), confidence.values.dtype)
        seed = int(check_random_state(model.random_state).integers(2**63))
        fill_uniform(items, _START_SCALE, seed, threads)
    regularization = finite_number(model.regularization, "regularization", 0)
    cg_steps = min(whole_number(model.cg_steps, "cg_steps", 1), 4 * als.MAX_FACTORS)
    return als.Solver(confidence, items, users, regularization, not model.use_cg, threads, cg_steps)


def warm_start(factors: np.ndarray | None, name: str, count: int) -> np.ndarray | None:
    if factors is None:
        return None
    factors = factor_array(factors, name)
    if len(factors) != count:
        raise ValueError(
            f"fit starts from the model's {name}, which has {len(factors)} rows where this matrix "
            f"needs {count}: use a new model, or set {name} to None"
        )
    return factors


def _publish(model: AlternatingLeastSquares, solver: als.Solver) -> tuple[np.ndarray, np.ndarray]:
    users, items = solver.factors()
    if not np.isfinite(items).all():  # the solver has checked the users, to solve the items
        raise FloatingPointError("ALS overflowed: scale the confidences or starting factors down")
    model._own_factors(users, items)
    return users, items
