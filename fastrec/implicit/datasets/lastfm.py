"""Last.fm's play counts of 360,000 listeners."""

import numpy as np
from scipy.sparse import csr_matrix

from fastrec.implicit.datasets._download import matrix_in, opened


def get_lastfm() -> tuple[np.ndarray, np.ndarray, csr_matrix]:
    """Read the data set from `~/implicit_datasets`, after downloading it if it is not there.

    Returns
    -------
    artists, users : ndarray of str
        The artists' names and the users' ids.
    plays : csr_matrix
        Artists × users. Transpose it for `fit`.

    Examples
    --------
    >>> artists, users, plays = get_lastfm()  # doctest: +SKIP
    """
    with opened("lastfm_360k.hdf5") as file:
        return (
            file["artist"].asstr()[:],
            file["user"].asstr()[:],
            matrix_in(file, "artist_user_plays"),
        )
