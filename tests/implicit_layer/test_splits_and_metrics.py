import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastrec.implicit import evaluation
from fastrec.implicit.cpu.als import AlternatingLeastSquares


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
def test_leave_k_out_with_short_rows_between_long_ones(k, seed):
    lengths = np.array([9, 1, 8, 0, 2, 9, 4, 5, 3, 7])
    dense = (np.arange(9) < lengths[:, None]) * np.arange(1, 10)
    train, test = evaluation.leave_k_out_split(sparse.csr_matrix(dense), k, random_state=seed(0))
    assert_array_equal((train + test).toarray(), dense, strict=True)
    assert_array_equal(test.getnnz(axis=1), k * (lengths > k + 1))
    _, again = evaluation.leave_k_out_split(sparse.csr_matrix(dense), k, random_state=seed(0))
    assert_array_equal(again.toarray(), test.toarray())


def test_leave_k_out_is_uniform_and_spares_some_users():
    _, test = evaluation.leave_k_out_split(sparse.csr_matrix(np.ones((8000, 6))), 3, 0.25, 0)
    assert np.count_nonzero(test.getnnz(axis=1)) == 6000
    assert_allclose(test.getnnz(axis=0), 3000, rtol=0.05)


@pytest.mark.parametrize("k", [70, 71, 10**12])
def test_a_k_past_the_catalogue_keeps_metrics_within_one(model, likes, k):
    train, test = evaluation.train_test_split(likes, random_state=0)
    everything = sparse.csr_matrix(np.ones(likes.shape))
    for pair in [(train, test), (train, likes), (sparse.csr_matrix(likes.shape), everything)]:
        metrics = evaluation.ranking_metrics_at_k(model, *pair, k)
        assert all(0 <= value <= 1 for value in metrics.values())
        assert metrics == evaluation.ranking_metrics_at_k(model, *pair, 70)


def test_the_size_of_a_batch_changes_no_metric(likes, monkeypatch):
    train, test = evaluation.train_test_split(likes, random_state=0)
    model = AlternatingLeastSquares(8, random_state=0)
    model.fit(train)
    results = []
    for places in (10**6, 170):
        monkeypatch.setattr(evaluation, "_PLACES_A_BATCH", places)
        results.append(evaluation.ranking_metrics_at_k(model, train, test))
    assert results[0]["ndcg"] > 0
    assert results[1] == pytest.approx(results[0])


def test_a_subclass_is_measured_by_its_own_lists():
    class Repeating(AlternatingLeastSquares):
        def recommend(self, userid, user_items, N):
            return np.full((len(userid), N), 2), None

    test = sparse.csr_matrix([[0, 1, 1, 0, 0]])
    assert evaluation.precision_at_k(Repeating(), sparse.csr_matrix((1, 5)), test, 3) == 0.5


def test_an_empty_test_matrix_is_refused(model, likes):
    with pytest.raises(ValueError, match="no entries"):
        evaluation.precision_at_k(model, likes, sparse.csr_matrix(likes.shape))
