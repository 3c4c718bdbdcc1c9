"""Exact top-10 lists and ranking metrics from the same fitted model."""

from functools import cache, partial

import numpy as np
import pytest
from fitted import SINGLE_QUERIES, fitted, same_lists
from judges import agreeing
from timing import THREADS

from fastrec.implicit import evaluation

USE_BLAS = ["implicit", "faiss"]


def flat_index(vectors):
    import faiss

    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    return index


def warmed_up(ask, model):
    """Single queries go to a model that has been serving, as faiss's go to a ready index."""
    ask(model)
    return lambda: partial(ask, model)


@pytest.mark.cases(
    quick=[("P", "BPR"), ("W", "BPR"), ("P", "ALS"), ("P", "neighbours")],
    large=[("L", "ALS"), ("L", "neighbours")],
)
def test_top_ten_for_all(race, case):
    """Each side's time includes building its index.

    faiss cannot leave out each customer's own items, so where it races nobody does.
    """
    shop, with_faiss = fitted(*case), case[1] == "BPR"
    users = np.arange(shop.train.shape[0])

    def ask(model):
        return lambda: zip(*model.recommend(users, shop.train, 10, not with_faiss), strict=True)

    def faiss():
        queries, items = shop.arrays.user_factors[users], shop.arrays.item_factors

        def search():
            scores, ids = flat_index(items).search(queries, 10)
            return zip(ids, scores, strict=True)

        return search

    def judge(answers):
        return same_lists(users, shop.scores)({who: list(each) for who, each in answers.items()})

    entrants = {"fastrec": lambda: ask(shop.fresh()), "implicit": lambda: ask(shop.in_implicit)}
    if with_faiss:
        entrants["faiss"] = faiss
    race("Top-10 for all", ", ".join(case), entrants, judge, blas=USE_BLAS)


@pytest.mark.cases(
    quick=[
        ("P", "ALS"),
        ("W", "ALS"),
        ("C", "ALS"),
        ("P", "ALS", "factors held by the caller"),
        ("P", "neighbours"),
    ],
    large=[("L", "ALS"), ("L", "neighbours")],
)
def test_one_recommendation(race, case):
    shop = fitted(*case[:2])
    model = shop.fresh()
    # While a caller holds the factors, and so could edit them, the model can keep no index.
    _held = model.item_factors if case[2:] else None
    index = cache(lambda: flat_index(shop.arrays.item_factors))

    def by_faiss(index, vectors):
        lists = []
        for user, row in zip(shop.users, shop.rows, strict=True):
            (scores,), (ids,) = index.search(vectors[user : user + 1], 10 + row.nnz)
            new = ~np.isin(ids, row.indices)
            lists.append((ids[new][:10], scores[new][:10]))
        return lists

    entrants = {
        "fastrec": warmed_up(shop.recommend_each, model),
        "implicit": lambda: partial(shop.recommend_each, shop.in_implicit),
    }
    if shop.kind != "neighbours":
        entrants["faiss"] = lambda: partial(by_faiss, index(), shop.arrays.user_factors)
    judge = same_lists(shop.users, shop.scores)
    options = {"per": SINGLE_QUERIES, "blas": ["implicit"], "memory": False, "seconds": 12}
    race("One recommendation", ", ".join(case), entrants, judge, **options)


@pytest.mark.cases(quick=[("P", "ALS"), ("W", "ALS"), ("C", "ALS")], large=[("L", "ALS")])
def test_similar_items(race, case):
    shop = fitted(*case)
    index = cache(lambda: flat_index(shop.unit_vectors))

    def by_faiss(index):
        found = (index.search(shop.unit_vectors[item : item + 1], 10) for item in shop.items)
        return [(ids[0], scores[0]) for scores, ids in found]

    entrants = {
        "fastrec": warmed_up(shop.similar_to_each, shop.fresh()),
        "implicit": lambda: partial(shop.similar_to_each, shop.in_implicit),
        "faiss": lambda: partial(by_faiss, index()),
    }
    judge = same_lists(shop.items, shop.cosines)
    options = {"per": SINGLE_QUERIES, "blas": ["implicit"], "memory": False, "seconds": 12}
    race("Similar items, for one", ", ".join(case), entrants, judge, **options)


@pytest.mark.cases(quick=[("P", "ALS")], large=[("L", "ALS")])
def test_ranking_metrics(race, case):
    shop = fitted(*case)

    def measure(module, model):
        return partial(
            module.ranking_metrics_at_k, model, shop.train, shop.test, 10, False, THREADS
        )

    def implicit():
        from implicit import evaluation

        return measure(evaluation, shop.in_implicit)

    def check(ours, theirs):
        assert ours == pytest.approx(theirs, rel=0.01)

    entrants = {"fastrec": lambda: measure(evaluation, shop.fresh()), "implicit": implicit}
    race("Ranking metrics", ", ".join(case), entrants, agreeing(check), blas=USE_BLAS)
