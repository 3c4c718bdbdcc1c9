"""Random splits of a matrix's entries into a training and a test matrix."""

import numpy as np
from scipy.sparse import csr_matrix

from fastrec.engine.sparse import Csr, as_csr
from fastrec.implicit._arguments import finite_number, to_csr_matrix, whole_number
from fastrec.implicit._types import Seed, Sparse
from fastrec.implicit.utils import check_random_state


def train_test_split(
    ratings: Sparse, train_percentage: float = 0.8, random_state: Seed = None
) -> tuple[csr_matrix, csr_matrix]:
    """Send each entry at random to a training or a test matrix.

    Parameters
    ----------
    ratings : sparse matrix
        Users × items.
    train_percentage : float
        An entry's chance of going to the training matrix, from 0 to 1.
    random_state : int, RandomState, Generator or None
        The seed. With None, each call draws afresh.

    Returns
    -------
    train, test : csr_matrix
        Both have the shape of `ratings`. `test` keeps only positive entries, since the metrics
        count every entry as a like.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> train, test = train_test_split(csr_matrix(np.ones((10, 10))), random_state=0)
    >>> train.nnz + test.nnz
    100
    """
    if not 0 <= finite_number(train_percentage, "train_percentage") <= 1:
        raise ValueError(f"train_percentage must be from 0 to 1, not {train_percentage}")
    matrix = _in_own_dtype(ratings)
    trains = check_random_state(random_state).random(len(matrix.values)) < train_percentage
    return _part(matrix, trains), _part(matrix, ~trains & (matrix.values > 0))


def leave_k_out_split(
    ratings: Sparse, K: int = 1, train_only_size: float = 0.0, random_state: Seed = None
) -> tuple[csr_matrix, csr_matrix]:
    """Hold out K random entries of each user who has more than K + 1.

    Parameters
    ----------
    ratings : sparse matrix
        Users × items.
    K : int
        How many entries to hold out for a user.
    train_only_size : float
        The share of users, chosen at random, of whom nothing is held out.
    random_state : int, RandomState, Generator or None
        The seed. With None, each call draws afresh.

    Returns
    -------
    train, test : csr_matrix
        They add up to `ratings`.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> train, test = leave_k_out_split(csr_matrix([[1, 1, 1], [1, 1, 0]]))
    >>> test.getnnz(axis=1).tolist()
    [1, 0]
    """
    k = whole_number(K, "K", 1)
    if not 0 <= finite_number(train_only_size, "train_only_size") < 1:
        raise ValueError(f"train_only_size must be from 0 to below 1, not {train_only_size}")
    matrix, generator = _in_own_dtype(ratings), check_random_state(random_state)
    tested, active = matrix.lengths > k + 1, np.flatnonzero(matrix.lengths)
    if train_only_size and len(active):
        spared = max(int(len(active) * train_only_size), 1)
        tested[generator.choice(active, spared, replace=False)] = False
    held = np.zeros(len(matrix.values), bool)
    starts, lengths = matrix.offsets[:-1][tested], matrix.lengths[tested]
    # Floyd's sampling, in all rows at once: a draw taken already yields to the newest place.
    for remaining in range(k if len(starts) else 0, 0, -1):
        newest = starts + lengths - remaining
        drawn = generator.integers(starts, newest, endpoint=True)
        held[np.where(held[drawn], newest, drawn)] = True
    return _part(matrix, ~held), _part(matrix, held)


def _in_own_dtype(ratings: Sparse) -> Csr:
    return as_csr(ratings, None, getattr(ratings, "dtype", np.float64))


def _part(matrix: Csr, keep: np.ndarray) -> csr_matrix:
    return to_csr_matrix(matrix.where(keep), matrix.values.dtype)
