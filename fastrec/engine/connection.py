"""Joining a Ray cluster, or starting a private one."""

import os
import signal
import site
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from fastrec.options import OptionError

_CONNECT_SECONDS = 5
_GRPC_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """The `ray` module, connected. A connection that was open already is used and left open."""
    if (loaded := sys.modules.get("ray")) and loaded.is_initialized():
        yield loaded
        return
    local = address == "local"
    with private_environment() if local else nullcontext(), _sigterm_restored():
        try:
            import ray
        except ImportError:
            raise ImportError("this needs Ray: install fastrec with its extra, .[ray]") from None
        if not local:
            _reach(address)
        options = {"include_dashboard": False} if local else {}
        try:
            ray.init(address, logging_level="ERROR", log_to_driver=False, **options)
            yield ray
        finally:
            ray.shutdown()


@contextmanager
def _sigterm_restored() -> Iterator[None]:
    """`ray.init` sets a handler of its own in the main thread, and `ray.shutdown` leaves it."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _reach(address: str) -> None:
    """Ray keeps trying a dead or silent address for minutes, so it is tried here first."""
    parts = urlsplit(f"//{address}")
    if not parts.hostname or not parts.port:
        raise OptionError("ray", f"must be 'host:port' or 'local', not {address!r}")
    try:
        with socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS) as head:
            head.sendall(_GRPC_GREETING)
            if head.recv(4) == b"HTTP":
                raise OSError("that is a web server; give the head's own port, usually 6379")
    except OSError as error:
        raise ConnectionError(f"no Ray cluster answers at {address}: {error}") from None


@contextmanager
def private_environment() -> Iterator[None]:
    """The environment in which a Ray started here stays on loopback and reports nothing.

    Even with reporting off, Ray's head asks the cloud providers' metadata servers where it runs,
    unless it finds a cluster configuration in the home folder. So it is given a home with one.
    Ray writes its token there too, so each run has a new token, which ends with it.
    """
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        # Ray reads the last setting when it is imported, which the program may have done already.
        constants = sys.modules.get("ray._private.ray_constants")
        loopback = (
            patch.object(constants, "ENABLE_RAY_CLUSTER", False) if constants else nullcontext()
        )
        _forget_token()
        try:
            with patch.dict(os.environ, settings), loopback:
                yield
        finally:
            _forget_token()


def _forget_token() -> None:
    """A Ray that has tokens keeps the first one it reads, and would send it to the next cluster."""
    if loader := getattr(sys.modules.get("ray._raylet"), "AuthenticationTokenLoader", None):
        loader.instance().reset_cache()
