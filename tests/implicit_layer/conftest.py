import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

from fastrec import implicit

MODELS = {
    "als": lambda: implicit.als.AlternatingLeastSquares(8, 0.5, random_state=0),
    "als64": lambda: implicit.als.AlternatingLeastSquares(8, 0.5, dtype=float, random_state=0),
    "dot": implicit.nearest_neighbours.ItemItemRecommender,
    "cosine": implicit.nearest_neighbours.CosineRecommender,
    "tfidf": implicit.nearest_neighbours.TFIDFRecommender,
    "bm25": implicit.nearest_neighbours.BM25Recommender,
}


@pytest.fixture
def likes():
    """120 users × 70 items, with values that make ties unlikely. User 7 and item 9 are empty."""
    generator = np.random.default_rng(0)
    values = generator.uniform(1, 5, (120, 70)) * (generator.random((120, 70)) < 0.15)
    values[7] = values[:, 9] = 0
    return sparse.csr_matrix(values)


@pytest.fixture(params=MODELS)
def make(request):
    return MODELS[request.param]


@pytest.fixture
def model(make, likes):
    model = make()
    model.fit(likes)
    return model


@pytest.fixture
def real():
    """The `implicit` package, with the serial BLAS that it asks for."""
    package = pytest.importorskip("implicit")
    pytest.importorskip("implicit.evaluation")
    with threadpool_limits(1, "blas"):
        yield package
