"""The example data sets, on small files of the same layout in a local folder."""

import importlib
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastrec.implicit.datasets import _download
from fastrec.implicit.datasets.movielens import get_movielens
from fastrec.implicit.datasets.reddit import get_reddit

h5py = pytest.importorskip("h5py")
DATA_SETS = [
    ("lastfm", "get_lastfm", "lastfm_360k", "artist_user_plays"),
    ("million_song_dataset", "get_msd_taste_profile", "msd_taste_profile", "track_user_plays"),
    ("movielens", "get_movielens", "movielens_20m", "movie_user_ratings"),
    ("reddit", "get_reddit", "reddit", "item_user_ratings"),
    ("sketchfab", "get_sketchfab", "sketchfab", "item_user_likes"),
]


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch):
    """The folder that downloads come from. They go to the folder "cache" beside it."""
    folder = tmp_path / "release"
    folder.mkdir()
    monkeypatch.setattr(_download, "RELEASE_URL", folder.as_uri() + "/")
    monkeypatch.setattr(_download, "LOCAL_CACHE_DIR", str(tmp_path / "cache"))
    return folder


@pytest.mark.parametrize(("module", "function", "name", "group"), DATA_SETS)
def test_a_download_is_kept_and_read_as_implicit_reads_it(
    module, function, name, group, release, likes, real, monkeypatch
):
    with h5py.File(release / f"{name}.hdf5", "w") as file:
        for part in ("data", "indices", "indptr"):
            file[f"{group}/{part}"] = getattr(likes, part)
        for label in ("artist", "track", "movie", "item", "user"):
            file[label] = np.array([label, "Björk"], h5py.string_dtype())

    def read(package):
        result = getattr(importlib.import_module(f"{package}.datasets.{module}"), function)()
        return [result] if sparse.issparse(result) else result

    read("fastrec.implicit")
    (release / f"{name}.hdf5").unlink()
    *labels, matrix = read("fastrec.implicit")
    assert_array_equal(matrix.toarray(), likes.toarray())
    monkeypatch.setattr("implicit.datasets._download.LOCAL_CACHE_DIR", _download.LOCAL_CACHE_DIR)
    monkeypatch.delattr("implicit.datasets._download.download_file")
    for ours, theirs in zip(labels, read("implicit")[:-1], strict=True):
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("content", [None, "<html>Please sign in</html>"])
def test_a_failed_download_leaves_nothing(release, content):
    if content:
        (release / "reddit.hdf5").write_text(content)
    with pytest.raises(OSError, match=r"could not download .* put a copy at"):
        get_reddit()
    assert list((release.parent / "cache").iterdir()) == []


def test_what_is_missing_is_named(monkeypatch):
    with pytest.raises(ValueError, match="variant must be one of 100k"):
        get_movielens("25m")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match="pip install h5py"):
        get_reddit()
