"""Each item's 100 nearest by cosine, from a customers × items matrix to a sparse matrix."""

import numpy as np
import pytest
from judges import agreeing
from scipy import sparse
from shapes import purchases
from timing import THREADS

from fastrec.implicit import nearest_neighbours

KEEP = 100


def same_sums(ours, theirs):
    """Ties at the cut may go either way, but give the same scores."""
    sums = [np.asarray(sparse.csr_matrix(each).sum(axis=1), float) for each in (ours, theirs)]
    np.testing.assert_allclose(*sums, rtol=1e-3)


@pytest.mark.cases(quick=["S", "P", "W"], large=["L"])
def test_similarity(race, case):
    matrix = purchases(case)

    def like_implicit(module):
        model = module.CosineRecommender(KEEP, THREADS)

        def fit():
            model.fit(matrix, show_progress=False)
            return model.similarity

        return fit

    def implicit():
        from implicit import nearest_neighbours

        return like_implicit(nearest_neighbours)

    def similaripy():
        from similaripy import cosine

        return lambda: cosine(matrix.T, k=KEEP, verbose=False, num_threads=THREADS)

    def sparse_dot_topn():
        from sparse_dot_topn import sp_matmul_topn

        def fit():
            squares = np.bincount(matrix.indices, matrix.data**2, matrix.shape[1])
            unit = matrix.copy()
            unit.data /= np.sqrt(squares, dtype="f4")[matrix.indices]
            return sp_matmul_topn(unit.T.tocsr(), unit, KEEP, n_threads=THREADS)

        return fit

    entrants = {"fastrec": lambda: like_implicit(nearest_neighbours), "similaripy": similaripy}
    if case != "W":  # there they are slow, and far behind
        entrants |= {"implicit": implicit, "sparse_dot_topn": sparse_dot_topn}
    race("Cosine top-100", case, entrants, agreeing(same_sums))
