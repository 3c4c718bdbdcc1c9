"""BPR and LMF through `implicit`'s interface, with the same settings for every entrant."""

from functools import cache, partial
from importlib import import_module

import pytest
from judges import by_quality
from shapes import purchases
from timing import THREADS

from fastrec.implicit import evaluation
from fastrec.implicit.als import AlternatingLeastSquares

BPR = {"factors": 64, "iterations": 20, "learning_rate": 0.05, "regularization": 0.01}
LMF = {"factors": 30, "iterations": 30}


@cache
def split(shape):
    return evaluation.train_test_split(purchases(shape), 0.8, random_state=0)


def like_implicit(module, name, settings, shape):
    model = getattr(import_module(module), name)(**settings, num_threads=THREADS, random_state=0)
    train = split(shape)[0]

    def fit():
        model.fit(train, show_progress=False)
        return model.user_factors, model.item_factors

    return fit


def both_packages(module, *arguments):
    return {
        "fastrec": partial(like_implicit, f"fastrec.implicit.{module}", *arguments),
        "implicit": partial(like_implicit, f"implicit.cpu.{module}", *arguments),
    }


def by_precision(shape):
    def precision(factors):
        holder = AlternatingLeastSquares()  # any factor model ranks by dot products
        holder.user_factors, holder.item_factors = factors
        return 100 * evaluation.precision_at_k(holder, *split(shape), K=10, show_progress=False)

    # The peers' threads make their own precision move from one fit to the next.
    return by_quality("held-out precision@10", precision, max, 0.02, "%")


@pytest.mark.cases(quick=["P"], large=["L"])
def test_bpr(race, case):
    def rusket():
        import rusket

        model, train = rusket.BPR(**BPR), split(case)[0]
        return lambda: (model.fit(train).user_factors, model.item_factors)

    entrants = both_packages("bpr", "BayesianPersonalizedRanking", BPR, case) | {"rusket": rusket}
    label = f"{case}, {BPR['factors']} factors, {BPR['iterations']} epochs"
    race("BPR fit", label, entrants, by_precision(case))


def test_lmf(race):
    entrants = both_packages("lmf", "LogisticMatrixFactorization", LMF, "P")
    label = f"P, {LMF['factors']} factors, {LMF['iterations']} epochs"
    race("LMF fit", label, entrants, by_precision("P"))
