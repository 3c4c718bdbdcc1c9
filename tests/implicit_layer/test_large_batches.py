import numpy as np
import pytest
from scipy import sparse

from fastrec.implicit.als import AlternatingLeastSquares


@pytest.mark.parametrize("kind", ["whole", "real"])
@pytest.mark.parametrize("options", [{}, {"filter_items": np.arange(0, 5000, 3)}])
def test_a_large_batch_gives_the_lists_of_smaller_ones(kind, options):
    """Whole numbers tie often, between items of different lengths too."""
    rng, model = np.random.default_rng(0), AlternatingLeastSquares(4)
    users, items = (rng.normal(size=(n, 4)) * rng.lognormal(size=(n, 1)) for n in (700, 5000))
    users[::50] = 0
    model.user_factors, model.item_factors = (
        (each.round() if kind == "whole" else each).astype(np.float32) for each in (users, items)
    )
    liked = sparse.csr_matrix(rng.random((600, 5000), np.float32) < 0.05)
    liked = sparse.vstack([liked[:-1], sparse.csr_matrix(np.arange(5000) > 4)], "csr")
    ids = rng.permutation(700)[:600]
    got = model.recommend(ids, liked, **options)
    halves = [
        model.recommend(ids[at : at + 300], liked[at : at + 300], **options) for at in (0, 300)
    ]
    for whole, parts in zip(got, zip(*halves, strict=True), strict=True):
        assert np.array_equal(whole, np.concatenate(parts))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("users", [1, 5])
@pytest.mark.parametrize("n", [10, 150_001])
def test_threads_that_share_out_the_items_find_the_same_list(dtype, users, n):
    rng, model = np.random.default_rng(0), AlternatingLeastSquares(16)
    x, y = rng.integers(-2, 3, (users, 16)), rng.integers(-2, 3, (150_001, 16))
    model.user_factors, model.item_factors = x.astype(dtype), y.astype(dtype)
    liked = rng.random((users, len(y))) < 0.3
    ids, _ = model.recommend(np.arange(users), sparse.csr_matrix(liked), n)
    order = np.argsort(np.where(liked, np.inf, -x @ y.T), kind="stable")
    expected = np.where(np.take_along_axis(liked, order, 1), -1, order)
    assert np.array_equal(ids, expected[:, :n])
