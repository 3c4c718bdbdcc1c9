import numpy as np
import pytest
import references
from references import random_matrix

from fastrec.engine import als
from fastrec.engine.sparse import as_csr


def problem(factors, dtype=np.float32, shape=(150, 110)):
    confidence = 3 * random_matrix(*shape, 0.1, signed=True)
    confidence[4] = confidence[:, 7] = 0
    confidence[9] = 2
    items = np.random.default_rng(0).normal(0, 0.1, (shape[1], factors))
    return confidence, as_csr(confidence, dtype=dtype), items


@pytest.mark.parametrize("factors", [1, 3, 8, 15, 16, 17, 33, 50, 65, 100, 128, 130])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-3), (np.float64, 1e-8)])
def test_exact_sweeps_equal_the_normal_equations(factors, dtype, tolerance):
    confidence, matrix, y = problem(factors, dtype)
    solver = als.Solver(matrix, y, regularization=0.5, exact=True)
    for _ in range(2):
        solver.sweep()
        x = references.als_rows(confidence, y, 0.5)
        y = references.als_rows(confidence.T, x, 0.5)
    for got, expected in zip(solver.factors(), (x, y), strict=True):
        assert got.dtype == dtype
        np.testing.assert_allclose(got, expected, atol=tolerance)


def test_three_steps_come_close_to_the_exact_loss():
    confidence, matrix, items = problem(12)
    losses = []
    for exact in (False, True):
        solver = als.Solver(matrix, items, exact=exact)
        for _ in range(10):
            solver.sweep()
        losses.append(als.loss(matrix, *solver.factors(), 0.1))
        assert losses[-1] == pytest.approx(
            references.als_loss(confidence, *solver.factors(), 0.1), rel=1e-4
        )
    assert losses[0] == pytest.approx(losses[1], rel=0.01)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fold_in_solves_new_rows(dtype):
    confidence, matrix, items = problem(20, dtype)
    fold = als.FoldIn.of(items.astype(dtype), 0.1, 1)
    expected = references.als_rows(confidence, items, 0.1)
    np.testing.assert_allclose(fold.solve(matrix) @ fold.basis, expected, atol=1e-4)
    np.testing.assert_allclose(fold.solve(matrix) @ fold.whitened.T, expected @ items.T, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("confidence", [np.eye(10), np.ones((6, 4)), np.zeros((3, 3))])
def test_no_regularization_on_rank_deficient_data(confidence, dtype):
    items = np.random.default_rng(0).normal(0, 0.01, (confidence.shape[1], 15))
    solver = als.Solver(as_csr(confidence, dtype=dtype), items, regularization=0)
    for _ in range(60):
        solver.sweep()
    x, y = solver.factors()
    np.testing.assert_allclose(x @ y.T, confidence, atol=1e-3)


def test_threads_do_not_change_the_factors():
    _, matrix, items = problem(40, shape=(6000, 300))
    results = []
    for threads in (1, 3):
        solver = als.Solver(matrix, items, threads=threads)
        solver.sweep()
        results.append(np.vstack(solver.factors()))
    assert np.array_equal(*results)


def test_more_steps_lower_the_loss_of_a_sweep():
    _, matrix, items = problem(12)
    losses = []
    for steps in (1, 5):
        solver = als.Solver(matrix, items, cg_steps=steps)
        solver.sweep()
        losses.append(als.loss(matrix, *solver.factors(), 0.1))
    assert losses[1] < losses[0]


def test_the_last_sweep_goes_on_where_others_stop_early():
    confidence, matrix, items = problem(4)
    errors = []
    for last in (False, True):
        solver = als.Solver(matrix, items, cg_steps=8)
        for sweep in range(30):
            solver.sweep(last and sweep == 29)
        x, y = solver.factors()
        errors.append(np.abs(y - references.als_rows(confidence.T, x, 0.1)).max())
    assert errors[1] < errors[0] / 10


@pytest.mark.parametrize("rank", [3, 40])
def test_balancing_keeps_the_scores_and_evens_the_two_sides(rank):
    """With fewer items than factors there is nothing safe to do."""
    rng = np.random.default_rng(0)
    confidence = as_csr(np.float32(rng.random((60, rank)) < 0.3) * 5)
    solver = als.Solver(confidence, rng.normal(0, 3, (rank, 6)).astype("f4"), regularization=0.5)
    solver.sweep()
    before = solver.factors()
    solver.balance()
    x, y = solver.factors()
    np.testing.assert_allclose(x @ y.T, before[0] @ before[1].T, atol=1e-4)
    if rank > 6:
        np.testing.assert_allclose(x.T @ x, y.T @ y, atol=1e-3)
        assert als.loss(confidence, x, y, 0.5) < 0.9 * als.loss(confidence, *before, 0.5)
