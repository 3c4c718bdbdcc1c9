"""`implicit`'s approximate indexes at their default settings, beside our exact search."""

import copy
import time
from functools import cache, partial
from importlib import import_module
from itertools import islice

import numpy as np
import pytest
from fitted import SINGLE_QUERIES, fitted
from judges import Verdict
from report import duration

WRAPPERS = {"annoy": "AnnoyModel", "faiss": "FaissModel", "nmslib": "NMSLibModel"}


@cache
def built(package, library, shape):
    """A wrapper, and the seconds to fit it and ask the first queries, in which ours indexes."""
    shop = fitted(shape, "ALS")
    # implicit's Faiss wrapper rescales the factors that it is asked about, so it gets a copy.
    model = copy.deepcopy(shop.in_implicit) if package == "implicit" else shop.fresh()
    model.fit = lambda *args, **kwargs: None  # so that the wrapper's fit only builds its indexes
    wrapper = getattr(import_module(f"{package}.ann.{library}"), WRAPPERS[library])(model)
    started = time.perf_counter()
    wrapper.fit(shop.train, show_progress=False)
    for user, row, item in islice(zip(shop.users, shop.rows, shop.items, strict=True), 20):
        wrapper.recommend(user, row)
        wrapper.similar_items(item)
    return wrapper, time.perf_counter() - started


@pytest.mark.cases(quick=["P"], large=["C"])
@pytest.mark.parametrize("library", WRAPPERS)
@pytest.mark.parametrize("query", ["recommend", "similar_items"])
def test_approximate(race, query, library, case):
    for module in ("implicit", library):
        pytest.importorskip(module, reason=f"{module} could not be found")
    shop = fitted(case, "ALS")
    (ours, our_build), (theirs, their_build) = (
        built(package, library, case) for package in ("fastrec.implicit", "implicit")
    )
    ask, queries, true_scores = {
        "recommend": (shop.recommend_each, shop.users, shop.scores),
        "similar_items": (shop.similar_to_each, shop.items, shop.cosines),
    }[query]

    def recall(lists):
        """Of `implicit`'s exact top ten. An item that ties with the tenth counts as found."""
        found = 0
        for each, (ids, _), (_, best) in zip(queries, lists, ask(shop.in_implicit), strict=True):
            found += np.sum(true_scores(each, ids[ids >= 0]) >= best[-1] - 1e-5)
        return found / (10 * len(queries))

    def judge(answers):
        our_recall, their_recall = recall(answers["fastrec"]), recall(answers[library])
        return Verdict(
            f"recall {our_recall:.1%}; {library} {their_recall:.1%}. Ready in "
            f"{duration(our_build)}; {library} in {duration(their_build)}",
            falls_short=bool(our_recall < 1),
        )

    entrants = {"fastrec": lambda: partial(ask, ours), library: lambda: partial(ask, theirs)}
    options = {"per": SINGLE_QUERIES, "memory": False, "seconds": 3}
    race(
        "Exact against approximate",
        f"{case}, {query}, {library}",
        entrants,
        judge,
        **options,
    )
