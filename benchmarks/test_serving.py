"""Top-10 lists and ranking metrics from the same fitted model, through `implicit`'s interface."""

import copy
import importlib
from functools import cache

import numpy as np
import pytest
from shapes import baskets, confidences

import fastrec as fr
from fastrec.implicit import evaluation
from fastrec.implicit.als import AlternatingLeastSquares
from fastrec.implicit.nearest_neighbours import CosineRecommender

pytestmark = pytest.mark.filterwarnings("ignore")
PEERS = ["implicit", "implicit, serial BLAS"]
BOTH = [(shape, kind) for kind in ("factors", "neighbours") for shape in "SP"]
EDITABLE = [(shape, "editable neighbours") for shape in "SP"]
LARGE = [("L", "factors"), ("L", "neighbours")]
MOST_CUSTOMERS = 50_000


@cache
def fitted(shape, kind):
    train, test = evaluation.train_test_split(confidences(shape), 0.8, random_state=0)
    model = AlternatingLeastSquares(64, 0.1, iterations=5, random_state=0)
    model = model if kind == "factors" else CosineRecommender(K=100)
    model.fit(train, show_progress=False)
    return model, train[:MOST_CUSTOMERS], test[:MOST_CUSTOMERS]


def entrants(case, call):
    """`call(model, package)` for each package's own model with the same parameters."""
    source = fitted(*case)[0]

    def ours(threads):
        model = copy.copy(source)
        model.num_threads = threads
        if case in EDITABLE:  # once a caller holds the matrix, each query checks the rows it uses
            assert model.similarity is not None
        return lambda: call(model, "fastrec.implicit", threads)

    def theirs(threads):
        from implicit import als, nearest_neighbours

        if case[1] == "factors":
            model = als.AlternatingLeastSquares(64, num_threads=threads)
            model.user_factors, model.item_factors = source.user_factors, source.item_factors
        else:
            model = nearest_neighbours.CosineRecommender(100, threads)
            model.__setstate__(vars(model) | {"similarity": copy.deepcopy(source).similarity})
        return lambda: call(model, "implicit", threads)

    return {"fastrec": ours, "implicit": theirs}


def same_lists(case, users):
    """A check of two packages' lists for these users, place by place.

    The scores must agree at every place. So must the ids, unless the two items tie: both are
    scored again here, from the model's arrays, so that a wrong id cannot pass as a tie.
    """
    model, train, _ = fitted(*case)

    def true_scores(user, ids):
        if case[1] == "factors":
            return model.item_factors[ids] @ model.user_factors[user]
        return (train[user] @ similarity).toarray()[0, ids]

    def agree(ours, theirs):
        for user, (ids, scores), (their_ids, their_scores) in zip(users, ours, theirs, strict=True):
            # Neighbours may find under ten items. `implicit` then adds liked ones, with score 0.
            found = (their_ids >= 0) & ((their_scores > 0) | (case[1] == "factors"))
            ids, scores, their_ids = ids[ids >= 0], scores[ids >= 0], their_ids[found]
            close = {"rtol": 1e-4, "atol": 1e-6, "err_msg": f"user {user}"}
            np.testing.assert_allclose(scores, their_scores[found], **close)
            if not np.array_equal(ids, their_ids):
                assert len({*ids} - {*train[user].indices}) == len(ids), f"user {user}"
                np.testing.assert_allclose(*true_scores(user, np.array([ids, their_ids])), **close)

    similarity = None if case[1] == "factors" else copy.deepcopy(model).similarity
    return agree


@pytest.mark.race(peers=PEERS, quick=BOTH, large=LARGE)
def test_top_n_for_all(race, case):
    _, train, _ = fitted(*case)
    users = np.arange(train.shape[0])
    calls = entrants(case, lambda model, *_: model.recommend(users, train, N=10))

    def agree(*answers):
        same_lists(case, users)(*(zip(*each, strict=True) for each in answers))

    # On the larger shapes most searches skip the short vectors, so their arithmetic is not known.
    flops = 2 * 64 * np.prod(train.shape, dtype=float) if case == ("S", "factors") else None
    race("Top-10 for all", ", ".join(case), 4, calls, agree, flops=flops)


@pytest.mark.race(peers=PEERS, quick=BOTH + EDITABLE, large=LARGE, threaded=False)
def test_one_recommendation(race, case):
    _, train, _ = fitted(*case)
    rows = [(user, train[user]) for user in range(0, 20_000, 40)]
    calls = entrants(case, lambda model, *_: [model.recommend(*row, N=10) for row in rows])
    agree = same_lists(case, [user for user, _ in rows])
    target = 3 if case[0] == "S" else 1
    race("One recommendation", ", ".join(case), target, calls, agree, len(rows))


@pytest.mark.race(peers=PEERS, quick=BOTH, large=LARGE)
def test_ranking_metrics(race, case):
    _, train, test = fitted(*case)

    def metrics(model, package, threads):
        measure = importlib.import_module(f"{package}.evaluation").ranking_metrics_at_k
        return measure(model, train, test, K=10, show_progress=False, num_threads=threads)

    def agree(ours, theirs):
        assert ours == pytest.approx(theirs, rel=0.01)

    race("Ranking metrics", ", ".join(case), 5, entrants(case, metrics), agree)


@pytest.mark.race(peers=["implicit, serial BLAS"], quick=["S", "P"], threaded=False)
def test_one_recommendation_with_a_cart(race, case):
    """`fastrec.ALS` on the shop's ids, beside `implicit` solving the same customer afresh."""
    model = fr.ALS(64, regularization=0.1, confidence=40).fit(baskets(case))
    customers = model.customers[:20_000:40].tolist()

    def theirs(threads):
        from implicit import als
        from scipy import sparse

        peer = als.AlternatingLeastSquares(64, 0.1, num_threads=threads)
        peer.item_factors = model._state.learned.item_factors
        peer.user_factors = peer.item_factors[:1]
        history = sparse.csr_matrix(model.catalogue.log_history().to_scipy())
        history.data = 1 + 40 * history.data
        rows = [history[user] for user in range(0, 20_000, 40)]
        return lambda: [peer.recommend(0, row, 10, False, recalculate_user=True)[1] for row in rows]

    def agree(ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=1e-2, atol=1e-3)

    calls = {"implicit": theirs}
    calls["fastrec"] = lambda _: lambda: [model.recommend((), each).scores for each in customers]
    race("One recommendation", f"{case}, folded in", 3 if case == "S" else 1, calls, agree, 500)
