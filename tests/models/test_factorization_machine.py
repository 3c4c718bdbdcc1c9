import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.exceptions import DataConversionWarning
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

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
    with pytest.warns(DataConversionWarning):
        model = fr.FactorizationMachine().fit(x, pd.DataFrame({"label": y}))
    assert np.array_equal(model.parameters_, fr.FactorizationMachine().fit(x, y).parameters_)
    assert model.score(x, y[:, None]) == model.score(x, y) > 0.9


@parametrize_with_checks([fr.FactorizationMachine(), fr.FactorizationMachineRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_unscaled_columns_train_with_default_settings():
    x, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    x["is large"] = x["mean area"] > 500
    assert cross_val_score(fr.FactorizationMachine(), x, y).mean() > 0.95
    x, y = datasets.make_friedman2(1000, random_state=0)
    assert cross_val_score(fr.FactorizationMachineRegressor(), x, y).mean() > 0.99


def test_rows_of_many_flags_train_with_default_settings():
    x = np.random.default_rng(0).random((3000, 600)) < 0.3
    y = x[:, :5].sum(axis=1)
    assert fr.FactorizationMachineRegressor().fit(x[500:], y[500:]).score(x[:500], y[:500]) > 0.6
    model = fr.FactorizationMachine().fit(x[500:], y[500:] > 1)
    assert model.score(x[:500], y[:500] > 1) > 0.8


@pytest.mark.parametrize("unit", [1e-6, 1e-3, 1e6])
def test_a_sparse_column_may_have_any_unit(unit):
    x = sparse.random_array((2000, 4), density=0.3, format="csr", rng=0)
    y = x @ np.arange(4)
    assert fr.FactorizationMachineRegressor().fit(unit * x, y).score(unit * x, y) > 0.99


def test_one_faint_entry_does_not_set_its_columns_range():
    x = np.column_stack([np.arange(200) % 2, np.zeros(200)])
    x[0, 1] = 1e-6
    model = fr.FactorizationMachineRegressor().fit(x, x[:, 0])
    assert model.predict([[1, 0.5]])[0] == pytest.approx(1, abs=0.1)


def test_stored_zeros_and_sparse_frames_give_the_model_of_the_array():
    x = sparse.csr_array(np.random.default_rng(0).normal(size=(300, 4)))
    x.data[x.data < 0.5] = 0
    array, y = x.toarray(), x.sum(axis=1)
    expected = fr.FactorizationMachineRegressor().fit(array, y).predict(array)
    for same in (x, pd.DataFrame(array).astype(pd.SparseDtype(float, 0))):
        model = fr.FactorizationMachineRegressor().fit(same, y)
        assert np.array_equal(model.predict(same), expected)
    assert x.nnz == 1200


def test_the_regressor_follows_its_formula_in_the_units_given():
    x, y = datasets.make_friedman2(300, random_state=0)
    model = fr.FactorizationMachineRegressor().fit(x, y)
    pairs = ((x @ model.vectors_) ** 2 - x**2 @ model.vectors_**2).sum(1) / 2
    np.testing.assert_allclose(
        model.predict(x), model.intercept_ + x @ model.coef_ + pairs, atol=0.1
    )


@pytest.mark.parametrize("rows", [4000, 140_000])
def test_weights_count_as_repeats(rows):
    """One row with two labels, weighted three to one, and a third that must not count."""
    x, y = np.ones((rows, 1)), np.resize([1, 0, 0, 0], rows)
    weights = np.resize([0.3, 0.1, 0, 0], rows)
    classifier = fr.FactorizationMachine().fit(x, y, weights)
    assert classifier.predict_proba(x[:1])[0, 1] == pytest.approx(0.75, abs=0.03)
    regressor = fr.FactorizationMachineRegressor().fit(x, 100 * y, weights)
    assert regressor.predict(x[:1])[0] == pytest.approx(75, abs=3)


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
        model.fit(x, np.arange(100) % 3)
    with pytest.raises(ValueError, match="epochs"):
        fr.FactorizationMachine(epochs=-1).fit(x, y)
    with pytest.raises(ValueError, match="negative"):
        model.fit(x, y, np.full(100, -1))
    with pytest.raises(ValueError, match="100 rows"):
        model.fit(x, y[:5])
    with pytest.raises(ValueError, match="expecting 40"):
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
