"""A whole number given as a float does what the int does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

from fastrec.implicit import als, evaluation, nearest_neighbours


@pytest.fixture(params=[float, np.float32, np.float64])
def as_float(request):
    return request.param


def test_in_queries(model, likes, as_float):
    def answers(number):
        ids = [number(each) for each in (1, 2, 30)]
        return [
            model.recommend(3, likes[3], N=number(5)),
            model.recommend([3, 4], likes[3:5], N=number(100)),
            model.recommend(number(3), likes[3], filter_items=ids),
            model.recommend(3, likes[3], N=number(2), items=np.array(ids)),
            model.similar_items(number(3), N=number(5), filter_items=ids),
            model.similar_items(ids, N=number(5)),
            evaluation.ranking_metrics_at_k(model, likes * 0, likes, K=number(5)),
        ]

    assert_equal(answers(as_float), answers(int))


def test_in_settings(likes, as_float, tmp_path):
    def results(number):
        factors = als.AlternatingLeastSquares(
            number(4), iterations=number(2), num_threads=number(2), random_state=0
        )
        neighbours = nearest_neighbours.CosineRecommender(K=number(5), num_threads=number(2))
        for model in (factors, neighbours):
            model.fit(likes)
            model.save(tmp_path / "model")
            yield type(model).load(tmp_path / "model").similar_items(3)
        yield factors.explain(3, likes, 4, N=number(2))[1]
        yield nearest_neighbours.all_pairs_knn(likes, number(5)).toarray()
        yield evaluation.leave_k_out_split(likes, number(2), random_state=0)[1].toarray()

    for got, expected in zip(results(as_float), results(int), strict=True):
        assert_array_equal(got, expected)


@pytest.mark.parametrize("number", [2.5, np.nan, np.inf, 1e300])
def test_other_floats_are_refused(model, likes, number):
    with pytest.raises(ValueError, match="N must be a whole number"):
        model.recommend(3, likes[3], N=number)
    with pytest.raises(IndexError, match="items"):
        model.recommend(3, likes[3], items=[number])


def test_a_float_count_beyond_the_items_pads_a_batch():
    model = als.AlternatingLeastSquares()
    model.user_factors = model.item_factors = np.eye(3)
    for similar in (model.similar_items, model.similar_users):
        assert similar([0, 1], N=9.0)[0].shape == (2, 9)
