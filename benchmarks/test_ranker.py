"""The default model on Ta-Feng's products, beside a LightGBM ranker."""

from functools import cache, partial

import numpy as np
import pytest
from judges import by_quality
from scipy import sparse
from splits import splits, thinned
from timing import OURS, THREADS

import fastrec as fr

ENTRANTS = [OURS, "lightgbm"]
QUERIES, SINGLE_QUERIES = 5000, 200
# The models of the race of fits, which the races of queries use again.
_fitted = {}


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


def fit(who):
    from boosted import BoostedRanker

    train = shop()[0]
    _fitted[who] = fr.BasketRanker().fit(train) if who == OURS else BoostedRanker(train, THREADS)
    return _fitted[who]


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


def recall(lists):
    """R@10 in percent, from our ids in one run or from the peer's rows of codes."""
    train, _, hidden, _ = shop()
    codes = lists.ravel() if np.ndim(lists) == 2 else train.item_ids.codes(lists)
    hidden = hidden[: len(codes) // 10]
    hits = hidden[np.arange(len(codes)) // 10, codes].reshape(-1, 10).sum(axis=1)
    return 100 * np.mean(hits / hidden.sum(axis=1))


@pytest.fixture(autouse=True)
def peers():
    for module in ("lightgbm", "sparse_dot_topn"):
        pytest.importorskip(module, reason=f"{module} could not be found")


def test_fit(race):
    count = shop()[1].shape[0]
    entrants = {who: lambda who=who: partial(fit, who) for who in ENTRANTS}
    judge = by_quality("R@10", lambda model: recall(asker(model, count, True)()), max, 0.01, "%")
    race("Default model's fit", "P", entrants, judge)


@pytest.mark.parametrize("at_once", [True, False])
def test_queries(race, at_once):
    count = shop()[1].shape[0] if at_once else SINGLE_QUERIES
    models = {who: _fitted[who] if who in _fitted else fit(who) for who in ENTRANTS}
    entrants = {who: partial(asker, model, count, at_once) for who, model in models.items()}

    def judge(_):
        """On all the queries, since the few single ones could not tell the two apart."""
        every = shop()[1].shape[0]
        lists = {who: asker(model, every, True)() for who, model in models.items()}
        return by_quality("R@10", recall, max, 0.01, "%")(lists)

    case = "P, in a batch" if at_once else "P, alone"
    race("Default model's query", case, entrants, judge, per=count, memory=at_once, seconds=6)
