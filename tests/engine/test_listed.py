"""Ranking from short lists of items, and lists with caps."""

import numpy as np
import pytest
import references
from references import random_matrix

from fastrec._kernels import native
from fastrec.engine import ranking
from fastrec.engine.sparse import as_csr

QUERIES = 9


def scorers(items):
    rng = np.random.default_rng(items)
    x, y = (rng.standard_normal((n, 19), np.float32) for n in (QUERIES, items))
    y[1::3] = y[:-1:3][: len(y[1::3])]  # ties
    carts, flags = native.Lists(as_csr(x)), (np.arange(QUERIES) % 2).astype(np.uint8)
    return {
        "products": lambda: native.Products(x, native.Panels(y)),
        "unpacked": lambda: native.UnpackedProducts(x, y),
        "precomputed": lambda: native.Precomputed(x @ y.T, QUERIES),
        "dense sums": lambda: native.Sums(carts, native.Table(y.T.copy())),
        "sparse sums": lambda: native.Sums(carts, native.Table(as_csr(y.T * (y.T > 1)))),
        "patched": lambda: native.Patched(
            native.Products(x, native.Panels(y)), flags, y[:, 0].copy()
        ),
    }


def job_of(kind, items):
    make = scorers(items)[kind]
    return ranking.Job(lambda *_: make(), [0, QUERIES], items)


@pytest.mark.parametrize("kind", scorers(1))
@pytest.mark.parametrize("items", [40, 1025, 3000])
def test_a_short_list_gets_the_very_scores_of_the_whole_row(kind, items):
    job = job_of(kind, items)
    only = random_matrix(QUERIES, items, 0.015, 0)
    only[0], only[1, : items // 20] = 0, 1
    excluded, allowed = random_matrix(QUERIES, items, 0.2, 1), np.arange(items) % 7 != 2
    mask = np.where(allowed, np.inf, -np.inf).astype(np.float32)
    lists = [native.Lists(as_csr(each)) for each in (0 * only, excluded, only)]
    filter = native.Filter(lists[:2], lists[2], mask)
    scores = np.where((only > 0) & (excluded == 0) & allowed, ranking.all_scores(job, 1), -np.inf)
    ids, values = ranking.top_n(job, 30, filter)
    targets = np.arange(QUERIES + 1) * items, np.tile(np.arange(items, dtype=np.int32), QUERIES)
    list_of, tops = np.arange(QUERIES, dtype=np.int32), np.empty((QUERIES, 30), np.int32)
    ranks = ranking.ranks(job, filter, targets, list_of, tops).reshape(QUERIES, items)
    assert np.array_equal(tops, ids)
    for q in range(QUERIES):
        order = references.order(scores[q])
        assert ids[q][ids[q] >= 0].tolist() == order[:30].tolist()
        assert np.array_equal(values[q][ids[q] >= 0], scores[q, order[:30]])
        assert ranks[q, order].tolist() == list(range(1, len(order) + 1))
        assert np.count_nonzero(ranks[q]) == len(order)


@pytest.mark.parametrize("kind", ["products", "sparse sums"])
@pytest.mark.parametrize("items", [1, 17, 700])
@pytest.mark.parametrize("n", [1, 5, 200])
def test_caps_pass_over_the_items_of_full_groups(kind, items, n):
    job, rng = job_of(kind, items), np.random.default_rng(n)
    groups = np.array([rng.geometric(0.8, items) - 1, rng.integers(19, 60, items)], np.int32)
    groups[groups == 19] = -1
    limits = np.repeat(np.array([2, 1], np.int32), [20, 40])
    ids, _ = ranking.top_n(job, n, native.Filter(caps=native.Caps(groups, limits)))
    for row, found in zip(ranking.all_scores(job, 1), ids, strict=True):
        expected, room = [], np.append(limits, items)
        for item in references.order(row):
            if len(expected) < n and room[groups[:, item]].all():
                room[groups[:, item]] -= 1
                expected.append(item)
        assert found[found >= 0].tolist() == expected
