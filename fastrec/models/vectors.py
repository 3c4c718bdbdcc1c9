"""Scoring by item vectors, for the models that have them."""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.ranking import as_array
from fastrec.models.related import Related


def by_cosine(vectors: np.ndarray) -> Related:
    """The cosine between each item's vector and the subject's."""
    vectors = np.ascontiguousarray(vectors)

    def scores(item: int) -> np.ndarray:
        own = vectors[item : item + 1]
        return as_array(native.Dots(own / (np.linalg.norm(own) or 1), vectors, True))[0]

    return scores
