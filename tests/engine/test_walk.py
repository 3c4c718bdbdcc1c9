import numpy as np
import pytest
import references
from references import dense, random_matrix

from fastrec.engine import products
from fastrec.engine.dense import empty_square
from fastrec.engine.inverse import invert
from fastrec.engine.sparse import as_csr
from fastrec.engine.walk import multiply_in_place, walk_matrix


@pytest.mark.parametrize("n", [0, 1, 15, 47, 48, 49, 97, 384, 385, 577])
def test_inverse_agrees_with_numpy_on_any_threads(n):
    half = np.random.default_rng(n).standard_normal((n, n))
    given = np.eye(n) + half @ half.T / max(n, 1)
    results = []
    for threads in (1, 3):
        results.append(empty_square(n))
        results[-1][:] = np.tril(given)
        invert(results[-1], threads)
    np.testing.assert_allclose(results[0], np.linalg.inv(given), atol=2e-5)
    assert np.array_equal(*results)


@pytest.mark.parametrize("solver", ["inverse", "iterative"])
@pytest.mark.parametrize("damping", [0, 0.1, 0.9])
def test_walk_follows_its_formula(solver, damping):
    r = random_matrix(200, 70, 0.05)
    r[:, 5] = 0
    expected = references.walk(r, 0.7, damping)
    np.testing.assert_allclose(walk_matrix(as_csr(r), 0.7, damping, solver), expected, atol=1e-5)
    transposed = walk_matrix(as_csr(r), 0.7, damping, solver, transposed=True)
    np.testing.assert_allclose(transposed, expected.T, atol=1e-5)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_pruned_walk_is_close_and_within_its_size(monkeypatch, transposed):
    monkeypatch.setattr(products, "MATRIX_BUDGET", 1000)
    r = random_matrix(300, 150, 0.02)
    expected = references.walk(r, 0.7, 0.1)
    pruned = walk_matrix(as_csr(r), 0.7, 0.1, transposed=transposed)
    assert pruned.lengths.max() <= products.neighbours_kept(150) + 1 < 150
    np.testing.assert_allclose(dense(pruned), expected.T if transposed else expected, atol=1e-3)
    with pytest.raises(ValueError, match="solver='auto'"):
        walk_matrix(as_csr(r), 0.7, 0.1, "inverse")


def test_multiply_in_place():
    left, right = random_matrix(700, 700), random_matrix(700, 300, seed=1)
    expected = left @ right
    multiply_in_place(left, right, 2)
    assert np.array_equal(right, expected)
