"""Each item's 100 nearest by cosine, from a customers × items matrix to a sparse matrix."""

import numpy as np
import pytest
from scipy import sparse
from shapes import purchases

from fastrec.implicit.nearest_neighbours import CosineRecommender

KEEP = 100


@pytest.mark.race(
    peers=["similaripy", "sparse_dot_topn", "implicit"], quick=["S", "P", "W"], large=["L"]
)
@pytest.mark.filterwarnings("ignore")
def test_top_k(race, case):
    matrix = purchases(case)

    def like_implicit(model_class, threads):
        def fit():
            model = model_class(KEEP, threads)
            model.fit(matrix, show_progress=False)
            return model.similarity

        return fit

    def implicit(threads):
        from implicit import nearest_neighbours

        return like_implicit(nearest_neighbours.CosineRecommender, threads)

    def similaripy(threads):
        from similaripy import cosine

        return lambda: cosine(matrix.T, k=KEEP, verbose=False, num_threads=threads)

    def sparse_dot_topn(threads):
        from sparse_dot_topn import sp_matmul_topn

        def fit():
            norms = np.sqrt(
                np.bincount(matrix.indices, matrix.data**2, matrix.shape[1]), dtype="f4"
            )
            unit = matrix.copy()
            unit.data /= norms[matrix.indices]
            return sp_matmul_topn(unit.T.tocsr(), unit, KEEP, n_threads=threads)

        return fit

    def agree(ours, theirs):  # ties at the cut may go either way, but give the same scores
        sums = [np.asarray(sparse.csr_matrix(each).sum(axis=1), float) for each in (ours, theirs)]
        np.testing.assert_allclose(*sums, rtol=1e-3)

    entrants = {"implicit": implicit, "similaripy": similaripy, "sparse_dot_topn": sparse_dot_topn}
    entrants["fastrec"] = lambda threads: like_implicit(CosineRecommender, threads)
    moved = 8 * int((np.diff(matrix.indptr).astype(float) ** 2).sum())
    race("Top-k similarity", case, 2 if case == "S" else 4, entrants, agree, moved=moved)
