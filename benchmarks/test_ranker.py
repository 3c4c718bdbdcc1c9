"""The default model on Ta-Feng's products, beside a LightGBM ranker."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse
from splits import splits, thinned

import fastrec as fr

PEERS = ["lightgbm"]
QUERIES, SINGLE_QUERIES = 5000, 200


@cache
def shop():
    """Training baskets, and later carts of two with their customers and their other items."""
    from boosted import split_carts

    train, test = splits("products")
    test = test.filter(items=train.items, min_basket_size=3)
    test = thinned(test, QUERIES)
    entries = (
        np.ones(len(test.item_codes), "f4"),
        train.item_ids.codes(test.item_ids)[test.item_codes],
    )
    matrix = sparse.csr_array((*entries, test.offsets), (len(test), train.n_items))
    customers = train.customer_ids.codes(test.customer_ids)[test.customer_codes]
    return train, *split_carts(matrix, 2), customers


def fit(who, threads):
    from boosted import BoostedRanker

    train = shop()[0]
    return (
        fr.BasketRanker(threads=threads).fit(train)
        if who == "fastrec"
        else BoostedRanker(train, threads)
    )


def asker(model, count, at_once):
    """The call that gives the first queries' lists, from each side's own kind of input."""
    train, carts, _, customers = shop()
    if not isinstance(model, fr.BasketRanker):
        steps = [slice(count)] if at_once else [slice(q, q + 1) for q in range(count)]
        queries = [(carts[step], customers[step]) for step in steps]
        return lambda: np.vstack([model.top_ten(*query) for query in queries])
    ids = train.items[carts.indices].reshape(-1, 2)[:count].tolist()
    who = np.append(train.customers, None)[customers[:count]].tolist()
    if at_once:
        return lambda: model.recommend_batch(ids, who)["item"]
    return lambda: [
        item for query in zip(ids, who, strict=True) for item in model.recommend(*query)
    ]


def like_quality(ours, theirs):
    train, _, hidden, _ = shop()
    hidden, recalls = hidden[: len(theirs)], []
    for lists in (train.item_ids.codes(ours), theirs.ravel()):
        hits = hidden[np.arange(len(theirs)).repeat(10), lists].reshape(-1, 10).sum(axis=1)
        recalls.append(100 * np.mean(hits / hidden.sum(axis=1)))
    assert recalls[0] >= 0.9 * recalls[1]
    return "R@10 {:.1f} to {:.1f}".format(*recalls)


@pytest.fixture(autouse=True)
def peers():
    pytest.importorskip("lightgbm")
    pytest.importorskip("sparse_dot_topn")


@pytest.mark.race(peers=PEERS, quick=["P"], threaded=False)
def test_fit(race, case):
    count = shop()[1].shape[0]

    def entrant(who):
        return lambda threads: lambda: fit(who, threads)

    def agree(*models):
        return like_quality(*(asker(model, count, at_once=True)() for model in models))

    race("Ranker fit", case, 1, {who: entrant(who) for who in ("fastrec", *PEERS)}, agree)


@pytest.mark.race(peers=PEERS, quick=["P, in a batch", "P, alone"], threaded=False)
def test_queries(race, case):
    at_once = "batch" in case
    count = shop()[1].shape[0] if at_once else SINGLE_QUERIES

    def entrant(who):
        return lambda threads: asker(fit(who, threads), count, at_once)

    entrants = {who: entrant(who) for who in ("fastrec", *PEERS)}
    race("Ranker query", case, 3, entrants, like_quality, per=count)
