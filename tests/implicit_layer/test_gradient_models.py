import copy
import pickle

import numpy as np
import pytest
from scipy import sparse

from fastrec.engine import bpr as bpr_engine
from fastrec.engine.index import ItemIndex
from fastrec.implicit import als, bpr, evaluation, lmf
from fastrec.implicit._fixed_side import FixedSide
from fastrec.implicit.recommender_base import ModelFitError

BPR, LMF = bpr.BayesianPersonalizedRanking, lmf.LogisticMatrixFactorization
PEERS = {
    BPR: pytest.importorskip("implicit.bpr").BayesianPersonalizedRanking,
    LMF: pytest.importorskip("implicit.lmf").LogisticMatrixFactorization,
}
both = pytest.mark.parametrize("make", PEERS)


def tastes():
    """Ten kinds of user, who mostly like the items of their kind. The last of each has nothing."""
    rng = np.random.default_rng(0)
    chances = np.where(np.arange(1500)[:, None] % 10 == np.arange(300) % 10, 0.4, 0.01)
    chances[-1], chances[:, -1] = 0, 0
    return sparse.csr_matrix(
        rng.random(chances.shape) < chances * rng.uniform(0.3, 2, 300), dtype="f4"
    )


TRAIN, TEST = evaluation.train_test_split(tastes(), 0.8, random_state=0)


def fitted(make, callback=None, **settings):
    model = make(**{"factors": 12, "iterations": 3, "random_state": 0} | settings)
    model.fit(TRAIN, show_progress=False, callback=callback)
    return model


@pytest.fixture
def several_blocks(monkeypatch):
    monkeypatch.setattr(bpr_engine, "_LEAST_BLOCK", 200)


@both
def test_it_ranks_as_well_as_implicits(make, several_blocks):
    settings = {"iterations": 30, "num_threads": 1} | (
        {"learning_rate": 0.05} if make is BPR else {}
    )
    ours, theirs = fitted(make, **settings), fitted(PEERS[make], **settings)
    assert ours.user_factors.shape == theirs.user_factors.shape
    assert np.array_equal(ours.user_factors[-1], theirs.user_factors[-1])
    assert np.array_equal(ours.item_factors[-1], theirs.item_factors[-1])
    precision = [evaluation.precision_at_k(each, TRAIN, TEST, 10, False) for each in (ours, theirs)]
    assert precision[0] > 0.95 * precision[1] > 0.3


@both
def test_a_seed_gives_one_model_on_any_number_of_threads(make, several_blocks):
    one, three = fitted(make, num_threads=1), fitted(make, num_threads=3)
    assert np.array_equal(one.user_factors, three.user_factors)
    assert np.array_equal(one.item_factors, three.item_factors)
    assert not np.array_equal(one.item_factors, fitted(make, random_state=1).item_factors)


@both
def test_callbacks_get_implicits_arguments_and_do_not_change_the_model(make):
    ours, theirs = [], []
    model = fitted(make, lambda *given: ours.append(given))
    fitted(PEERS[make], lambda *given: theirs.append(given), num_threads=1)
    assert [each[0] for each in ours] == [0, 1, 2]
    np.testing.assert_allclose(np.array(ours)[:, 2:], np.array(theirs)[:, 2:], rtol=0.2)
    assert np.array_equal(model.item_factors, fitted(make).item_factors)


@both
def test_a_fit_goes_on_from_given_factors_and_from_a_callbacks_changes(make):
    model = fitted(make, dtype=np.float64)
    assert model.item_factors.dtype == np.float64

    def freeze(iteration, *_):
        if iteration == 0:
            model.learning_rate, model.item_factors[3, 0] = 0, 5

    model.fit(TRAIN, False, freeze)
    before = model.item_factors.copy()
    model.fit(TRAIN, False)
    assert before[3, 0] == 5 and np.array_equal(model.item_factors, before)
    with pytest.raises(ValueError, match="1500 rows"):
        model.fit(TRAIN[:9], False)


@both
def test_files_pass_both_ways(make, tmp_path):
    ours, theirs = fitted(make), fitted(PEERS[make])
    for source, reader in ((ours, theirs), (theirs, ours), (ours, ours)):
        source.save(str(tmp_path / "model"))
        loaded = type(reader).load(str(tmp_path / "model.npz"))
        assert np.array_equal(loaded.item_factors, source.item_factors)
        assert (loaded.factors, loaded.learning_rate) == (12, source.learning_rate)
        assert np.array_equal(loaded.recommend(4, TRAIN[4])[0], source.recommend(4, TRAIN[4])[0])
    with pytest.raises(ValueError, match="class that saved it"):
        type(als.AlternatingLeastSquares()).load(tmp_path / "model")


@both
@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 4)])
def test_an_empty_matrix_gives_finite_factors(make, shape):
    model = make(factors=2, iterations=2)
    model.fit(sparse.csr_matrix(shape), False)
    assert (len(model.user_factors), len(model.item_factors)) == shape
    assert np.isfinite(model.user_factors).all()


@both
def test_bad_settings_are_refused(make):
    with pytest.raises(ModelFitError, match="learning_rate"):
        fitted(make, learning_rate=1e38)
    for name, value in (("factors", 0), ("factors", 5000), ("regularization", -1)):
        with pytest.raises(ValueError, match=name):
            fitted(make, **{name: value})


def indexed_model():
    model = BPR(factors=8, iterations=1, random_state=0)
    model.fit(sparse.random_array((20, 5000), density=0.3, format="csr", rng=0), False)
    return model


def best(model):
    """User 0's best item, after enough queries that an index is made if it may be."""
    answers = {model.recommend(0, None, 1, False)[0][0] for _ in range(40)}
    assert len(answers) == 1
    return answers.pop()


@pytest.mark.parametrize(
    "hold",
    [lambda each: each, lambda each: each[2:][:, :].T.T, lambda each: np.asarray(each.data)],
    ids=["array", "view", "buffer"],
)
def test_an_edit_shows_at_once_however_long_the_factors_were_held(hold):
    model = indexed_model()
    best(model)
    assert model._items._index is not None
    held = hold(model.item_factors)
    best(model)
    held[-1] = 100 * model.user_factors[0]
    assert best(model) == 4999
    del held
    assert best(model) == 4999 and model._items._index is not None
    model.item_factors[7] = 200 * model.user_factors[0]
    assert best(model) == 7


@pytest.mark.parametrize(
    "twin", [copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_an_edit_of_a_copy_or_of_given_factors_leaves_no_stale_index(twin):
    model = indexed_model()
    before, other = best(model), twin(model)
    other.item_factors[7] = 100 * other.user_factors[0]
    assert (best(model), best(other)) == (before, 7)
    model.item_factors = given = model.item_factors.copy()
    best(model)
    given[9] = 100 * model.user_factors[0]
    assert model.item_factors is given and best(model) == 9


def test_an_edit_while_another_thread_makes_the_index_leaves_no_stale_one(monkeypatch):
    model, make = indexed_model(), ItemIndex.of

    def overtaken(vectors, threads):
        index = make(vectors, threads)
        monkeypatch.undo()
        model.item_factors[7] = 100 * model.user_factors[0]
        return index

    monkeypatch.setattr(ItemIndex, "of", overtaken)
    model.recommend(np.arange(20), None, 1, False)
    assert best(model) == 7


def test_an_edit_while_another_thread_recalculates_leaves_no_stale_factors(monkeypatch):
    likes = sparse.random_array((20, 30), density=0.3, format="csr", rng=0)
    model, snapshot = als.AlternatingLeastSquares(factors=4, random_state=0), FixedSide.__init__
    model.fit(likes, False)

    def overtaken(*arguments):
        snapshot(*arguments)
        monkeypatch.undo()
        model.item_factors[:] *= 2

    monkeypatch.setattr(FixedSide, "__init__", overtaken)
    model.recalculate_user(0, likes[:1])
    expected = copy.deepcopy(model).recalculate_user(0, likes[:1])
    assert np.array_equal(model.recalculate_user(0, likes[:1]), expected)
