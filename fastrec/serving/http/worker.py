"""A process that answers requests with one model and stock, until a successor takes over."""

import asyncio
import signal
import socket
import sys
from contextlib import suppress
from multiprocessing.connection import Connection as Pipe

import uvicorn
import uvloop
from starlette.types import ASGIApp

from fastrec.serving.http.handover import Channel, Connection, Handover

GRACE_SECONDS = 20
# Longer than a load balancer's usual minute, so that the caller is the one to close.
_IDLE_SECONDS = 75
# How long a costly request may keep the interpreter from the event loop.
_TURN_SECONDS = 0.0002


def server_for(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        loop="uvloop",
        http=Connection,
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


def work(app: ASGIApp, listener: socket.socket, channel: Channel, pipe: Pipe) -> None:
    """Say on the pipe when it serves. A message there means: hand over. Its end means: stop."""
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)  # uvicorn raises them again once it has finished
    sys.setswitchinterval(_TURN_SECONDS)
    server = server_for(app)

    async def serve() -> None:
        obeying = asyncio.create_task(_obey(pipe, server, channel))
        await server.serve([listener])
        obeying.cancel()

    uvloop.run(serve())


async def _obey(pipe: Pipe, server: uvicorn.Server, channel: Channel) -> None:
    try:
        with suppress(EOFError, ConnectionError, TimeoutError):
            while not server.started:
                await asyncio.sleep(0.001)
            handover = Handover(server, channel)
            pipe.send("ready")
            await _receive(pipe)
            await asyncio.wait_for(handover.give_up_all(), GRACE_SECONDS)
            server.config.timeout_lame_duck = 0
    finally:
        server.should_exit = True


async def _receive(pipe: Pipe) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(pipe.fileno(), readable.set)
    await readable.wait()
    loop.remove_reader(pipe.fileno())
    pipe.recv()
