import numpy as np
import pytest

from fastrec._kernels import native
from fastrec.engine import ranking
from fastrec.engine.index import ItemIndex, PackedVectors
from fastrec.engine.search import ItemVectors, filter_of, item_mask
from fastrec.engine.sparse import as_csr

WIDTH = 4096 + 37
# Each strains the bounds of the codes in its own way.
KINDS = {
    "round": lambda rng, shape: rng.normal(size=shape),
    "uneven": lambda rng, shape: rng.normal(size=shape) * rng.lognormal(0, 2, (shape[0], 1)),
    "spiky": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "alike": lambda rng, shape: 1 + 1e-3 * rng.normal(size=shape),
    "opposed": lambda rng, shape: rng.random(shape) * (1 if shape[0] == WIDTH else -1),
    "tied": lambda rng, shape: rng.integers(-1, 2, shape) * (rng.random((shape[0], 1)) < 0.9),
    "tiny": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.integers(-24, -12, (shape[0], 1))
    ),
}


def vectors(kind, count, depth):
    rng = np.random.default_rng(depth)
    return [KINDS[kind](rng, (n, depth)).astype(np.float32).clip(-1e9, 1e9) for n in (count, WIDTH)]


def top(scores, n, filter=ranking.NO_FILTER):
    return ranking.top_n(ranking.Job(lambda *_: scores, [0, scores.count], scores.width), n, filter)


def numpys_top(all_scores, n):
    order = np.argsort(-all_scores, kind="stable")[:, :n]
    scores = np.take_along_axis(all_scores, order, 1)
    return np.where(scores > -np.inf, order, -1), scores


@pytest.mark.parametrize("depth", [1, 2, 7, 16, 17, 65, 300])
@pytest.mark.parametrize("kind", KINDS)
def test_lists_are_those_of_scoring_every_item_to_the_last_digit(kind, depth):
    queries, items = vectors(kind, 55, depth)
    excluded = np.random.default_rng(0).random((55, WIDTH)) < 0.02
    excluded[-1, 5:] = True
    mask = item_mask(np.arange(1, WIDTH, 7), WIDTH, allowed=False)
    indexed = PackedVectors(items, 2).products(queries)
    assert isinstance(indexed, native.Indexed)
    all_scores = np.where(excluded | (mask < 0), -np.inf, ranking.as_array(indexed))
    for n in (1, 10, 100):
        found = top(indexed, n, filter_of(as_csr(excluded), mask))
        np.testing.assert_array_equal(found, numpys_top(all_scores, n))


@pytest.mark.parametrize("cosine", [False, True])
@pytest.mark.parametrize("depth", [3, 16, 65])
@pytest.mark.parametrize("kind", KINDS)
def test_an_index_does_not_change_a_querys_answer(kind, depth, cosine):
    queries, items = vectors(kind, 13, depth)
    expected = numpys_top(ranking.as_array(native.UnpackedProducts(queries, items, cosine)), 10)
    searched = ItemVectors(items, cosine, ItemIndex.of(items, 1))
    np.testing.assert_array_equal(searched.top_n(queries, 10), expected)
    np.testing.assert_array_equal(searched.top_n(queries[:1], 10), np.array(expected)[:, :1])


def test_few_of_the_vectors_are_read():
    """A poor item's vector, made the best after the codes were, shows only if it is read."""
    queries, items = vectors("round", 1, 64)
    index, poor = ItemIndex.of(items, 1), np.argsort(items @ queries[0])[: WIDTH * 3 // 4]
    index.vectors[poor[np.linalg.norm(items[poor], axis=1) < 8.5]] = 100 * queries[0]
    ids, _ = ItemVectors(items, index=index).top_n(queries, 10)
    assert np.isin(ItemVectors(items).top_n(queries, 10)[0], poor).all()
    assert not np.isin(ids, poor).any()


def test_queries_that_are_not_finite_are_scored_in_full():
    queries, items = vectors("round", 3, 8)
    queries[:, 0] = np.nan, np.inf, 1e30
    plain = top(native.Products(queries, native.Panels(items)), 5)
    np.testing.assert_array_equal(top(PackedVectors(items, 1).products(queries), 5), plain)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_items_that_cannot_be_coded_get_no_index(value):
    _, items = vectors("round", 1, 8)
    items[7, 3] = value
    assert ItemIndex.of(items, 1) is None


def test_patched_queries_keep_their_row():
    queries, items = vectors("round", 60, 8)
    flags, row = np.uint8(np.arange(60) % 7 == 0), items[:, 0].copy()
    scores = native.Patched(PackedVectors(items, 1).products(queries), flags, row)
    np.testing.assert_array_equal(top(scores, 10), numpys_top(ranking.as_array(scores), 10))
