import numpy as np
import pytest
import references
from hypothesis import given, settings
from hypothesis import strategies as st
from references import dense, random_matrix

from fastrec._kernels import native
from fastrec.engine import products
from fastrec.engine.similarity import SIMILARITIES, column_sums, operands, similarity
from fastrec.engine.sparse import as_csr, check


def assert_best_entries(result, full, keep, ranked):
    for row, scores in enumerate(np.where(full == 0, -np.inf, full)):
        expected = references.order(scores)[:keep]
        expected = expected if ranked else np.sort(expected)
        got = result.rows(row, row + 1)
        assert got.columns.tolist() == expected.tolist()
        assert got.values.tolist() == scores[expected].tolist()


@settings(derandomize=True, max_examples=120, database=None, deadline=None)
@given(
    width=st.sampled_from([1, 15, 16, 17, 63, 65, 1023, 1025, 5000]),
    density=st.sampled_from([0.001, 0.02, 0.6]),
    keep=st.sampled_from([0, 1, 7, 100, 300, 9000]),
    ranked=st.booleans(),
    signed=st.booleans(),
    seed=st.integers(0, 99),
)
def test_top_product_keeps_the_best_with_ties_to_lower_columns(
    width, density, keep, ranked, signed, seed
):
    left = random_matrix(9, 12, 0.4, seed)
    right = random_matrix(12, width, density, seed + 1, signed)
    result = products.top_product(as_csr(left), as_csr(right), keep, 2, ranked=ranked)
    assert_best_entries(result, left @ right, keep, ranked)


@pytest.mark.parametrize("density", [0.002, 0.3])
def test_top_product_obeys_a_filter(density):
    left, right = random_matrix(20, 12, 0.4), random_matrix(12, 2001, density)
    excluded, allowed = random_matrix(20, 2001, 0.3, seed=5), np.arange(2001) % 3 > 0
    mask = np.where(allowed, np.inf, -np.inf).astype(np.float32)
    filter = native.Filter([native.Lists(as_csr(excluded))], None, mask)
    result = products.top_product(as_csr(left), as_csr(right), 5, 1, filter, ranked=True)
    assert_best_entries(result, (left @ right) * (excluded == 0) * allowed, 5, True)


def test_chunks_of_a_large_product_are_joined():
    left, right = random_matrix(3000, 300, 0.01), random_matrix(300, 6000, 0.002)
    result = products.top_product(as_csr(left), as_csr(right), 6000, 3)
    assert check(result)
    assert np.array_equal(dense(result), left @ right)


@pytest.mark.parametrize("width", [1, 3, 16, 17, 127, 129, 300])
def test_dense_product_with_either_kind_of_operand(width):
    left, right = random_matrix(40, 23), random_matrix(23, width, 0.5)
    for operand in (right, as_csr(right)):
        assert np.array_equal(products.dense_product(as_csr(left), operand, 2), left @ right)


@pytest.mark.parametrize("kind", SIMILARITIES)
def test_similarities_follow_their_formulas(kind):
    r = random_matrix(70, 45, 0.1)
    r[:, 3] = r[8] = 0
    expected = references.similarity(r, kind, 0.7)
    np.testing.assert_allclose(similarity(as_csr(r), kind, 0.7), expected, rtol=1e-5)
    sums = column_sums(*operands(as_csr(r), kind, 0.7, 1), 1)
    np.testing.assert_allclose(sums, expected.sum(0), rtol=1e-5)
    best = np.sort(dense(similarity(as_csr(r), kind, 0.7, keep=4)))[:, -4:]
    np.testing.assert_allclose(best, np.sort(expected)[:, -4:], rtol=1e-5)


def test_the_shape_alone_chooses_dense_or_pruned():
    assert products.fits_dense(11_585)
    assert not products.fits_dense(11_586)
    assert 8 * 200_000 * products.neighbours_kept(200_000) <= products.MATRIX_BUDGET


@pytest.mark.parametrize("keep", [0, 3, 1000])
def test_one_row_equals_a_batch_of_one(keep):
    row, right = as_csr(random_matrix(1, 40, 0.3)), as_csr(random_matrix(40, 50, 0.2))
    filter = native.Filter([native.Lists(row)])
    batch = products.top_product(row, right, keep, 1, filter, ranked=True)
    columns, values = products.top_of_row(native.Lists(row), right, keep, filter)
    assert (columns.tolist(), values.tolist()) == (batch.columns.tolist(), batch.values.tolist())


@pytest.mark.parametrize("keep", [1, 10, 100])
@pytest.mark.parametrize("spread", [0, 1, 8])
def test_a_quiet_row_keeps_its_best_however_its_values_spread(keep, spread):
    """Rows of a few hundred terms in a wide matrix, from all tied to many decades apart."""
    rng = np.random.default_rng(keep)
    left = np.float32(rng.random((30, 12)) < 0.3)
    right = (rng.random((12, 9000)) < 0.02) * 2.0 ** rng.integers(-spread, spread + 1, (12, 9000))
    result = products.top_product(as_csr(left), as_csr(right), keep, 1)
    assert_best_entries(result, left @ right, keep, False)
