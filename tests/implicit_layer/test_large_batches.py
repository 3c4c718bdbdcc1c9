import numpy as np
import pytest
from scipy import sparse

from fastrec.implicit.als import AlternatingLeastSquares


@pytest.mark.parametrize("kind", ["whole", "real"])
@pytest.mark.parametrize("options", [{}, {"filter_items": np.arange(0, 5000, 3)}])
def test_sorting_items_by_length_changes_no_list(kind, options):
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
