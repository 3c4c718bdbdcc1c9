import errno
import os
import stat

import pytest

import fastrec as fr
from fastrec.data.files import atomic_folder, atomic_write


def test_replaces_only_at_the_end_and_keeps_permissions(write, tmp_path):
    path = write("old", "top.csv.gz")
    path.chmod(0o640)
    with atomic_write(path) as temporary:
        temporary.write_text("new")
        assert temporary.name.endswith(".csv.gz")
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert list(tmp_path.iterdir()) == [path]


@pytest.fixture
def mode():
    """A path's permissions, under the usual umask."""
    before = os.umask(0o022)
    yield lambda path: stat.S_IMODE(path.stat().st_mode)
    os.umask(before)


@pytest.mark.parametrize(("options", "expected"), [({}, 0o600), ({"private": False}, 0o644)])
def test_a_new_file_is_for_its_owner_unless_said_otherwise(tmp_path, mode, options, expected):
    with atomic_write(tmp_path / "new", **options) as temporary:
        assert mode(temporary) == expected
    assert mode(tmp_path / "new") == expected


def test_models_and_offers_are_for_their_owner(tmp_path, mode):
    model = fr.Popularity().fit(fr.datasets.synthetic())
    model.save(tmp_path / "model")
    model.recommend_parquet(tmp_path / "offers")
    assert (mode(tmp_path / "model"), mode(tmp_path / "offers")) == (0o600, 0o700)
    assert {mode(part) for part in (tmp_path / "offers").iterdir()} == {0o600}


def test_an_empty_folder_keeps_its_permissions(tmp_path, mode):
    (tmp_path / "offers").mkdir(0o750)
    with atomic_folder(tmp_path / "offers") as temporary:
        assert mode(temporary) == 0o700
    assert mode(tmp_path / "offers") == 0o750


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_failure_leaves_the_old_file(write, tmp_path, error):
    path = write("old")
    with pytest.raises(type(error)) as caught, atomic_write(path) as temporary:
        temporary.write_text("half")
        raise error
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
    assert getattr(caught.value, "filename", str(path)) == str(path)


@pytest.mark.parametrize("name", ["nowhere/model", "."])
def test_errors_name_the_users_path(tmp_path, name):
    with pytest.raises(OSError) as caught, atomic_write(tmp_path / name):
        pass
    assert caught.value.filename == str(tmp_path / name)


def test_links_and_pipes_stay_what_they_are(write, tmp_path):
    path, link, pipe = write("old"), tmp_path / "link", tmp_path / "pipe"
    link.symlink_to(path)
    os.mkfifo(pipe)
    with atomic_write(link) as temporary, atomic_write(pipe) as same:
        temporary.write_text("new")
    assert link.is_symlink() and path.read_text() == "new"
    assert same == pipe and pipe.is_fifo()
