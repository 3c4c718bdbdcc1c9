"""Scoring by item vectors, for the models that have them."""

from functools import cache

import numpy as np

from fastrec._kernels import native
from fastrec.engine.ranking import as_array
from fastrec.engine.sparse import inverse_power
from fastrec.models.base import Scorer
from fastrec.models.queries import Queries


def cosine_scorer(vectors: np.ndarray) -> Scorer:
    """The cosine between each item's vector and that of the cart's one item."""

    @cache
    def unit_vectors() -> np.ndarray:
        scale = inverse_power(np.linalg.norm(vectors, axis=1))
        return np.ascontiguousarray(vectors * scale[:, None], np.float32)

    def scores(queries: Queries) -> native.Scores:
        units = unit_vectors()
        return native.Dots(as_array(native.Sums(queries.carts(), native.Table(units))), units)

    return scores
