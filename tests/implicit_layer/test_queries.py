"""Lists, filters, awkward matrices and bad arguments, for every model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastrec import implicit

LOWEST = np.finfo(np.float32).min


def test_a_large_n_brings_back_nothing_unwanted(model, likes):
    users = np.arange(120)
    batch, batch_scores = model.recommend(users, likes, 100, filter_items=[0, 5])
    assert batch.shape == (120, 100)
    for user in users:
        ids, scores = model.recommend(user, likes[user], 10**12, filter_items=[0, 5])
        assert len(set(ids)) == len(ids)
        assert not set(ids) & {-1, 0, 5, *likes[user].indices}
        assert batch[user].tolist() == [*ids, *[-1] * (100 - len(ids))]
        assert batch_scores[user].tolist() == [*scores, *[LOWEST] * (100 - len(ids))]
    similar, _ = model.similar_items(3, 1000, filter_items=[0, 5])
    assert len(set(similar) - {-1, 0, 5}) == len(similar) > 0


@pytest.mark.parametrize("n", [0, 1, 3])
def test_never_more_than_n(model, likes, n):
    for options in ({}, {"filter_items": [1, 2, 3]}, {"items": range(20)}):
        assert model.recommend(3, likes[3], n, **options)[0].shape == (n,)
        assert model.recommend([3, 4], likes[3:5], n, **options)[0].shape == (2, n)
        assert model.similar_items(3, n, **options)[0].shape == (n,)


def test_chosen_items_all_come_back_with_the_liked_last(model, likes):
    chosen = [*range(40, 0, -1), 9]
    batch, _ = model.recommend(np.arange(120), likes, 40, items=chosen)
    for user in range(120):
        ids, scores = model.recommend(user, likes[user], 50, items=chosen)
        liked = set(likes[user].indices) & set(chosen)
        assert sorted(ids) == list(range(1, 41))
        assert set(ids[40 - len(liked) :]) == liked
        assert (scores[1:] <= scores[:-1]).all()
        assert_array_equal(ids, batch[user])


def test_nothing_to_ask_or_to_offer(model, likes):
    assert model.recommend([], likes[:0])[0].shape == (0, 10)
    assert model.recommend([], likes[:0], items=[1])[0].size == 0
    assert model.recommend(3, likes[3], items=[])[0].shape == (0,)
    assert model.recommend(3, likes[3], filter_items=range(70))[0].shape == (0,)
    assert model.similar_items([])[0].shape == (0, 10)


def wide_indices(matrix):
    matrix = matrix.copy()
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def unsorted_duplicates(matrix):
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    order = np.lexsort((-np.tile(matrix.indices, 2), np.tile(rows, 2)))
    arrays = np.tile(matrix.data / 2, 2)[order], np.tile(matrix.indices, 2)[order]
    return sparse.csr_matrix((*arrays, 2 * matrix.indptr), matrix.shape)


def read_only(matrix):
    matrix = matrix.astype(np.float32)
    for array in (matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    return matrix


@pytest.mark.parametrize(
    "form",
    [sparse.csr_array, wide_indices, lambda m: m.astype(np.uint8), unsorted_duplicates, read_only],
)
def test_any_form_gives_the_canonical_result(make, likes, form):
    def results(matrix):
        model = make()
        model.fit(matrix)
        train, test = implicit.evaluation.leave_k_out_split(matrix, random_state=0)
        return [
            *model.recommend(np.arange(120), matrix, recalculate_user=True),
            *model.recommend(3, matrix[3]),
            implicit.evaluation.ndcg_at_k(model, train, matrix),
            implicit.evaluation.train_test_split(matrix, random_state=0)[0].toarray(),
            implicit.nearest_neighbours.bm25_weight(matrix).toarray(),
            test.toarray(),
        ]

    likes = likes.ceil()
    given = form(likes)
    before = [array.copy() for array in (given.data, given.indices, given.indptr)]
    for got, expected in zip(results(given), results(likes), strict=True):
        assert_array_equal(got, expected)
    for after, copy in zip((given.data, given.indices, given.indptr), before, strict=True):
        assert_array_equal(after, copy, strict=True)


def test_other_formats_are_fitted_with_a_warning(make, model, likes):
    other = make()
    with pytest.warns(implicit.utils.ParameterWarning):
        other.fit(likes.tocoo())
    assert_array_equal(other.similar_items(3), model.similar_items(3))


def test_ids_in_any_form(model, likes):
    expected, _ = model.recommend([3, 4], likes[3:5])
    for ids in (range(3, 5), memoryview(np.array([3, 4], np.int32)), np.array([3, 4], np.uint8)):
        assert_array_equal(model.recommend(ids, likes[3:5])[0], expected)
    for one in (np.int16(3), np.uint64(3), np.array(3)):
        assert_array_equal(model.recommend(one, likes[3])[0], expected[0])


def test_bad_arguments(model, likes):
    with pytest.raises(ValueError, match="120 rows for 1 ids"):
        model.recommend(3, likes)
    with pytest.raises(ValueError, match="1 rows for 2 ids"):
        model.recommend([3, 4], likes[3])
    with pytest.raises(ValueError, match="CSR"):
        model.recommend(3, likes[3].tocsc())
    with pytest.raises(ValueError, match="not both"):
        model.recommend(3, likes[3], items=[1], filter_items=[2])
    with pytest.raises(ValueError, match="N must"):
        model.recommend(3, likes[3], -1)
    for items in ([70], [-1], [1.5], [2**32]):
        with pytest.raises(IndexError, match="items"):
            model.recommend(3, likes[3], items=items)
    with pytest.raises(IndexError, match="column 79"):
        model.recommend(3, sparse.csr_matrix(np.ones((1, 80))))
    broken = likes[3]
    broken.indices[0] = 10**6
    with pytest.raises(ValueError, match="column 1000000"):
        model.recommend(3, broken)


def test_unfitted_models_and_bad_matrices_say_so(make, likes):
    with pytest.raises(ValueError, match="call fit"):
        make().recommend(3, likes[3])
    with pytest.raises(ValueError, match="NaN"):
        make().fit(likes * np.nan)


@pytest.mark.parametrize("shape", [(0, 0), (0, 4), (4, 0), (4, 4)])
def test_matrices_without_entries(make, shape):
    model, empty = make(), sparse.csr_matrix(shape)
    model.fit(empty)
    ids, scores = model.recommend(np.arange(shape[0]), empty)
    assert ids.shape == (shape[0], 10)
    assert np.isfinite(scores).all()


def test_threads_do_not_change_the_model(make):
    likes = sparse.csr_matrix(sparse.random(3000, 500, 0.1, random_state=np.random.default_rng(0)))
    results = []
    for threads in (1, 3):
        model = make()
        model.num_threads, model.iterations = threads, 2
        model.fit(likes)
        results.append(model.recommend(np.arange(3000), likes))
    assert_array_equal(*results)


@pytest.mark.parametrize("users", [3, np.arange(120)])
def test_an_edited_similarity_is_served_at_once(likes, users):
    model = implicit.nearest_neighbours.CosineRecommender()
    model.fit(likes)
    similarity = model.similarity
    _, before = model.recommend(users, likes[users])
    similarity.data *= 2
    assert_allclose(model.recommend(users, likes[users])[1].clip(0), 2 * before.clip(0))
    model.similarity = sparse.eye(70, k=1).tocsc()
    assert model.similar_items(3)[0].tolist() == [4]
    model.similarity = similarity
    similarity.indices[:] = 10**6
    with pytest.raises(ValueError, match="column"):
        model.recommend(users, likes[users])


def test_what_is_not_covered_says_so():
    for use in [
        implicit.gpu.bpr.BayesianPersonalizedRanking,
        implicit.gpu.matrix_factorization_base.MatrixFactorizationBase,
        implicit.nearest_neighbours.NearestNeighboursScorer,
        lambda: implicit.ann.faiss.FaissModel(None, use_gpu=True),
        implicit.gpu.als.AlternatingLeastSquares,
        implicit.als.AlternatingLeastSquares().to_gpu,
        lambda: implicit.als.AlternatingLeastSquares(use_gpu=True),
    ]:
        with pytest.raises(NotImplementedError, match="not covered"):
            use()
    assert implicit.gpu.HAS_CUDA is False
