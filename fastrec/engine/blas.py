"""Holding BLAS to one thread, so that it neither competes with the pool nor varies its sums.

MKL, and OpenBLAS built on OpenMP, have a limit for each calling thread. The others, such as the
OpenBLAS in NumPy's wheels, have one limit for the process.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from threadpoolctl import LibController


class _Libraries(NamedTuple):
    per_process: list[LibController]
    per_thread: list[LibController]


class _ProcessLimit:
    """The first user sets the limit, and the last one lifts it, whichever threads they are."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.before: list[int] = []


_limit = _ProcessLimit()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Within the block, BLAS uses one thread when this thread or the pool calls it."""
    limit, shared = _limit, _libraries().per_process
    with limit.lock:
        if not limit.users:
            limit.before = [library.num_threads for library in shared]
            _set_for_process(shared, [1] * len(shared))
        limit.users += 1
    try:
        with _serial_in_this_thread():
            yield
    finally:
        with limit.lock:
            limit.users -= 1
            if not limit.users:
                _set_for_process(shared, limit.before)


def serial_in_worker() -> AbstractContextManager[None]:
    """For a thread of the pool, which does not inherit the caller's own limits."""
    return _serial_in_this_thread() if _limit.users else nullcontext()


@contextmanager
def _serial_in_this_thread() -> Iterator[None]:
    before = [(library, library.num_threads) for library in _libraries().per_thread]
    try:
        for library, _ in before:
            library.set_num_threads(1)
        yield
    finally:
        for library, count in before:
            library.set_num_threads(count)


def _set_for_process(libraries: list[LibController], counts: list[int]) -> None:
    """threadpoolctl silently ignores every thread but the one that set OpenBLAS's limit first.

    So control is taken for the moment, and then left free for whoever wants it next.
    """
    from threadpoolctl import OpenBLASController

    OpenBLASController.clear_controlling_thread(force=True)
    for library, count in zip(libraries, counts, strict=True):
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


@cache
def _libraries() -> _Libraries:
    from threadpoolctl import ThreadpoolController

    found = _Libraries([], [])
    for library in ThreadpoolController().select(user_api="blas").lib_controllers:
        kind = library.internal_api
        per_thread = kind == "mkl" or (kind == "openblas" and library.threading_layer == "openmp")
        (found.per_thread if per_thread else found.per_process).append(library)
    return found


def _forget_parent() -> None:
    global _limit
    _limit = _ProcessLimit()


os.register_at_fork(after_in_child=_forget_parent)
