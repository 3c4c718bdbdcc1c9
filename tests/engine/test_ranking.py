import numpy as np
import pytest
import references
from hypothesis import given, settings
from hypothesis import strategies as st
from references import random_matrix

from fastrec._kernels import native
from fastrec.engine import ranking
from fastrec.engine.sparse import as_csr


@settings(derandomize=True, max_examples=80, database=None, deadline=None)
@given(
    queries=st.sampled_from([0, 1, 5, 6, 7, 49, 100]),
    items=st.sampled_from([1, 7, 16, 17, 63, 64, 65, 1023, 1025, 2500]),
    depth=st.sampled_from([1, 3, 17]),
    n=st.sampled_from([0, 1, 10, 300, 9000]),
    restrict=st.booleans(),
    seed=st.integers(0, 99),
)
def test_top_n_and_ranks_agree_with_a_stable_sort(queries, items, depth, n, restrict, seed):
    x = random_matrix(queries, depth, 0.8, seed, signed=True)
    y = random_matrix(items, depth, 0.8, seed + 1, signed=True)
    excluded, only, targets = (random_matrix(queries, items, p, seed) for p in (0.1, 0.7, 0.2))
    allowed = np.arange(items) % 5 != 2
    scores = np.where(excluded > 0, -np.inf, x @ y.T)
    filter = native.Filter([native.Lists(as_csr(excluded))])
    if restrict:
        scores[(only == 0) | ~allowed] = -np.inf
        ceiling = np.where(allowed, np.inf, -np.inf).astype(np.float32)
        lists = [native.Lists(as_csr(each)) for each in (0 * only, excluded, only)]
        filter = native.Filter(lists[:2], lists[2], ceiling)
    job = ranking.product_job(x, native.Panels(y))
    ids, values = ranking.top_n(job, n, filter, 2)
    ranks = iter(ranking.ranks(job, as_csr(targets), filter, 2))
    assert np.array_equal(ranking.all_scores(job, 2), x @ y.T)
    unpacked = job._replace(part=lambda start, stop: native.Dots(x[start:stop], y))
    assert np.array_equal(ranking.top_n(unpacked, n, filter, 2), (ids, values))
    for q in range(queries):
        order = references.order(scores[q])
        best = order[:n]
        assert ids[q].tolist() == best.tolist() + [-1] * (min(n, items) - len(best))
        assert np.array_equal(values[q, : len(best)], scores[q, best])
        place = {column: rank for rank, column in enumerate(order, 1)}
        assert all(next(ranks) == place.get(t, 0) for t in np.flatnonzero(targets[q]))


def test_a_row_rounds_alike_alone_and_in_a_batch():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((101, 37), np.float32), rng.standard_normal((211, 37), np.float32)
    panels = native.Panels(y)
    batch = ranking.all_scores(ranking.product_job(x, panels), 2)
    alone = [ranking.as_array(native.Products(x[q : q + 1], panels))[0] for q in range(101)]
    assert np.array_equal(batch, alone)
    np.testing.assert_allclose(batch, x @ y.T, atol=1e-4)


@pytest.mark.parametrize("density", [0.05, 0.8])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_leaving_one_out_equals_summing_the_rest(density, is_sparse):
    baskets, table = random_matrix(6, 50, density), random_matrix(50, 50, 0.5, seed=1)
    matrix = as_csr(baskets)
    lists = native.Lists(matrix, matrix.row_of_entries(), matrix.columns)
    got = ranking.as_array(native.Sums(lists, native.Table(as_csr(table) if is_sparse else table)))
    rest = baskets[matrix.row_of_entries()]
    rest[np.arange(len(rest)), matrix.columns] = 0
    assert np.array_equal(got, rest @ table)


def test_weights_empty_rows_and_patches():
    queries, table = random_matrix(3, 20, 0.3), random_matrix(20, 20, 0.5, seed=1)
    empty, patch = np.arange(20, dtype=np.float32), np.ones(20, np.float32)
    lists = native.Lists(as_csr(queries), np.array([1, 1, -1, 2], np.int32))
    weights = native.Sums(lists, native.Table(table, empty))
    scores = native.Weighted(native.Given(table[:4], 4), weights)
    got = ranking.as_array(native.Patched(scores, np.array([0, 0, 0, 1], np.uint8), patch))
    own = queries[1] @ table
    assert np.array_equal(got, [table[0] * own, table[1] * own, table[2] * empty, patch])


@pytest.mark.parametrize("depth", [1, 3, 16, 17, 50])
@pytest.mark.parametrize("items", [1, 4, 5, 4099])
def test_cosines_from_unpacked_vectors(depth, items):
    x, y = random_matrix(2, depth, 0.9, signed=True), random_matrix(items, depth, 0.7, signed=True)
    expected = references.divide(x @ y.T, np.linalg.norm(y, axis=1))
    np.testing.assert_allclose(ranking.as_array(native.Dots(x, y, True)), expected, rtol=1e-5)
