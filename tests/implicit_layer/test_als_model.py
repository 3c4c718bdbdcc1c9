import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastrec.implicit.als import AlternatingLeastSquares
from fastrec.implicit.recommender_base import ModelFitError


def fitted(likes, callback=None, **settings):
    model = AlternatingLeastSquares(**{"factors": 8, "random_state": 0, **settings})
    model.fit(likes, callback=callback)
    return model


@pytest.mark.parametrize("dense", [np.eye(10), np.ones((10, 10)), np.zeros((10, 10))])
@pytest.mark.parametrize("regularization", [0, 0.01])
@pytest.mark.parametrize("use_cg", [True, False])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_more_factors_than_rank(dense, regularization, use_cg, dtype):
    likes = sparse.csr_matrix(dense)
    model = fitted(likes, factors=15, regularization=regularization, use_cg=use_cg, dtype=dtype)
    assert_allclose(model.user_factors @ model.item_factors.T, dense, atol=0.05)
    assert_allclose(model.recalculate_user(0, likes[0]) @ model.item_factors.T, dense[0], atol=0.05)
    assert model.explain(0, likes, 0)[0] == pytest.approx(dense[0, 0], abs=0.05)


def test_stored_users_agree_with_recalculated_ones_after_convergence():
    likes = sparse.csr_matrix(np.kron(np.ones((25, 25)), np.eye(2)) - np.eye(50))
    model, users = fitted(likes, factors=32, regularization=0), np.arange(50)
    _, stored = model.recommend(users, likes, 1)
    assert_allclose(model.recommend(users, likes, 1, recalculate_user=True)[1], stored, atol=2e-4)


def test_edited_factors_are_served_at_once(likes):
    def answers(model):
        return [
            *model.recommend(3, likes[3]),
            *model.recommend(np.arange(120), likes, recalculate_user=True),
            *model.similar_items(3),
            model.recalculate_item(3, likes.T.tocsr()[3]),
            model.explain(3, likes, 4)[0],
        ]

    model = fitted(likes)
    for edit in [
        lambda: model.item_factors[5].fill(2),
        lambda: model.user_factors[3].fill(-1),
        lambda: setattr(model, "item_factors", np.asfortranarray(model.item_factors[::-1])),
        lambda: setattr(model, "regularization", 5),
    ]:
        answers(model)
        edit()
        fresh = AlternatingLeastSquares(8, model.regularization)
        fresh.user_factors, fresh.item_factors = (
            model.user_factors.copy(),
            model.item_factors.copy(),
        )
        for got, expected in zip(answers(model), answers(fresh), strict=True):
            assert_allclose(got, expected, atol=1e-5)


def test_a_second_fit_goes_on_from_the_first(likes):
    model = fitted(likes, iterations=2, use_cg=False, dtype=np.float64)
    start = model.item_factors
    kept = start.copy()
    model.fit(likes)
    longer = fitted(likes, iterations=4, use_cg=False, dtype=np.float64)
    assert_allclose(model.item_factors, longer.item_factors, atol=1e-6)
    assert_array_equal(start, kept)
    with pytest.raises(ValueError, match="set user_factors to None"):
        model.fit(likes[:50])


def test_a_callback_sees_the_factors_and_may_change_them(likes):
    model, seen = AlternatingLeastSquares(8, iterations=3, random_state=0), []

    def switch_off_a_factor(iteration, seconds, loss):
        seen.append((iteration, loss, model.item_factors[:, 0].any()))
        model.item_factors[:, 0] = model.user_factors[:, 0] = 0

    model.fit(likes, callback=switch_off_a_factor)
    assert seen == [(0, None, True), (1, None, False), (2, None, False)]
    assert_array_equal(fitted(likes, lambda *_: None).item_factors, fitted(likes).item_factors)


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"factors": 0}, ValueError),
        ({"factors": 10**9}, ValueError),
        ({"regularization": -1}, ValueError),
        ({"regularization": np.nan}, ValueError),
        ({"iterations": 1.5}, ValueError),
        ({"dtype": np.float16}, TypeError),
        ({"num_threads": -1}, ValueError),
        ({"alpha": 1e38}, ModelFitError),
    ],
)
def test_bad_settings_are_named(likes, settings, error):
    with pytest.raises(error, match=next(iter(settings))):
        fitted(likes, **settings)


def test_bad_ids_and_factors(likes):
    model = fitted(likes)
    for user in (120, -121, 2**40, 1.5, "3"):
        with pytest.raises(IndexError, match="userid"):
            model.recommend(user, likes[3])
    with pytest.raises(ValueError, match="120 rows for 1 ids"):
        model.recalculate_user(3, likes)
    with pytest.raises(IndexError, match="below"):
        model.partial_fit_users([2**40], likes[3])
    model.user_factors = model.user_factors[:, :5]
    with pytest.raises(ValueError, match="5 and 8"):
        model.recommend(3, likes[3])


def test_threaded_blas_changes_nothing_and_prints_nothing():
    program = """
import sys, numpy as np, scipy.sparse as sp, threadpoolctl
from fastrec import implicit
before = threadpoolctl.threadpool_info()
model = implicit.als.AlternatingLeastSquares(64, iterations=2, random_state=0)
model.fit(sp.csr_matrix(np.random.default_rng(0).random((900, 700)) < 0.05))
assert threadpoolctl.threadpool_info() == before
assert not {"implicit", "rich", "numba", "pandas"} & sys.modules.keys()
print(hash(tuple(model.item_factors.flat)))
"""
    command = [sys.executable, "-W", "error", "-c", program]
    serial, threaded = (
        subprocess.run(command, env=os.environ | {"OPENBLAS_NUM_THREADS": n}, capture_output=True)
        for n in "14"
    )
    assert (threaded.returncode, threaded.stderr, threaded.stdout) == (0, b"", serial.stdout)


def test_a_terminal_gets_a_bar(likes, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    AlternatingLeastSquares(4).fit(likes, show_progress=False)
    assert capsys.readouterr() == ("", "")
    AlternatingLeastSquares(4).fit(likes)
    assert "100%" in capsys.readouterr().err
