"""One worker's ASGI application.

A query takes about as long as a framework's request and response objects do, so the endpoints
are bare ASGI under Starlette's router, and an ordinary cart is answered on the event loop.
Anything that may take a millisecond goes to a thread, where it cannot hold up the carts.
"""

import asyncio
import logging
import traceback
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import msgspec
from starlette import routing
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from fastrec.options import OptionError
from fastrec.serving.http import page
from fastrec.serving.http.access import Access
from fastrec.serving.http.messages import (
    BODY_BYTES,
    CartQuery,
    Health,
    Problem,
    RefusalError,
)
from fastrec.serving.http.metrics import Metrics, record
from fastrec.serving.http.parsing import body_parser, query_parser
from fastrec.serving.http.routes import ROUTES, openapi
from fastrec.serving.http.shop import Shop

OTHER_PATHS = "other"  # their one name in the metrics, since a path may hold anything
_QUICK_BYTES = 2048  # of a body: a couple of hundred ids
_COSTLY_THREADS = 2

Headers = list[tuple[bytes, bytes]]
_PRIVATE = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_JSON = [(b"content-type", b"application/json"), *_PRIVATE]
_TEXT = [(b"content-type", b"text/plain; version=0.0.4; charset=utf-8"), *_PRIVATE]
_HTML = [
    (b"content-type", b"text/html; charset=utf-8"),
    (b"content-security-policy", page.POLICY),
    *_PRIVATE,
]

_encode = msgspec.json.Encoder().encode
_log = logging.getLogger("fastrec.serve")


class App:
    def __init__(self, shop: Shop, access: Access, metrics: Metrics, row: int) -> None:
        self.shop, self.access, self.metrics, self.row = shop, access, metrics, row
        self.costly = ThreadPoolExecutor(_COSTLY_THREADS, "costly")
        self.router = routing.Router(
            [routing.Route(path, Endpoint(self, path)) for path in ROUTES],
            redirect_slashes=False,
            default=Endpoint(self, OTHER_PATHS),
        )


class Endpoint:
    def __init__(self, app: App, path: str) -> None:
        self.app, self.path, self.route = app, path, ROUTES.get(path)
        self.cells = app.metrics.cells(app.row, path)
        self.methods = ("POST",) if self.route and self.route.method == "POST" else ("GET", "HEAD")
        if self.route and self.route.takes:
            self.parse = (body_parser if "POST" in self.methods else query_parser)(self.route.takes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = perf_counter(), 200
        try:
            headers, body = await self._answer(scope, receive)
        except ClientDisconnect:
            return
        except Exception as error:
            status, problem = self._problem(error)
            headers, body = [*_JSON, *self._advice(status)], _encode(problem)
        record(self.cells, status, perf_counter() - started)
        headers = [*headers, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, scope: Scope, receive: Receive) -> tuple[Headers, bytes]:
        app, route, headers = self.app, self.route, dict(scope["headers"])
        app.access.check_site(headers)
        if route is None:
            raise RefusalError(404, None, f"there is no such route: try {', '.join(ROUTES)}")
        if scope["method"] not in self.methods:
            raise RefusalError(405, None, f"{self.path} takes {route.method}")
        admitted = app.access.admits(headers)
        if route.needs_token and not admitted:
            raise RefusalError(401, "Authorization", "Authorization must be Bearer and the token")
        if route.answer is None:
            return self._about_the_server(admitted)

        text = await _body(headers, receive) if route.method == "POST" else scope["query_string"]
        query, shop = self.parse(text), app.shop
        small = query if isinstance(query, CartQuery) and len(text) <= _QUICK_BYTES else None
        if small is not None and shop.is_quick(small):
            return _JSON, _encode(route.answer(shop, query))
        answer = await asyncio.wrap_future(app.costly.submit(route.answer, shop, query))
        if small is not None:
            shop.remember(small)
        return _JSON, _encode(answer)

    def _about_the_server(self, admitted: bool) -> tuple[Headers, bytes]:
        app = self.app
        match self.path:
            case "/health":
                return _JSON, _encode(Health("ok", app.shop.facts() if admitted else None))
            case "/metrics":
                return _TEXT, app.metrics.text(app.shop.facts())
            case "/openapi.json":
                return _JSON, _encode(openapi(app.access.token is not None))
        return _HTML, page.PAGE

    def _problem(self, error: Exception) -> tuple[int, Problem]:
        if isinstance(error, RefusalError):
            return error.status, error.problem
        if isinstance(error, OptionError):
            return 422, Problem(str(error), error.name)
        _log_failure(self.path, error)
        return 500, Problem("the server failed, and its log says where", None)

    def _advice(self, status: int) -> Headers:
        if status == 405:
            return [(b"allow", ", ".join(self.methods).encode())]
        return [(b"www-authenticate", b"Bearer")] if status == 401 else []


def _log_failure(what: str, error: BaseException) -> None:
    """The kind of error and its place, without its message, which may quote a customer's id."""
    frames = traceback.extract_tb(error.__traceback__)
    places = ", ".join(f"{frame.filename}:{frame.lineno}" for frame in frames)
    _log.error("%s failed with %s at %s", what, type(error).__name__, places)


async def _body(headers: dict[bytes, bytes], receive: Receive) -> bytes:
    parts, size = [], 0
    declared = int(headers.get(b"content-length", 0))
    while declared <= BODY_BYTES and size <= BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        parts.append(message.get("body", b""))
        size += len(parts[-1])
        if not message.get("more_body") and size <= BODY_BYTES:
            return b"".join(parts)
    raise RefusalError(413, "body", f"body may be at most {BODY_BYTES:,} bytes")
