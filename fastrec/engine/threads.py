"""The one thread pool. Kernels are serial and release the GIL; this runs them on ranges of rows.

Chunks depend on the data alone, so results do not depend on the number of threads. OpenMP is
avoided: it does not survive `fork`, and it spins against OpenBLAS.
"""

import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np

from fastrec.engine.machine import core_count
from fastrec.engine.progress import report

Result = TypeVar("Result")

MAX_THREADS = 1024
# A chunk outlasts its dispatch, and is short enough for Ctrl-C.
SHORTEST_CHUNK_NS = 200_000
_LONGEST_CHUNK_NS = 40_000_000
_CHUNKS = 256


_single = False


def use_one_thread() -> None:
    """For the rest of this process, whatever a caller asks for."""
    global _single
    _single = True


def thread_count(threads: int | None) -> int:
    """`threads`, or for None the number of cores that this process may use."""
    if _single:
        return 1
    if threads:
        return threads
    return core_count()


def cut(
    rows: int | np.ndarray,
    row_ns: float,
    entry_ns: float = 0,
    shortest_ns: float = SHORTEST_CHUNK_NS,
    multiple: int = 1,
) -> list[int]:
    """Bounds of chunks of like cost, for a number of rows or for the offsets of their entries.

    `row_ns` and `entry_ns` are the rough nanoseconds that a row and an entry take. A chunk takes
    about `shortest_ns` or more, and starts at a `multiple` of rows. Where each chunk has its own
    random numbers or partial sum, a change of these changes the result for a seed.
    """
    if isinstance(rows, np.ndarray):
        count, entries = len(rows) - 1, int(rows[-1]) - int(rows[0])
    else:
        count, entries = rows, 0
    total = count * row_ns + entries * entry_ns
    if total < 2 * shortest_ns or count <= multiple:
        return [0, count]
    chunks = int(total / max(shortest_ns, min(total / _CHUNKS, _LONGEST_CHUNK_NS)))
    if isinstance(rows, np.ndarray):
        stride = max(count // (64 * chunks), 1)
        sampled = np.arange(0, count, stride)
        cost = sampled * row_ns + (rows[:-1:stride] - rows[0]) * entry_ns
        inner = cost.searchsorted(np.arange(1, chunks) * (total / chunks)) * stride
    else:
        inner = np.arange(1, chunks) * count // chunks
    return sorted({0, count, *np.minimum(inner // multiple * multiple, count).tolist()})


def run(
    task: Callable[[int, int], Result], bounds: Sequence[int], threads: int | None, label: str = ""
) -> list[Result]:
    """`task(start, stop)` for each chunk, with the results in order.

    The caller works too, so calls may nest, and it notices Ctrl-C after each of its chunks.
    """
    count = len(bounds) - 1
    if count == 1:
        return [task(bounds[0], bounds[1])]
    results: list[Any] = [None] * count
    tickets = itertools.count()
    failed = False

    def work(label: str = "") -> None:
        nonlocal failed
        try:
            while not failed and (chunk := next(tickets)) < count:
                results[chunk] = task(bounds[chunk], bounds[chunk + 1])
                if label:
                    report(label, chunk, count)
        except BaseException:
            failed = True
            raise

    helpers = [_pool().submit(work) for _ in range(min(thread_count(threads), count) - 1)]
    try:
        work(label)
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    if label:
        report(label, count, count)
    return results


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "fastrec")  # threads start only when needed


class _BlasLimit:
    """The limit is process-wide, so the first user sets it and the last one lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limit: Any = None


_blas = _BlasLimit()


@cache
def _blas_libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, so that it neither competes with the pool nor varies its sums."""
    blas = _blas
    with blas.lock:
        if not blas.users:
            blas.limit = _blas_libraries().limit(limits=1)
        blas.users += 1
    try:
        yield
    finally:
        with blas.lock:
            blas.users -= 1
            if not blas.users:
                blas.limit.restore_original_limits()


def _forget_parent() -> None:
    global _blas
    _blas = _BlasLimit()
    _pool.cache_clear()


os.register_at_fork(after_in_child=_forget_parent)
