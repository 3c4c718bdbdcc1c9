"""The Annoy, Faiss and NMSLib names, which answer by exact search."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from fastrec import implicit
from fastrec.implicit import ann, approximate_als

# Each factory, its wrapper, and settings with which the real index would miss most items.
KINDS = {
    "annoy": (
        approximate_als.AnnoyAlternatingLeastSquares,
        ann.annoy.AnnoyModel,
        {"n_trees": 1, "search_k": 2},
    ),
    "faiss": (
        approximate_als.FaissAlternatingLeastSquares,
        ann.faiss.FaissModel,
        {"nlist": 50, "nprobe": 1},
    ),
    "nmslib": (
        approximate_als.NMSLibAlternatingLeastSquares,
        ann.nmslib.NMSLibModel,
        {"method": "sw-graph", "index_params": {"NN": 2}, "query_params": {"efSearch": 1}},
    ),
}
pytestmark = pytest.mark.parametrize("kind", KINDS)


def fitted(kind, likes, **options):
    factory, _, settings = KINDS[kind]
    model = factory(8, 0.5, iterations=3, random_state=0, **settings, **options)
    model.fit(likes)
    return model


def test_answers_are_exact(kind, likes):
    wrapper = fitted(kind, likes)
    users, items = wrapper.model.user_factors, wrapper.model.item_factors
    scores = np.where(likes.toarray() > 0, -np.inf, users @ items.T)
    ids, got = wrapper.recommend(np.arange(120), likes, N=5)
    assert_allclose(got, -np.sort(-scores)[:, :5], atol=1e-5)
    assert_allclose(got, np.take_along_axis(scores, ids, 1), atol=1e-5)
    cosines = items @ items[3] / np.linalg.norm(items, axis=1).clip(1e-10)
    assert_array_equal(wrapper.similar_items(3, N=5)[0], np.argsort(-cosines)[:5])


def test_every_argument_reaches_a_model_that_was_fitted_before(kind, likes):
    model = implicit.als.AlternatingLeastSquares(8, random_state=0)
    model.fit(likes)

    def answers(asked):
        return [
            asked.recommend(3, likes[4], 4, False, [1, 2], True),
            asked.recommend([3, 4], likes[3:5], items=[5, 6, 7]),
            asked.similar_items(3, 4, True, likes.T.tocsr()[5], [5]),
            asked.similar_items([3, 4], items=[5, 6]),
            asked.similar_users(3, 4, [3]),
            asked.similar_users(3, users=[5, 6]),
            implicit.evaluation.ranking_metrics_at_k(asked, likes * 0, likes),
        ]

    assert_equal(answers(KINDS[kind][1](model)), answers(model))


def test_attributes(kind, likes):
    _, wrapper, settings = KINDS[kind]
    model = fitted(kind, likes, approximate_similar_items=False)
    assert type(model) is wrapper
    assert {name: getattr(model, name) for name in settings} == settings
    assert model.max_norm == pytest.approx(np.linalg.norm(model.model.item_factors, axis=1).max())
    assert model.similar_items_index is None
    model.recommend_index.nprobe = 5
    with pytest.raises(AttributeError, match="builds no index"):
        model.recommend_index.save("index")


@pytest.mark.filterwarnings("ignore:OpenBLAS is configured")
def test_defaults_are_those_of_implicit(kind, real):
    """This needs the real index package, without which `implicit` makes no such model."""
    pytest.importorskip(kind)
    factory = KINDS[kind][0]
    ours, theirs = factory(), vars(getattr(real.approximate_als, factory.__name__)())
    del theirs["model"]
    assert {name: getattr(ours, name) for name in theirs} == theirs


def test_the_callback_is_called(kind, likes):
    seen = []
    KINDS[kind][0](4, iterations=2).fit(likes, False, lambda number, *_: seen.append(number))
    assert seen == [0, 1]


def test_a_pickle_works_but_files_and_the_gpu_are_refused(kind, likes, tmp_path):
    model = fitted(kind, likes)
    assert_equal(pickle.loads(pickle.dumps(model)).similar_items(3), model.similar_items(3))
    for use in (model.save, model.load):
        with pytest.raises(NotImplementedError, match=r"save its \.model"):
            use(tmp_path / "model")
    with pytest.raises(NotImplementedError, match="GPU is not covered"):
        KINDS[kind][0](use_gpu=True)


def test_the_index_package_is_not_needed(kind):
    program = f"""
import sys
sys.modules["{kind}"] = None
from scipy.sparse import eye
from fastrec.implicit.approximate_als import {KINDS[kind][0].__name__} as make
model = make(2)
model.fit(eye(3, format="csr"))
assert len(model.similar_items(0)[0]) == 3
"""
    subprocess.run([sys.executable, "-c", program], check=True)
