import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastrec.implicit.als import AlternatingLeastSquares
from fastrec.implicit.nearest_neighbours import BM25Recommender


def saved(model):
    file = io.BytesIO()
    model.save(file)
    return file.getvalue()


def reloaded(model):
    return type(model).load(io.BytesIO(saved(model)))


def test_files_and_pickles_keep_the_answers(model, likes, tmp_path):
    expected = model.recommend(np.arange(120), likes, recalculate_user=True)
    model.save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz"]
    for copy in (type(model).load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.recommend(np.arange(120), likes, recalculate_user=True), expected)


def test_unfitted_models(make):
    assert reloaded(make()).__getstate__() == make().__getstate__()


def test_bm25_keeps_its_settings():
    model = reloaded(BM25Recommender(7, 3.5, 0.25))
    assert (model.K, model.K1, model.B) == (7, 3.5, 0.25)


@pytest.mark.parametrize(
    "seed",
    [
        int,
        np.int64,
        lambda n: 2**100 + n,
        np.random.RandomState,
        np.random.default_rng,
        np.random.SeedSequence,
        lambda n: np.random.Generator(np.random.Philox(n)),
    ],
)
def test_seeds_work_and_survive_saving(likes, seed):
    first, other = (AlternatingLeastSquares(4, random_state=seed(n)) for n in (1, 2))
    copies = [reloaded(first), pickle.loads(pickle.dumps(first))]
    for model in (first, other, *copies):
        model.fit(likes)
    for copy in copies:
        assert_array_equal(copy.item_factors, first.item_factors)
    assert not np.allclose(other.item_factors, first.item_factors)


def test_damaged_files_are_refused(model):
    whole = saved(model)
    middle = len(whole) // 2
    for damaged in (b"", b"text", whole[:middle], whole[:middle] + b"??" + whole[middle + 2 :]):
        with pytest.raises(ValueError, match="damaged"):
            type(model).load(io.BytesIO(damaged))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("indices", lambda a: a + 60),
        ("indices", lambda a: a.astype(float)),
        ("indptr", lambda a: a[::-1]),
        ("indptr", lambda a: a[:5]),
        ("data", lambda a: a[:5]),
        ("data", lambda a: a * np.nan),
        ("shape", lambda a: a + [0, 1]),  # noqa: RUF005
        ("shape", lambda a: a[0]),
    ],
)
def test_inconsistent_similarities_are_refused(likes, tmp_path, name, change):
    model = BM25Recommender()
    model.fit(likes)
    fields = dict(np.load(io.BytesIO(saved(model))))
    np.savez(tmp_path / "model", **fields | {name: change(fields[name])})
    with pytest.raises(ValueError, match=r"matrix|similarity"):
        BM25Recommender.load(tmp_path / "model")


def test_another_models_file_is_refused():
    models = AlternatingLeastSquares(), BM25Recommender()
    for writer, reader in (models, models[::-1]):
        with pytest.raises(ValueError, match="class that saved it"):
            reader.load(io.BytesIO(saved(writer)))


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        (AlternatingLeastSquares, {"user_factors": np.ones((120, 3))}),
        (AlternatingLeastSquares, {"item_factors": np.ones(60)}),
        (AlternatingLeastSquares, {"regularization": np.nan}),
        (AlternatingLeastSquares, {"alpha": "high"}),
        (AlternatingLeastSquares, {"num_threads": -2}),
        (AlternatingLeastSquares, {"iterations": [1, 2]}),
        (AlternatingLeastSquares, {"dtype": "colour"}),
        (AlternatingLeastSquares, {"dtype": "int32"}),
        (AlternatingLeastSquares, {"random_state": "seed"}),
        (AlternatingLeastSquares, {"recommend": 1}),
        (AlternatingLeastSquares, {"_fixed_sides": 1}),
        (BM25Recommender, {"K": -1}),
        (BM25Recommender, {"K1": np.inf}),
    ],
)
def test_a_file_that_would_fail_later_is_refused_on_loading(likes, tmp_path, kind, change):
    model = kind(4)
    model.fit(likes)
    np.savez(tmp_path / "model", **dict(np.load(io.BytesIO(saved(model)))) | change)
    with pytest.raises(ValueError, match="cannot load this file"):
        type(model).load(tmp_path / "model")
