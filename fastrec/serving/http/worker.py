"""A process that answers requests, and takes new snapshots from the supervisor on a thread."""

import signal
import socket
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle

import httptools  # noqa: F401 (uvicorn would miss these two only once a worker had started)
import uvicorn
import uvloop  # noqa: F401
from starlette.types import ASGIApp

from fastrec.engine.threads import use_one_thread
from fastrec.serving.http.access import Access
from fastrec.serving.http.app import App, log_failure
from fastrec.serving.http.metrics import Metrics
from fastrec.serving.http.shop import Shop
from fastrec.serving.http.snapshots import Snapshot, release_memory
from fastrec.serving.http.sources import MODEL, Snapshots

GRACE_SECONDS = 20
# Longer than a load balancer's usual minute, so that the caller is the one to close.
_IDLE_SECONDS = 75
# How long a costly request or a load may keep the interpreter from the event loop.
_TURN_SECONDS = 0.0002


def server_for(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,  # an address holds whatever the caller put in it
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_lame_duck=1,  # in which busy callers are told to close, and not cut off
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def send(pipe: Connection, snapshots: Snapshots) -> None:
    pipe.send([*snapshots])
    for snapshot in snapshots.values():
        send_handle(pipe, snapshot.descriptor, 0)


def work(
    number: int, listener: socket.socket, pipe: Connection, access: Access, metrics: Metrics
) -> None:
    """Serve until the supervisor closes the pipe, or dies."""
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)  # uvicorn raises them again once it has finished
    use_one_thread()
    sys.setswitchinterval(_TURN_SECONDS)
    app = App(_next_shop(pipe, None), access, metrics, number)
    server = server_for(app.router)
    threading.Thread(target=_follow, args=(pipe, app, server), daemon=True).start()
    pipe.send("ready")
    server.run([listener])


def _follow(pipe: Connection, app: App, server: uvicorn.Server) -> None:
    try:
        with suppress(EOFError, ConnectionError):
            while True:
                release_memory()
                app.shop = _next_shop(pipe, app.shop)
    except Exception as error:
        log_failure("taking up a new file", error)
    finally:  # a worker that cannot keep up is replaced, so that none serves an old model unseen
        server.should_exit = True


def _next_shop(pipe: Connection, old: Shop | None) -> Shop:
    snapshots = {name: Snapshot(recv_handle(pipe)) for name in pipe.recv()}
    values = {name: snapshot.value() for name, snapshot in snapshots.items()}
    for snapshot in snapshots.values():
        snapshot.close()
    saved = values.pop(MODEL, old and old.saved)
    shop = Shop(saved, (old.stock if old else {}) | values)
    shop.warm_up()
    return shop
