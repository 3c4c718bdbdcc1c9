"""MovieLens's film ratings."""

import numpy as np
from scipy.sparse import csr_matrix

from fastrec.implicit.datasets._download import matrix_in, opened
from fastrec.options import check_choice


def get_movielens(variant: str = "20m") -> tuple[np.ndarray, csr_matrix]:
    """Read the data set from `~/implicit_datasets`, after downloading it if it is not there.

    Parameters
    ----------
    variant : {"100k", "1m", "10m", "20m"}
        The size, in ratings.

    Returns
    -------
    titles : ndarray of str
        The films' titles.
    ratings : csr_matrix
        Films × users. Transpose it for `fit`.

    Examples
    --------
    >>> titles, ratings = get_movielens("100k")  # doctest: +SKIP
    """
    check_choice("variant", variant, ("100k", "1m", "10m", "20m"))
    with opened(f"movielens_{variant}.hdf5") as file:
        return file["movie"].asstr()[:], matrix_in(file, "movie_user_ratings")
