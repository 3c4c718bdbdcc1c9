"""The one thread pool. Kernels are serial and release the GIL; this runs them on ranges of rows.

Chunks depend on the data alone, so results do not depend on the number of threads. OpenMP is
avoided: it does not survive `fork`, and it spins against OpenBLAS.
"""

import itertools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from fastrec.engine.blas import serial_in_worker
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

    def share() -> None:
        with serial_in_worker():
            work()

    helpers = [_pool.submit(share) for _ in range(min(thread_count(threads), count) - 1)]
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


class _Pool:
    """Threads that start when needed, and never keep the process alive.

    The standard library's pool refuses work once the main thread has ended, though a server's
    other threads may go on for days.
    """

    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[Callable[[], None], Future[None]]] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._vacancies = threading.Semaphore(MAX_THREADS)

    def submit(self, task: Callable[[], None]) -> Future[None]:
        future: Future[None] = Future()
        if not self._idle.acquire(blocking=False) and self._vacancies.acquire(blocking=False):
            try:
                threading.Thread(target=self._serve, name="fastrec", daemon=True).start()
            except RuntimeError:  # the system allows no more threads, so the caller does the work
                self._vacancies.release()
                return future
        self._tasks.put((task, future))
        return future

    def _serve(self) -> None:
        while True:
            self._complete(*self._tasks.get())
            self._idle.release()

    @staticmethod
    def _complete(task: Callable[[], None], future: Future[None]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                task()
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(None)


_pool = _Pool()


def _forget_parent() -> None:
    global _pool
    _pool = _Pool()


os.register_at_fork(after_in_child=_forget_parent)
