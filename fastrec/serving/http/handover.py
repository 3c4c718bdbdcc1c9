"""Passing open connections from a worker to its successor, unnoticed by the callers.

Closing them instead would fail any request that was already on its way.
"""

import asyncio
import socket
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_TICK_SECONDS = 0.002


class Channel(NamedTuple):
    """Joins the workers that hold one place in turn. A connection waits in it until it is taken."""

    sending: socket.socket
    receiving: socket.socket

    @classmethod
    def open(cls) -> Self:
        channel = cls(*socket.socketpair(type=socket.SOCK_DGRAM))
        for end in channel:
            end.setblocking(False)
        return channel


class Connection(HttpToolsProtocol):
    """Knows when it is between two requests, where its socket is all the state that it has."""

    is_leaving = False
    _is_reading_a_request = False

    def on_message_begin(self) -> None:
        self._is_reading_a_request = True
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._is_reading_a_request = False
        super().on_message_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self.is_leaving and self._is_between_requests():
            self.transport.pause_reading()  # the next request is the successor's

    def leave_if_idle(self, channel: Channel) -> None:
        self.is_leaving = True
        if self._is_between_requests() and not self.transport.get_write_buffer_size():
            with suppress(OSError):  # the channel is full for now
                descriptor = self.transport.get_extra_info("socket").fileno()
                socket.send_fds(channel.sending, [b"."], [descriptor])
                self.transport.close()

    def _is_between_requests(self) -> bool:
        is_answered = self.cycle is None or self.cycle.response_complete
        return is_answered and not self._is_reading_a_request and not self.transport.is_closing()


class Handover:
    """Takes a predecessor's connections into a running server, until `give_up_all`."""

    def __init__(self, server: uvicorn.Server, channel: Channel) -> None:
        self._server, self._channel = server, channel
        self._arriving: set[asyncio.Task] = set()
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(channel.receiving, self._take_waiting)

    async def give_up_all(self) -> None:
        """Accept no more connections, and pass on each as soon as it is idle."""
        self._loop.remove_reader(self._channel.receiving)
        for listening in self._server.servers:
            listening.close()
        connections = self._server.server_state.connections
        await asyncio.sleep(_TICK_SECONDS)  # one that was just accepted is not yet listed
        while connections or self._arriving:
            for connection in [*connections]:
                assert isinstance(connection, Connection)
                connection.leave_if_idle(self._channel)
            await asyncio.sleep(_TICK_SECONDS)

    def _take_waiting(self) -> None:
        """All at once: under load a turn of the loop is long, and each may hold a request."""
        protocol = partial(Connection, self._server.config, self._server.server_state, {})
        with suppress(BlockingIOError):
            while descriptors := socket.recv_fds(self._channel.receiving, 1, 1)[1]:
                taken = socket.socket(fileno=descriptors[0])
                task = self._loop.create_task(self._loop.connect_accepted_socket(protocol, taken))
                self._arriving.add(task)
                task.add_done_callback(self._arriving.discard)
