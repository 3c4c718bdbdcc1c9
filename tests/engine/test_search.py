import numpy as np
import pytest

from fastrec.engine.index import ItemIndex
from fastrec.engine.search import ItemVectors, item_mask
from fastrec.engine.sparse import as_csr


def whole_vectors(rng, count, depth=4):
    """Their products are exact and often tie, between vectors of different lengths too."""
    vectors = rng.normal(size=(count, depth)) * rng.lognormal(size=(count, 1))
    return vectors.round().astype(np.float32)


@pytest.mark.parametrize("kind", ["float32", "float64", "indexed", "strided"])
@pytest.mark.parametrize(
    ("count", "width"), [(0, 9), (1, 1), (3, 65), (5, 150_001), (100, 6000), (600, 5000)]
)
@pytest.mark.parametrize("n", [0, 1, 10])
def test_every_route_gives_numpys_lists(kind, count, width, n):
    rng = np.random.default_rng(0)
    queries, items = whole_vectors(rng, count + 7), whole_vectors(rng, width)
    queries[::50] = 0
    rows, excluded = rng.permutation(count + 7)[:count], rng.random((count, width)) < 0.05
    excluded[-1:, 4:] = True
    mask = item_mask(np.arange(1, width, 3), width, allowed=False)
    given = {"float64": items.astype(float), "strided": np.asfortranarray(items)}.get(kind, items)
    searched = ItemVectors(given, index=ItemIndex.of(given, 2) if kind == "indexed" else None)
    ids, scores = searched.top_n(queries, n, as_csr(excluded), mask, 2, rows)
    all_scores = np.where(excluded | (mask < 0), -np.inf, queries[rows] @ items.T)
    order = np.argsort(-all_scores, kind="stable")[:, :n]
    assert np.array_equal(scores, np.take_along_axis(all_scores, order, 1))
    assert np.array_equal(ids, np.where(scores > -np.inf, order, -1))
