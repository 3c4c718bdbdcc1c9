"""The walk matrix of the most popular products, from the purchases on."""

import numpy as np
import pytest
import scipy.linalg
from judges import agreeing
from scipy import sparse
from shapes import purchases

from fastrec.engine.sparse import as_csr
from fastrec.engine.walk import walk_matrix

ALPHA, DAMPING = 0.7, 0.1


@pytest.mark.cases(quick=[6000], large=[11_000])
def test_walk(race, case):
    matrix = purchases("P")
    matrix = matrix[:, np.sort(np.argsort(-matrix.getnnz(0))[:case])]
    matrix = matrix[matrix.getnnz(1) > 0].sorted_indices()

    # SciPy is given D − dG and D for nothing; fastrec's time includes making them.
    weights = sparse.diags(np.asarray(matrix.sum(1)).ravel() ** -ALPHA)
    together = (matrix.T @ weights @ matrix).toarray().astype(np.float32)
    degree = together.sum(1)
    symmetric = np.diag(degree) - np.float32(DAMPING) * together

    def by_cholesky():
        factor, _ = scipy.linalg.lapack.spotrf(symmetric.T)
        upper, _ = scipy.linalg.lapack.spotri(factor, overwrite_c=True)
        upper += np.triu(upper, 1).T
        upper *= (1 - DAMPING) * degree
        return upper

    def ours():
        return walk_matrix(as_csr(matrix), ALPHA, DAMPING)

    def check(ours, theirs):
        assert np.abs(ours - theirs).max() < 1e-4

    entrants = {"fastrec": lambda: ours, "scipy by Cholesky": lambda: by_cholesky}
    race("Walk matrix", f"P's {case:,} best sellers", entrants, agreeing(check))
