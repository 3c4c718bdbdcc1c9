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
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary sibling of `path`, which replaces it only if the block succeeds.

    The sibling exists, is empty and has the same suffixes. A link is followed, and a replaced
    file's permissions are kept. A device or a pipe cannot be replaced, so it is yielded itself.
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
            mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
            if mode is not None and not os.access(target, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            # The new contents of a private file stay private while they are being written.
            temporary.touch(0o666 if mode is None else 0o600, exist_ok=False)
            yield temporary
            _flush(temporary)
            if mode is not None:
                temporary.chmod(mode)
            temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()
    with suppress(OSError):  # not every file system can flush a folder
        _flush(target.parent)


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary folder that becomes `path` if the block succeeds. Nothing is replaced."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(errno.EEXIST, "Exists already: name a new folder", os.fspath(path))
    temporary = _sibling(target)
    try:
        with _named(path, temporary):
            temporary.mkdir()
            yield temporary
            temporary.replace(target)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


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
