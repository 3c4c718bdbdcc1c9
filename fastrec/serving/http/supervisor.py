"""The first process: it listens, loads each new file, and forks workers to serve it.

Forked workers share all that was loaded or worked out before: the model's arrays, its indexes and
the stock lists. No worker loads anything, and none reads a file that could be overwritten.
"""

import ctypes
import gc
import ipaddress
import logging
import multiprocessing
import signal
import socket
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from fastrec.engine.threads import use_one_thread
from fastrec.options import OptionError
from fastrec.serving.http import worker
from fastrec.serving.http.access import Access
from fastrec.serving.http.app import OTHER_PATHS, App
from fastrec.serving.http.handover import Channel
from fastrec.serving.http.metrics import Metrics
from fastrec.serving.http.routes import ROUTES
from fastrec.serving.http.sources import Files, Sources

TOKEN_VARIABLE = "FASTREC_TOKEN"
_LOOK_SECONDS = 0.4
# Old workers stay while a slow caller finishes. With this many sets of them, a new file waits.
_MOST_GENERATIONS = 8

_log = logging.getLogger("fastrec.serve")


def serve(files: Files, host: str, port: int, workers: int, token: bytes | None) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the requests under way."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (socket.gaierror, UnicodeError):
        raise OptionError("host", f"is {host!r}, which is no address or known name") from None
    access = Access(token, ipaddress.ip_address(address[0]).is_loopback, host.lower())
    if token is None and not access.on_loopback:
        raise OptionError(
            "host",
            f"{host} lets other machines ask what customers bought: "
            f"first put a long secret in the environment variable {TOKEN_VARIABLE}",
        )
    use_one_thread()
    metrics = Metrics(workers * _MOST_GENERATIONS, [*ROUTES, OTHER_PATHS])
    with socket.create_server(address, family=family) as listener:
        _Supervisor(listener, Sources(files, metrics), access, metrics, workers).run()


class _Worker(NamedTuple):
    process: BaseProcess
    pipe: Connection
    version: int  # of the files that it serves


class _Supervisor:
    def __init__(
        self,
        listener: socket.socket,
        sources: Sources,
        access: Access,
        metrics: Metrics,
        count: int,
    ) -> None:
        self.listener, self.sources, self.access, self.metrics = listener, sources, access, metrics
        self.channels = [Channel.open() for _ in range(count)]
        self.running: dict[int, _Worker] = {}  # by their rows in the metrics, old ones included
        self.serving: dict[int, _Worker] = {}  # by their channels
        self.stopping = False

    def run(self) -> None:
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, lambda *_: setattr(self, "stopping", True))
        try:
            self._renew_workers()
            host, port, *_ = self.listener.getsockname()
            _log.info("serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
            while not self.stopping:
                self.sources.refresh()
                self._forget_the_ended()
                try:
                    self._renew_workers()
                except OSError as error:
                    _log.error("%s, so it is tried again", error)
                time.sleep(_LOOK_SECONDS)
        finally:
            self._stop()

    def _forget_the_ended(self) -> None:
        for row, each in [*self.running.items()]:
            if not each.process.is_alive():
                self.running.pop(row).pipe.close()
        for place, each in [*self.serving.items()]:
            if each not in self.running.values() and not self.stopping:
                _log.error("a worker ended with status %s, and is replaced", each.process.exitcode)
                self.metrics.count("worker_restarts")
                del self.serving[place]

    def _renew_workers(self) -> None:
        """Fill each place that is empty or out of date. The old worker goes once the new serves."""
        current = {at for at, each in self.serving.items() if each.version == self.sources.version}
        places = [place for place in range(len(self.channels)) if place not in current]
        if not places or self.stopping:
            return
        _release_memory()
        rows = [row for row in range(len(self.metrics.requests)) if row not in self.running]
        started: dict[int, _Worker] = {}
        try:
            for place, row in zip(places, rows, strict=False):
                started[place] = self.running[row] = self._start(place, row)
        finally:
            failed = [place for place, new in started.items() if not self._take_over(place, new)]
        if failed:
            raise OSError("a worker could not start")

    def _take_over(self, place: int, new: _Worker) -> bool:
        """Wait until `new` serves, and then dismiss the old worker. False if `new` died first."""
        try:
            new.pipe.recv()
        except (EOFError, ConnectionError):
            return False
        if old := self.serving.get(place):
            with suppress(OSError):  # it has just died
                old.pipe.send("hand over")
        self.serving[place] = new
        return True

    def _start(self, place: int, row: int) -> _Worker:
        ours, theirs = multiprocessing.Pipe()

        def in_worker() -> None:
            gc.freeze()  # or each collection would copy the inherited pages, and take long
            # A worker stops when its pipe closes, which another's copy of it would prevent.
            for pipe in [ours, *(each.pipe for each in self.running.values())]:
                pipe.close()
            app = App(self.sources.shop, self.access, self.metrics, row)
            worker.work(app.router, self.listener, self.channels[place], theirs)

        process = multiprocessing.get_context("fork").Process(target=in_worker)
        with theirs:
            process.start()
        return _Worker(process, ours, self.sources.version)

    def _stop(self) -> None:
        _log.info("stopping")
        self.listener.close()
        for each in self.running.values():
            each.pipe.close()
        deadline = time.monotonic() + worker.GRACE_SECONDS + 5
        for each in self.running.values():
            each.process.join(max(deadline - time.monotonic(), 0))
            each.process.kill()


def _release_memory() -> None:
    """Hand back what a dropped model held, which the GNU C library would keep for the process."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
