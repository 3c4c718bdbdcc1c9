"""The votes that Reddit's users gave to links."""

from scipy.sparse import csr_matrix

from fastrec.implicit.datasets._download import matrix_in, opened


def get_reddit() -> csr_matrix:
    """Read the data set from `~/implicit_datasets`, after downloading it if it is not there.

    Returns
    -------
    csr_matrix
        Links × users. Transpose it for `fit`.

    Examples
    --------
    >>> votes = get_reddit()  # doctest: +SKIP
    """
    with opened("reddit.hdf5") as file:
        return matrix_in(file, "item_user_ratings")
