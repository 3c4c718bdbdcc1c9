"""The walk matrix of the most popular products, from the purchases on."""

import numpy as np
import pytest
import scipy.linalg
from scipy import sparse
from shapes import purchases

from fastrec.engine.sparse import as_csr
from fastrec.engine.walk import walk_matrix

ALPHA, DAMPING = 0.7, 0.1


def race_walk(race, items, work, target):
    matrix = purchases("P")
    matrix = matrix[:, np.sort(np.argsort(-matrix.getnnz(0))[:items])]
    matrix = matrix[matrix.getnnz(1) > 0].sorted_indices()

    def system():
        """D − dG and D. SciPy is given these for nothing; fastrec's time includes making them."""
        weights = sparse.diags(np.asarray(matrix.sum(1)).ravel() ** -ALPHA)
        together = (matrix.T @ weights @ matrix).toarray().astype(np.float32)
        degree = together.sum(1)
        return np.diag(degree) - np.float32(DAMPING) * together, degree

    def general(threads):
        symmetric, degree = system()
        step = symmetric / degree[:, None]
        return lambda: (1 - DAMPING) * scipy.linalg.inv(step, check_finite=False)

    def cholesky(threads):
        symmetric, degree = system()

        def invert():
            factor, _ = scipy.linalg.lapack.spotrf(symmetric.T)
            upper, _ = scipy.linalg.lapack.spotri(factor, overwrite_c=True)
            upper += np.triu(upper, 1).T
            upper *= (1 - DAMPING) * degree
            return upper

        return invert

    def ours(threads):
        return lambda: walk_matrix(as_csr(matrix), ALPHA, DAMPING, threads=threads)

    def agree(ours, theirs):
        assert np.abs(ours - theirs).max() < 1e-4

    entrants = {"fastrec": ours, "scipy.linalg.inv": general, "scipy spotrf and spotri": cholesky}
    race(work, f"{items:,} items", target, entrants, agree, flops=items**3)


@pytest.mark.race(peers=["scipy.linalg.inv"], quick=[6000], large=[11_000])
def test_against_the_general_inverse(race, case):
    race_walk(race, case, "Walk matrix", 2.5)


@pytest.mark.race(peers=["scipy spotrf and spotri"], quick=[6000], large=[11_000], threaded=False)
def test_against_cholesky(race, case):
    race_walk(race, case, "Walk matrix, by Cholesky", 1)
