"""The same calls, made here and in the real package."""

import inspect
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastrec import datasets, implicit

pytestmark = pytest.mark.filterwarnings("ignore::implicit.utils.ParameterWarning")
pytest.importorskip("implicit")

NEIGHBOURS = ["ItemItemRecommender", "CosineRecommender", "TFIDFRecommender", "BM25Recommender"]


def assert_same(ours, theirs, tolerance=1e-4):
    for got, expected in zip(ours, theirs, strict=True):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        assert_allclose(got, expected, rtol=tolerance, atol=tolerance)


def twins(real, likes, **settings):
    """Two ALS models with the same factors."""
    ours, theirs = (p.als.AlternatingLeastSquares(8, 0.5, **settings) for p in (implicit, real))
    theirs.random_state = 0
    theirs.fit(likes, show_progress=False)
    ours.user_factors, ours.item_factors = theirs.user_factors.copy(), theirs.item_factors.copy()
    return ours, theirs


def neighbour_twins(real, likes, name):
    models = [getattr(p.nearest_neighbours, name)(K=12) for p in (implicit, real)]
    for model in models:
        model.fit(likes, show_progress=False)
    return models


def signed(likes):
    likes = likes.copy()
    likes.data[::5] *= -1
    return likes


@pytest.mark.parametrize(
    "path",
    [
        "als.AlternatingLeastSquares",
        "cpu.als.AlternatingLeastSquares",
        "cpu.als.calculate_loss",
        "recommender_base.RecommenderBase",
        *(f"nearest_neighbours.{name}" for name in implicit.nearest_neighbours.__all__),
        *(f"evaluation.{name}" for name in implicit.evaluation.__all__),
    ],
)
def test_signatures(real, path):
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    ours, theirs = (reduce(getattr, path.split("."), p) for p in (implicit, real))
    assert parameters(ours) == parameters(theirs)
    if inspect.isclass(theirs):
        for name, method in inspect.getmembers(theirs, inspect.isroutine):
            if not name.startswith("_"):
                assert parameters(getattr(ours, name)) == parameters(method), name
        if not inspect.isabstract(theirs):
            public = {name: value for name, value in vars(theirs()).items() if name[0] != "_"}
            assert {name: getattr(ours(), name) for name in public} == public


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("use_cg", [True, False])
@pytest.mark.parametrize(("alpha", "regularization"), [(1, 0.01), (40, 0.1), (2, 10)])
def test_loss_is_no_higher(real, likes, dtype, use_cg, alpha, regularization):
    likes, losses = signed(likes), []
    for package in (implicit, real):
        model = package.als.AlternatingLeastSquares(
            16, regularization, alpha, dtype, use_cg=use_cg, random_state=0
        )
        model.fit(likes, show_progress=False)
        assert model.user_factors.dtype == model.item_factors.dtype == dtype
        arguments = alpha * likes.astype("f"), model.user_factors, model.item_factors
        losses.append(real.cpu.als.calculate_loss(*arguments, regularization))
        ours = implicit.cpu.als.calculate_loss(*arguments, regularization)
        assert ours == pytest.approx(losses[-1], rel=1e-3)
    assert losses[0] <= 1.005 * losses[1]


def test_exact_iterations_from_one_start_agree(real, likes):
    settings = {"use_cg": False, "iterations": 2, "alpha": 3, "calculate_training_loss": True}
    results = []
    for model in twins(real, likes, **settings):
        calls = []
        model.fit(signed(likes), False, lambda i, _, loss, calls=calls: calls.append((i, loss)))
        results.append((model.user_factors, model.item_factors, np.array(calls)))
    assert_same(*results, 2e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("ids", [3, -2, [5], np.arange(10, 60)])
def test_queries_on_the_same_factors(real, likes, dtype, ids):
    likes = likes.astype(np.float32)
    ours, theirs = twins(real, likes, dtype=dtype, alpha=2)
    rows, columns, some = likes[ids], likes.T.tocsr()[ids], np.arange(69, 10, -2)
    for call in [
        lambda m: m.recommend(ids, rows),
        lambda m: m.recommend(ids, None, 5, False),
        lambda m: m.recommend(ids, rows, filter_items=some),
        lambda m: m.recommend(ids, rows, items=some),
        lambda m: m.recommend(ids, signed(rows), recalculate_user=True),
        lambda m: m.similar_items(ids, 5),
        lambda m: m.similar_items(ids, 5, True, columns),
        lambda m: m.similar_items(ids, 5, items=some),
        lambda m: m.similar_users(ids, 5, filter_users=some),
        lambda m: (m.recalculate_user(ids, rows), m.recalculate_item(ids, columns)),
        lambda m: (m.user_norms, m.item_norms, m.XtX, m.YtY),
    ]:
        assert_same(call(ours), call(theirs))


def test_partial_fits_and_explanations(real, likes):
    results = []
    for model in twins(real, likes, alpha=2):
        model.partial_fit_users([2, 125], likes[[4, 5]])
        model.partial_fit_items([72], likes.T.tocsr()[3])
        total, parts, (weights, lower) = model.explain(3, signed(likes), 11, N=4)
        assert not lower
        explanation = np.array(total), np.array(parts), np.triu(weights)
        results.append((model.user_factors, model.item_factors, *explanation))
    assert_same(*results, 1e-3)


@pytest.mark.parametrize("name", NEIGHBOURS)
def test_neighbours(real, likes, name):
    ours, theirs = neighbour_twins(real, likes, name)
    users = np.arange(120)
    for _ in range(2):  # before and after `similarity` is handed out
        for call in [
            lambda m: m.recommend(3, likes[3]),
            lambda m: m.recommend(users, likes, 5),
            lambda m: m.recommend(users, likes, 5, False, [1, 2, 500]),
            lambda m: m.similar_items(4),
            lambda m: m.similar_items([4, 9, 500], 20),
        ]:
            assert_same(call(ours), call(theirs))
        assert type(ours.similarity) is type(theirs.similarity)
        assert_same([ours.similarity.toarray()], [theirs.similarity.toarray()], 1e-5)


@pytest.mark.parametrize("name", ["normalize", "tfidf_weight", "bm25_weight", "all_pairs_knn"])
def test_helpers(real, likes, name):
    ours, theirs = (getattr(p.nearest_neighbours, name)(likes) for p in (implicit, real))
    assert type(ours) is type(theirs)
    assert_same([ours.toarray()], [theirs.toarray()], 1e-5 if "knn" in name else 1e-12)


def test_a_seed_gives_the_same_random_split(real, likes):
    ours, theirs = (p.evaluation.train_test_split(signed(likes), 0.7, 5) for p in (implicit, real))
    for got, expected in zip(ours, theirs, strict=True):
        assert (type(got), got.dtype) == (type(expected), expected.dtype)
        assert_array_equal(got.toarray(), expected.toarray())


@pytest.mark.parametrize("split", ["train_test_split", "leave_k_out_split"])
@pytest.mark.parametrize("k", [1, 10, 40])
def test_metrics(real, make, likes, split, k):
    train, test = getattr(implicit.evaluation, split)(likes, random_state=0)
    model = make()
    model.fit(train)
    expected = real.evaluation.ranking_metrics_at_k(model, train, test, k, False)
    assert implicit.evaluation.ranking_metrics_at_k(model, train, test, k) == pytest.approx(
        expected
    )


def test_metrics_of_a_foreign_model(real, likes, monkeypatch):
    monkeypatch.setattr(implicit.evaluation, "_FOREIGN_BATCH", 17)
    train, test = implicit.evaluation.train_test_split(likes, random_state=0)
    model = neighbour_twins(real, train, "CosineRecommender")[1]
    for name in ["precision_at_k", "mean_average_precision_at_k", "ndcg_at_k", "AUC_at_k"]:
        ours, theirs = (
            getattr(p.evaluation, name)(model, train, test, 7, False) for p in (implicit, real)
        )
        assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("name", ["als", *NEIGHBOURS])
def test_files_go_both_ways(real, likes, tmp_path, name):
    models = twins(real, likes) if name == "als" else neighbour_twins(real, likes, name)
    for writer, reader in (models, models[::-1]):
        writer.save(str(tmp_path / "model"))
        loaded = type(reader).load(str(tmp_path / "model"))
        assert_same(loaded.recommend(3, likes[3]), writer.recommend(3, likes[3]))


def test_files_with_a_generator_go_both_ways(real, likes, tmp_path):
    models = twins(real, likes)
    models[0].random_state = np.random.default_rng(0)
    models[0].save(tmp_path / "ours")
    loaded = type(models[1]).load(str(tmp_path / "ours"))
    assert_array_equal(loaded.item_factors, models[0].item_factors)
    models[1].random_state = np.random.default_rng(0)
    models[1].save(str(tmp_path / "theirs"))
    assert type(models[0]).load(tmp_path / "theirs").random_state is None


def test_batches_large_enough_to_be_packed_and_shared(real):
    generator = np.random.default_rng(0)
    likes = sparse.csr_matrix(sparse.random(300, 40_000, 0.001, random_state=generator))
    ours, theirs = (p.als.AlternatingLeastSquares(64) for p in (implicit, real))
    ours.user_factors = theirs.user_factors = generator.standard_normal((300, 64), np.float32)
    ours.item_factors = theirs.item_factors = generator.standard_normal((40_000, 64), np.float32)
    for ids in (4, np.arange(100)):
        assert_same(ours.recommend(ids, likes[ids], 3), theirs.recommend(ids, likes[ids], 3))
        assert_same(ours.similar_items(ids, 3), theirs.similar_items(ids, 3))


def test_on_a_real_shop(real):
    lines = datasets.ta_feng().to_frame()
    places = lines["customer"].factorize()[0], lines["item"].factorize()[0]
    counts = sparse.csr_matrix((lines["count"].to_numpy(float), places))[:5000]
    train, test = implicit.evaluation.train_test_split(counts, random_state=0)
    for name in NEIGHBOURS:  # sorted, since the two may keep different items of one score
        rows = [np.sort(m.similarity.toarray()) for m in neighbour_twins(real, train, name)]
        assert_allclose(*rows, rtol=1e-4)
    losses = []
    for package in (real, implicit):
        model = package.als.AlternatingLeastSquares(32, iterations=10, random_state=0)
        model.fit(train, show_progress=False)
        factors = model.user_factors, model.item_factors
        losses.append(real.cpu.als.calculate_loss(train.astype("f"), *factors, 0.01))
    assert losses[1] <= 1.005 * losses[0]
    theirs = real.als.AlternatingLeastSquares(32)
    theirs.user_factors, theirs.item_factors = factors
    users = np.flatnonzero(train.getnnz(axis=1))
    lists = [m.recommend(users, train[users])[0] for m in (model, theirs)]
    assert np.equal(*lists).mean() > 0.999
    test = test.multiply(train.getnnz(axis=1)[:, None] > 0).tocsr()  # the rest have only ties
    test.eliminate_zeros()
    expected = real.evaluation.ranking_metrics_at_k(theirs, train, test, 10, False)
    metrics = implicit.evaluation.ranking_metrics_at_k(model, train, test)
    assert metrics == pytest.approx(expected, rel=1e-3)
