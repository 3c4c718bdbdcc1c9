import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score

import fastrec as fr


def pairs(count, seed=0):
    """Two one-hot fields whose label no linear model can tell: do their parities agree?"""
    a, b = np.random.default_rng(seed).integers(0, 20, (2, count))
    columns = np.column_stack([a, 20 + b]).ravel()
    x = sparse.csr_array((np.ones(2 * count), columns, np.arange(count + 1) * 2), (count, 40))
    return x, np.where(a % 2 == b % 2, "same", "other")


def test_it_learns_interactions_and_follows_its_formula():
    model, (x, y) = fr.FactorizationMachine().fit(*pairs(5000)), pairs(300, seed=1)
    assert (model.predict(x) == y).all()
    rows, vectors = x.toarray(), model.vectors_
    interactions = ((rows @ vectors) ** 2 - rows**2 @ vectors**2).sum(1) / 2
    expected = model.intercept_ + rows @ model.coef_ + interactions
    np.testing.assert_allclose(model.decision_function(x), expected, atol=1e-4)
    assert model.decision_function(rows[:1]) == model.decision_function(x)[0]
    probabilities = model.predict_proba(x)
    np.testing.assert_allclose(probabilities[:, 1], 1 / (1 + np.exp(-expected)), atol=1e-4)
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(x), probabilities)


def test_shards_learn_and_do_not_depend_on_threads():
    x, y = pairs(1_000_000)
    one, three = (fr.FactorizationMachine(epochs=1, threads=n).fit(x, y) for n in (1, 3))
    assert np.array_equal(one.parameters_, three.parameters_)
    assert one.score(*pairs(500, seed=1)) == 1


def test_it_works_inside_scikit_learn():
    scores = cross_val_score(fr.FactorizationMachine(), *pairs(4000), cv=2, scoring="roc_auc")
    assert scores.min() > 0.99


def test_labels_may_come_in_a_column():
    x, y = pairs(3000)
    model = fr.FactorizationMachine().fit(x, pd.DataFrame({"label": y}))
    assert np.array_equal(model.parameters_, fr.FactorizationMachine().fit(x, y).parameters_)
    assert model.score(x, y[:, None]) == model.score(x, y) > 0.9
    for wrong in (y[:1], y[None], np.zeros(3000)):
        with pytest.raises(ValueError, match=r"3000 rows|neither of the classes"):
            model.score(x, wrong)


@pytest.mark.parametrize("names", [range(40), ["format", *(f"c{n}" for n in range(39))]])
def test_a_frames_columns_must_be_those_of_the_fit(names):
    x, y = pairs(300)
    frame = pd.DataFrame(x.toarray(), columns=names)
    model, turned = fr.FactorizationMachine().fit(frame, y), frame.iloc[:, ::-1]
    for call in (
        model.decision_function,
        model.predict_proba,
        model.predict,
        lambda rows: model.score(rows, y),
    ):
        with pytest.raises(ValueError, match="same order"):
            call(turned)
        for same in (turned[model.feature_names_in_], pd.DataFrame(x.toarray())):
            assert np.array_equal(call(same), call(x))
    assert not hasattr(model.fit(x, y), "feature_names_in_")


def test_bad_input():
    (x, y), model = pairs(100), fr.FactorizationMachine()
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(x)
    with pytest.raises(ValueError, match="two classes"):
        model.fit(x, np.arange(100))
    with pytest.raises(ValueError, match="100 rows"):
        model.fit(x, y[:5])
    with pytest.raises(ValueError, match="fit saw 40"):
        model.fit(x, y).predict(x[:, :5])
    with pytest.raises(FloatingPointError, match="diverged"):
        model.set_params(learning_rate=1e4).fit(x, y)
    x.indices[3] = 40
    for door in (
        lambda: model.fit(x, y),
        lambda: fr.FactorizationMachine().fit(*pairs(99)).predict(x),
    ):
        with pytest.raises(ValueError, match="column 40"):
            door()
