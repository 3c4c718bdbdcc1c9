"""The first process: it listens, keeps the workers running, and hands them each new file."""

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
from fastrec.serving.http.app import OTHER_PATHS
from fastrec.serving.http.metrics import Metrics
from fastrec.serving.http.routes import ROUTES
from fastrec.serving.http.snapshots import release_memory
from fastrec.serving.http.sources import Files, Sources

TOKEN_VARIABLE = "FASTREC_TOKEN"
_LOOK_SECONDS = 0.4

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
    metrics = Metrics(workers, [*ROUTES, OTHER_PATHS])
    with socket.create_server(address, family=family) as listener:
        _Supervisor(listener, Sources(files, metrics), access, metrics).run(workers)


class _Worker(NamedTuple):
    process: BaseProcess
    pipe: Connection


class _Supervisor:
    def __init__(
        self, listener: socket.socket, sources: Sources, access: Access, metrics: Metrics
    ) -> None:
        self.listener, self.sources, self.access, self.metrics = listener, sources, access, metrics
        self.workers: dict[int, _Worker] = {}
        self.stopping = False

    def run(self, count: int) -> None:
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, lambda *_: setattr(self, "stopping", True))
        try:
            for number in range(count):
                self._start(number)
            self._wait_until_ready()
            while not self.stopping:
                self._keep_up()
                time.sleep(_LOOK_SECONDS)
        finally:
            self._stop()

    def _wait_until_ready(self) -> None:
        try:
            for each in self.workers.values():
                each.pipe.recv()
        except (EOFError, ConnectionError):
            raise OSError("a worker could not start") from None
        host, port, *_ = self.listener.getsockname()
        _log.info("serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)

    def _keep_up(self) -> None:
        if new := self.sources.refresh():
            for each in self.workers.values():
                with suppress(OSError):  # it has died, and its successor gets everything
                    worker.send(each.pipe, new)
            release_memory()
        for number, (process, pipe) in [*self.workers.items()]:
            if not process.is_alive() and not self.stopping:
                _log.error("a worker ended with status %s, and is replaced", process.exitcode)
                self.metrics.count("worker_restarts")
                pipe.close()
                self._start(number)

    def _start(self, number: int) -> None:
        # Forked, so that the imported code and the metrics are shared too.
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(
            target=self._in_worker, args=(number, theirs)
        )
        self.workers[number] = _Worker(process, ours)
        release_memory()
        process.start()
        theirs.close()
        with suppress(OSError):
            worker.send(ours, self.sources.snapshots)

    def _in_worker(self, number: int, pipe: Connection) -> None:
        gc.freeze()  # or each collection would copy the inherited pages, and take long
        # An inherited snapshot would never be freed, and an inherited pipe would never close.
        self.sources.close()
        for each in self.workers.values():
            each.pipe.close()
        worker.work(number, self.listener, pipe, self.access, self.metrics)

    def _stop(self) -> None:
        _log.info("stopping")
        self.listener.close()
        for each in self.workers.values():
            each.pipe.close()
        deadline = time.monotonic() + worker.GRACE_SECONDS + 5
        for process in [each.process for each in self.workers.values() if each.process.pid]:
            process.join(max(deadline - time.monotonic(), 0))
            process.kill()
        self.sources.close()
