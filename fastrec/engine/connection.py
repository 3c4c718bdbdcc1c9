"""Joining a Ray cluster, or starting a private one."""

import os
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

_CONNECT_SECONDS = 5
_GRPC_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """The `ray` module, connected. A connection that was open already is used and left open."""
    local = address == "local"
    with private_environment() if local else nullcontext():
        try:
            import ray
        except ImportError:
            raise ImportError("this needs Ray: install fastrec with its extra, .[ray]") from None
        if ray.is_initialized():
            yield ray
            return
        if not local:
            _reach(address)
        options = {"include_dashboard": False} if local else {}
        try:
            ray.init(address, logging_level="ERROR", log_to_driver=False, **options)
            yield ray
        finally:
            ray.shutdown()


def _reach(address: str) -> None:
    """Ray keeps trying a dead or silent address for minutes, so it is tried here first."""
    parts = urlsplit(f"//{address}")
    if not parts.hostname or not parts.port:
        raise ValueError(f"ray must be 'host:port' or 'local', not {address!r}")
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
    """
    settings = {
        "HOME": _private_home().name,
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with patch.dict(os.environ, settings):
        yield


@cache
def _private_home() -> tempfile.TemporaryDirectory[str]:
    """Kept until the process ends, since Ray writes its token there only once."""
    home = tempfile.TemporaryDirectory()
    Path(home.name, "ray_bootstrap_config.yaml").write_text("{}")
    return home
