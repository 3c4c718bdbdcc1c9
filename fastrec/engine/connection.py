"""Joining a Ray cluster, or starting a private one."""

import os
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

_CONNECT_SECONDS = 5
# By default Ray keeps trying a port that is not a cluster's for many minutes.
_IMPATIENT = {"RAY_NUM_REDIS_GET_RETRIES": "1", "RAY_py_gcs_connect_timeout_s": "5"}


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """The `ray` module, connected. A connection that was open already is used and left open."""
    local = address == "local"
    with private_environment() if local else patch.dict(os.environ, _IMPATIENT):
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
    parts = urlsplit(f"//{address}")
    if not parts.hostname or not parts.port:
        raise ValueError(f"ray must be 'host:port' or 'local', not {address!r}")
    try:
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise ConnectionError(f"no Ray cluster answers at {address}: {error}") from None


@contextmanager
def private_environment() -> Iterator[None]:
    """The environment in which a Ray started here stays on loopback and reports nothing.

    Even with reporting off, Ray's head asks the cloud providers' metadata servers where it runs,
    unless it finds a cluster configuration in the home folder. So it is given a home with one.
    """
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        with patch.dict(os.environ, settings):
            yield
