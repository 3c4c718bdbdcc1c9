"""Scoring by item vectors, for the models that have them."""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.ranking import as_array
from fastrec.models.related import Evidence, Related


def by_cosine(vectors: np.ndarray, evidence: Evidence) -> Related:
    """The cosine between each item's vector and the subject's.

    The vector of an item that was only ever bought alone is noise, so its cosines are 0.
    """
    vectors = np.ascontiguousarray(vectors)

    def scores(item: int) -> np.ndarray:
        own = vectors[item : item + 1] * evidence.has_company[item]
        cosines = as_array(
            native.UnpackedProducts(own / (np.linalg.norm(own) or 1), vectors, True)
        )[0]
        return cosines * evidence.has_company

    return scores
