"""Weights from text search. In the public functions a row is a document and a column a term."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import coo_matrix

from fastrec.engine.sparse import Csr, as_csr, inverse_power
from fastrec.engine.threads import cut, run
from fastrec.implicit._arguments import finite_number, to_csr_matrix
from fastrec.implicit._types import Sparse

Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def normalize(X: Sparse) -> coo_matrix:
    """Scale each row to unit length.

    Parameters
    ----------
    X : sparse matrix
        It is left unchanged.

    Returns
    -------
    coo_matrix
        The scaled rows, in float64.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> normalize(csr_matrix([[3, 4]])).data.round(2).tolist()
    [0.6, 0.8]
    """
    matrix = as_csr(X, None, np.float64)
    rows = matrix.row_of_entries()
    scale = inverse_power(np.bincount(rows, matrix.values**2), 0.5)
    return _as_coo(matrix.with_values(matrix.values * scale[rows]))


def tfidf_weight(X: Sparse) -> coo_matrix:
    """Replace each value x by √x × idf, where idf = log(rows / (1 + the column's entries)).

    Parameters
    ----------
    X : sparse matrix
        A row is a document and a column a term. It is left unchanged.

    Returns
    -------
    coo_matrix
        The weights, in float64.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> tfidf_weight(csr_matrix([[4, 0], [0, 1], [0, 0]])).data.round(2).tolist()
    [0.81, 0.41]
    """
    return _as_coo(tfidf(as_csr(X, None, np.float64), False, None))


def bm25_weight(X: Sparse, K1: float = 100, B: float = 0.8) -> coo_matrix:
    """Replace each value x by idf × x (K1 + 1) / (x + K1 (1 − B + B × row's sum / mean sum)).

    The idf is that of `tfidf_weight`.

    Parameters
    ----------
    X : sparse matrix
        A row is a document and a column a term. It is left unchanged.
    K1 : float
        How slowly a weight levels off as the value grows.
    B : float
        How much long documents are discounted, from 0 (not at all) to 1.

    Returns
    -------
    coo_matrix
        The weights, in float64.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> bm25_weight(csr_matrix([[4, 0], [0, 1], [0, 0]]), K1=1, B=0).data.round(2).tolist()
    [0.65, 0.41]
    """
    return _as_coo(bm25(as_csr(X, None, np.float64), K1, B, False, None))


def tfidf(matrix: Csr, by_column: bool, threads: int | None) -> Csr:
    """With `by_column` the documents are the columns, which saves transposing twice."""
    idf = _idf(matrix, by_column)
    fault = "TF-IDF takes the square root of each value: remove the negative ones"
    return _weigh(matrix, lambda x, _, terms: np.sqrt(x) * idf[terms], by_column, threads, fault)


def bm25(matrix: Csr, k1: float, b: float, by_column: bool, threads: int | None) -> Csr:
    k1, b = finite_number(k1, "K1"), finite_number(b, "B")
    owners = matrix.columns if by_column else matrix.row_of_entries()
    if not len(owners):
        return matrix
    sums = np.bincount(owners, matrix.values, matrix.shape[by_column])
    damping = (k1 * (1 - b + b * sums / (sums.mean() or 1))).astype(matrix.values.dtype)
    gain = _idf(matrix, by_column) * (k1 + 1)

    def formula(x: np.ndarray, documents: np.ndarray, terms: np.ndarray) -> np.ndarray:
        return gain[terms] * x / np.where(x == 0, 1, x + damping[documents])

    fault = f"BM25 with K1={k1} and B={b} is not finite here: remove the negative values"
    return _weigh(matrix, formula, by_column, threads, fault)


def _idf(matrix: Csr, by_column: bool) -> np.ndarray:
    counts = matrix.lengths if by_column else np.bincount(matrix.columns)
    return np.log(max(matrix.shape[by_column], 1) / (1 + counts)).astype(matrix.values.dtype)


def _weigh(matrix: Csr, formula: Formula, by_column: bool, threads: int | None, fault: str) -> Csr:
    """Each value replaced by `formula(values, documents, terms)`."""
    values = np.empty_like(matrix.values)

    def weigh(start: int, stop: int) -> None:
        part = matrix.rows(start, stop)
        places = start + part.row_of_entries(), part.columns
        with np.errstate(all="ignore"):
            weights = formula(part.values, places[by_column], places[not by_column])
        if not np.isfinite(weights).all():
            raise ValueError(fault)
        values[matrix.offsets[start] : matrix.offsets[stop]] = weights

    run(weigh, cut(matrix.offsets, row_ns=5, entry_ns=5), threads)
    return matrix.with_values(values)


def _as_coo(matrix: Csr) -> coo_matrix:
    return to_csr_matrix(matrix, np.float64).tocoo(copy=False)
