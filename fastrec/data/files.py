"""Writing a file so that a failure leaves the earlier one untouched."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_write(path: str | os.PathLike[str], private: bool = True) -> Iterator[Path]:
    """Yield a temporary sibling of `path`, which replaces it only if the block succeeds.

    The sibling exists, is empty and has the same suffixes. A link is followed. A device or a pipe
    cannot be replaced, so it is yielded itself.

    Models and offers tell what customers bought, so a new file is for its owner alone, unless it
    is not `private`. A replaced file keeps its permissions.
    """
    given = Path(path).expanduser()
    if given.is_dir():
        raise IsADirectoryError(errno.EISDIR, "Is a folder, not a file", os.fspath(path))
    if given.exists() and not given.is_file():
        yield given
        return
    target = Path(os.path.realpath(given))
    temporary = _sibling(target)
    try:
        with _named(path, temporary, target):
            replaces = target.exists()
            if replaces and not os.access(target, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            temporary.touch(0o600 if private or replaces else 0o666, exist_ok=False)
            yield temporary
            _flush(temporary)
            _keep_permissions(target, temporary)
            temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()
    with suppress(OSError):  # not every file system can flush a folder
        _flush(target.parent)


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary folder that becomes `path` if the block succeeds. Nothing is replaced.

    The folder and its files are for their owner alone, but an empty folder that was there already
    keeps its permissions.
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(errno.EEXIST, "Exists already: name a new folder", os.fspath(path))
    temporary = _sibling(target)
    try:
        with _named(path, temporary):
            temporary.mkdir(0o700)
            yield temporary
            for each in temporary.rglob("*"):
                each.chmod(0o700 if each.is_dir() else 0o600)
            _keep_permissions(target, temporary)
            temporary.replace(target)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _keep_permissions(old: Path, new: Path) -> None:
    """The group goes with the mode, or another group would gain what this one was allowed."""
    if old.exists():
        status = old.stat()
        with suppress(OSError):  # a user may give a file only to a group of their own
            os.chown(new, -1, status.st_gid)
        new.chmod(stat.S_IMODE(status.st_mode))


def _sibling(target: Path) -> Path:
    return target.with_name(f".{os.urandom(6).hex()}.{target.name[-50:]}")


@contextmanager
def _named(path: str | os.PathLike[str], *ours: Path) -> Iterator[None]:
    """Errors about our own paths name the one that the user gave."""
    try:
        yield
    except OSError as error:
        if error.errno is None or error.filename not in (None, *ours, *map(str, ours)):
            raise
        raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from error


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
