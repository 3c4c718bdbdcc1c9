"""The likes that Sketchfab's users gave to 3D models."""

import numpy as np
from scipy.sparse import csr_matrix

from fastrec.implicit.datasets._download import matrix_in, opened


def get_sketchfab() -> tuple[np.ndarray, np.ndarray, csr_matrix]:
    """Read the data set from `~/implicit_datasets`, after downloading it if it is not there.

    Returns
    -------
    items, users : ndarray of bytes
        Their ids.
    likes : csr_matrix
        Items × users. Transpose it for `fit`.

    Examples
    --------
    >>> items, users, likes = get_sketchfab()  # doctest: +SKIP
    """
    with opened("sketchfab.hdf5") as file:
        return file["item"][:], file["user"][:], matrix_in(file, "item_user_likes")
