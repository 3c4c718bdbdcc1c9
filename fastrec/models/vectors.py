"""Scoring by item vectors, for the models that have them."""

import numpy as np

from fastrec._kernels import native
from fastrec.models.base import Scorer
from fastrec.models.queries import Queries


def cosine_scorer(vectors: np.ndarray) -> Scorer:
    """The cosine between each item's vector and that of the one item in the one cart."""
    vectors = np.ascontiguousarray(vectors)

    def scores(queries: Queries) -> native.Scores:
        own = vectors[queries.baskets.columns]
        return native.Dots(own / (np.linalg.norm(own) or 1), vectors, True)

    return scores
