import errno
import os
import stat

import pytest

from fastrec.data.files import atomic_write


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


def test_a_new_file_has_normal_permissions(write, tmp_path):
    with atomic_write(tmp_path / "new"):
        pass
    assert (tmp_path / "new").stat().st_mode == write("").stat().st_mode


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
