"""Small helpers that programs import by name."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_matrix

from fastrec.implicit._arguments import as_scipy_csr
from fastrec.implicit._types import Seed, Sparse


class ParameterWarning(Warning):
    """An argument had to be converted, which cost time."""


def check_csr(user_items: Sparse) -> csr_matrix:
    """Convert a matrix to CSR format, with a `ParameterWarning` if it came in another.

    Parameters
    ----------
    user_items : sparse matrix
        In any format.

    Returns
    -------
    csr_matrix
        The same object if it was CSR already.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> matrix = csr_matrix([[1, 0]])
    >>> check_csr(matrix) is matrix
    True
    """
    warn_unless_csr(user_items)
    return as_scipy_csr(user_items)


def warn_unless_csr(matrix: Sparse) -> None:
    if getattr(matrix, "format", None) != "csr":
        message = f"converting a {type(matrix).__name__} to CSR: pass CSR to save that time"
        warnings.warn(message, ParameterWarning, stacklevel=3)


def check_random_state(random_state: Seed) -> np.random.Generator:
    """Make a random generator from any kind of seed.

    Parameters
    ----------
    random_state : int, RandomState, Generator or None
        The seed. With None, each call draws afresh.

    Returns
    -------
    numpy.random.Generator
        The same object if it was a generator already.

    Examples
    --------
    >>> check_random_state(0).random() == check_random_state(0).random()
    True
    """
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    return np.random.default_rng(random_state)


def check_blas_config() -> None:
    """Nothing can be amiss: the engine limits BLAS's threads itself while it works."""


def augment_inner_product_matrix(factors: np.ndarray) -> tuple[float, np.ndarray]:
    """Add a column that makes all rows equally long, for an index that searches by cosine.

    A query with 0 in that column then ranks the rows by their dot products with it.

    Parameters
    ----------
    factors : ndarray
        A row for each item.

    Returns
    -------
    max_norm : float
        The length of the longest row.
    augmented : ndarray
        The factors with the new column last.

    Examples
    --------
    >>> max_norm, augmented = augment_inner_product_matrix(np.array([[5.0], [3.0]]))
    >>> augmented.tolist()
    [[5.0, 0.0], [3.0, 4.0]]
    """
    norms = np.linalg.norm(factors, axis=1)
    longest = norms.max()
    return longest, np.column_stack([factors, np.sqrt(longest**2 - norms**2)])


def nonzeros(m: csr_matrix, row: int) -> Iterator[tuple[np.integer, np.number]]:
    """The entries stored in one row.

    Parameters
    ----------
    m : csr_matrix
        The matrix.
    row : int
        The row's number.

    Returns
    -------
    iterator
        Pairs of a column and its value.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> [(int(column), int(value)) for column, value in nonzeros(csr_matrix([[0, 7]]), 0)]
    [(1, 7)]
    """
    entries = slice(m.indptr[row], m.indptr[row + 1])
    return zip(m.indices[entries], m.data[entries], strict=True)
