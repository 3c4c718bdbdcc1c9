"""The HDF5 files that `implicit` publishes, kept in the folder where it keeps them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.request import urlretrieve

from scipy.sparse import csr_matrix

from fastrec.data.files import atomic_write

if TYPE_CHECKING:
    import h5py

RELEASE_URL = "https://github.com/benfred/recommender_data/releases/download/v1.0/"
LOCAL_CACHE_DIR = "~/implicit_datasets"


def opened(name: str) -> h5py.File:
    """The file of this name, open for reading. A download that fails leaves no file behind."""
    try:
        import h5py
    except ImportError as error:
        raise ImportError("implicit's data sets are HDF5 files: pip install h5py") from error
    path, url = Path(LOCAL_CACHE_DIR, name).expanduser(), RELEASE_URL + name
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with atomic_write(path, private=False) as temporary:
                urlretrieve(url, temporary)
                h5py.File(temporary, "r").close()  # a proxy may have sent a page of its own
        except OSError as error:
            raise OSError(f"could not download {url} ({error}): put a copy at {path}") from error
    return h5py.File(path, "r")


def matrix_in(file: h5py.File, group: str) -> csr_matrix:
    return csr_matrix(tuple(file[group][part][:] for part in ("data", "indices", "indptr")))
