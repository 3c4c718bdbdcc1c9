"""The play counts of the Million Song Dataset's taste profiles."""

import numpy as np
from scipy.sparse import csr_matrix

from fastrec.implicit.datasets._download import matrix_in, opened


def get_msd_taste_profile() -> tuple[np.ndarray, np.ndarray, csr_matrix]:
    """Read the data set from `~/implicit_datasets`, after downloading it if it is not there.

    Returns
    -------
    tracks : ndarray of bytes
        A row for each track: its id, artist, album and title.
    users : ndarray of bytes
        The users' ids.
    plays : csr_matrix
        Tracks × users. Transpose it for `fit`.

    Examples
    --------
    >>> tracks, users, plays = get_msd_taste_profile()  # doctest: +SKIP
    """
    with opened("msd_taste_profile.hdf5") as file:
        return file["track"][:], file["user"][:], matrix_in(file, "track_user_plays")
