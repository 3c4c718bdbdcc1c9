"""A spoilt file of the drop-in layer is refused on loading, or gives a model that answers."""

import io
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from fuzzing import fuzzer, may_refuse
from mutations import choose, spoilt_npz
from scipy import sparse

from fastrec import implicit

LIKES = sparse.csr_matrix(np.random.default_rng(0).random((12, 9)) < 0.4, dtype=np.float32)
MODELS = [
    implicit.als.AlternatingLeastSquares(4, random_state=0),
    implicit.als.AlternatingLeastSquares(4, dtype=float, random_state=np.random.default_rng(0)),
    implicit.nearest_neighbours.CosineRecommender(),
    implicit.nearest_neighbours.BM25Recommender(),
]


@cache
def saved(model):
    model.fit(LIKES, show_progress=False)
    model.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # a finite factor may overflow in a sum
@fuzzer
def test_spoilt_files(data):
    sound, model = choose(data.draw, MODELS), None
    file = io.BytesIO(data.draw(spoilt_npz(saved(sound))))
    with may_refuse(naming="file"):
        model = type(sound).load(file)
    if model is None:
        return
    for ask in (
        lambda: model.recommend(0, LIKES[0]),
        lambda: model.recommend([0, 1], LIKES[:2], recalculate_user=True),
        lambda: model.similar_items(0),
    ):
        # A file may rightly hold fewer users or items, for which `implicit` raises IndexError.
        with may_refuse(), suppress(IndexError):
            ids, scores = ask()
            assert ids.shape == scores.shape
