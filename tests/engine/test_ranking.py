import ctypes
import sysconfig

import numpy as np
import pytest
import references
from hypothesis import given, settings
from hypothesis import strategies as st
from references import random_matrix

from fastrec._kernels import native
from fastrec.engine import ranking
from fastrec.engine.sparse import as_csr, diagonal


@settings(derandomize=True, max_examples=80, database=None, deadline=None)
@given(
    queries=st.sampled_from([0, 1, 5, 6, 7, 49, 100]),
    items=st.sampled_from([1, 7, 16, 17, 63, 64, 65, 1023, 1025, 2500]),
    depth=st.sampled_from([1, 3, 17]),
    n=st.sampled_from([0, 1, 10, 16, 17, 300, 9000]),
    restrict=st.booleans(),
    seed=st.integers(0, 99),
)
def test_top_n_agrees_with_a_stable_sort(queries, items, depth, n, restrict, seed):
    x = random_matrix(queries, depth, 0.8, seed, signed=True)
    y = random_matrix(items, depth, 0.8, seed + 1, signed=True)
    y[items // 3 :] *= seed % 2  # so that some searches stop early
    excluded, only = (random_matrix(queries, items, p, seed) for p in (0.1, 0.7))
    allowed = np.arange(items) % 5 != 2
    scores = np.where(excluded > 0, -np.inf, x @ y.T)
    filter = native.Filter([native.Lists(as_csr(excluded))])
    if restrict:
        scores[(only == 0) | ~allowed] = -np.inf
        mask = np.where(allowed, np.inf, -np.inf).astype(np.float32)
        lists = [native.Lists(as_csr(each)) for each in (0 * only, excluded, only)]
        filter = native.Filter(lists[:2], lists[2], mask)
    job = ranking.product_job(x, native.Panels(y))
    ids, values = ranking.top_n(job, n, filter, 2)
    assert np.array_equal(ranking.all_scores(job, 2), x @ y.T)
    unpacked = job._replace(part=lambda start, stop: native.UnpackedProducts(x[start:stop], y))
    assert np.array_equal(ranking.top_n(unpacked, n, filter, 2), (ids, values))
    for q in range(queries):
        order = references.order(scores[q])
        best = order[:n]
        assert ids[q].tolist() == best.tolist() + [-1] * (min(n, items) - len(best))
        assert np.array_equal(values[q, : len(best)], scores[q, best])


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
@pytest.mark.parametrize("depth", [1, 20])
def test_stopping_early_loses_nothing(depth, scale):
    """With one factor a product reaches its bound. Squares of these scales leave float32."""
    rng = np.random.default_rng(depth)
    lengths = rng.lognormal(0, 0.3, 5000) / np.arange(20, 5020) ** 0.5 * scale
    x = (rng.standard_normal((100, depth)) / scale).astype(np.float32)
    y = (rng.standard_normal((5000, depth)) * lengths[:, None]).astype(np.float32)
    x[::17], y[4999] = 0, 1.000001 * y[abs(y[:, 0]).argmax()]
    job = ranking.product_job(x, native.Panels(y))
    expected = np.argsort(-ranking.all_scores(job, 1), kind="stable")[:, :10]
    assert np.array_equal(ranking.top_n(job, 10)[0], expected)


def test_a_score_that_is_nan_hides_no_other():
    scores = np.random.default_rng(0).standard_normal((50, 700), np.float32)
    scores[np.random.default_rng(1).random(scores.shape) < 0.3] = np.nan
    job = ranking.Job(lambda *_: native.Precomputed(scores, 50), [0, 50], 700)
    assert np.array_equal(ranking.top_n(job, 3)[0], np.argsort(-scores)[:, :3])


@pytest.mark.skipif(sysconfig.get_platform() != "linux-x86_64", reason="uses glibc's fenv_t")
def test_zeros_are_offered_where_tiny_floats_count_as_zero():
    """As after `torch.set_flush_denormal(True)`."""
    job = ranking.Job(lambda *_: native.Precomputed(np.zeros((1, 300), np.float32), 1), [0, 1], 300)
    libm, state = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(state)
    libm.fesetenv((ctypes.c_uint32 * 8)(*state[:7], state[7] | 0x8040))
    try:
        ids, _ = ranking.top_n(job, 3)
    finally:
        libm.fesetenv(state)
    assert ids.tolist() == [[0, 1, 2]]


def expected_ranks(scores, cart, targets):
    order = references.order(np.where(cart > 0, -np.inf, scores))
    place = {column: rank for rank, column in enumerate(order, 1)}
    return [place.get(target, 0) for target in targets], order


@pytest.mark.parametrize("items", [1, 7, 16, 17, 130, 1025])
def test_ranks_and_lists_agree_with_a_stable_sort(items):
    x, y = random_matrix(50, 3, 0.8, signed=True), random_matrix(items, 3, 0.8, 1, signed=True)
    carts, targets = random_matrix(50, items, 0.1, 2), as_csr(random_matrix(50, items, 0.3, 3))
    list_of = np.where(np.arange(50) % 2, np.arange(50) // 2, -1).astype(np.int32)
    job, lists = ranking.product_job(x, native.Panels(y)), np.empty((25, 5), np.int32)
    ranks = ranking.ranks(
        job, native.Filter([native.Lists(as_csr(carts))]), targets[:2], list_of, lists
    )
    for q, got in enumerate(np.split(ranks, targets.offsets[1:-1])):
        expected, order = expected_ranks(x[q] @ y.T, carts[q], targets.rows(q, q + 1).columns)
        assert got.tolist() == expected
        assert q % 2 == 0 or lists[q // 2].tolist() == [*order, *[-1] * 5][:5]


@pytest.mark.parametrize("items", [7, 16, 37, 150])
@pytest.mark.parametrize("density", [0.08, 0.9])
@pytest.mark.parametrize("levels", [3, 10_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_hidden_item_ranks_as_in_the_sum_of_the_rest(items, density, levels, weighted):
    """Few levels make many ties, which subtracting an inexact, larger number would break."""
    rng, baskets = np.random.default_rng(levels), as_csr(random_matrix(9, items, density)).ones()
    table = rng.integers(-1, levels, (items, items)).astype(np.float32)
    if baskets.lengths.max() <= 16:
        table *= rng.choice(np.float32([0.1, 0.1, 300.7]), table.shape)
    weights = rng.integers(1, 4, (9, items)).astype(np.float32)
    rows, hidden = baskets.row_of_entries(), baskets.columns
    rest = baskets.to_scipy().toarray()[rows]
    rest[np.arange(len(rest)), hidden] = 0

    def scores(carts):
        sums = native.Sums(carts, native.Table(table))
        own = native.Sums(native.Lists(diagonal(np.ones(9)), rows), native.Table(weights))
        return native.Weighted(sums, own) if weighted else sums

    carts = native.Lists(baskets, rows, hidden)
    job = ranking.Job(lambda *_: scores(carts), [0, len(rows)], items)
    no_lists = np.full(len(rows), -1, np.int32), np.empty((0, 0), np.int32)
    ranks = ranking.ranks(
        job, native.Filter([carts]), (np.arange(len(rows) + 1), hidden), *no_lists
    )
    plain = ranking.as_array(scores(native.Lists(as_csr(rest))))
    expected = [
        expected_ranks(*each)[0][0] for each in zip(plain, rest, hidden[:, None], strict=True)
    ]
    assert ranks.tolist() == expected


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
    scores = native.Weighted(native.Precomputed(table[:4], 4), weights)
    got = ranking.as_array(native.Patched(scores, np.array([0, 0, 0, 1], np.uint8), patch))
    own = queries[1] @ table
    assert np.array_equal(got, [table[0] * own, table[1] * own, table[2] * empty, patch])


@pytest.mark.parametrize("depth", [1, 3, 16, 17, 50])
@pytest.mark.parametrize("items", [1, 4, 5, 4099])
def test_cosines_from_unpacked_vectors(depth, items):
    x, y = random_matrix(2, depth, 0.9, signed=True), random_matrix(items, depth, 0.7, signed=True)
    expected = references.divide(x @ y.T, np.linalg.norm(y, axis=1))
    np.testing.assert_allclose(
        ranking.as_array(native.UnpackedProducts(x, y, True)), expected, rtol=1e-5
    )
