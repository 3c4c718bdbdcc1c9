"""The routes, in one table from which both the server and its OpenAPI schema are made."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

import fastrec
from fastrec.serving.http import messages
from fastrec.serving.http.shop import Shop


class Route(NamedTuple):
    """A POST takes its message as JSON, and a GET in the address. `gives` may be a media type."""

    method: str
    summary: str
    gives: type | str
    takes: type[msgspec.Struct] | None = None
    answer: Callable[[Shop, Any], msgspec.Struct] | None = None
    needs_token: bool = True


ROUTES = {
    "/recommend": Route(
        "POST", "What to offer with a cart", messages.Offers, messages.CartQuery, Shop.recommend
    ),
    "/similar": Route(
        "GET", "What to offer instead of an item", messages.Offers, messages.ItemQuery, Shop.similar
    ),
    "/bought-with": Route(
        "GET", "What goes with an item", messages.Offers, messages.ItemQuery, Shop.bought_with
    ),
    "/products": Route(
        "GET", "Find products by name", messages.Products, messages.ProductQuery, Shop.products
    ),
    # A POST keeps the id out of the address, which proxies log.
    "/customers": Route(
        "POST",
        "Whether a customer is known, or five examples",
        messages.Customers,
        messages.CustomerQuery,
        Shop.customers,
    ),
    "/health": Route("GET", "The model's age and size", messages.Health, needs_token=False),
    "/metrics": Route("GET", "Counts and times, for Prometheus", "text/plain"),
    "/openapi.json": Route("GET", "This schema", "application/json"),
    "/": Route("GET", "A page for trying carts", "text/html", needs_token=False),
}

_REFUSALS = {
    "400": "The body is not JSON, or the address is over 65,535 bytes",
    "401": "The token is missing or wrong",
    "403": "A foreign Host or Origin",
    "404": "The model does not know the item",
    "413": f"The body is over {messages.BODY_BYTES:,} bytes",
    "422": "A field is unknown, of the wrong type, past its limit, or names nothing in the model",
}
_SCHEMAS = "#/components/schemas/{name}"


def openapi(has_token: bool) -> dict[str, object]:
    kinds = [kind for route in ROUTES.values() for kind in (route.takes, route.gives)]
    _, schemas = msgspec.json.schema_components(
        [messages.Problem, *(kind for kind in kinds if isinstance(kind, type))],
        ref_template=_SCHEMAS,
    )
    return {
        "openapi": "3.1.0",
        "info": {"title": "fastrec", "version": fastrec.__version__},
        "paths": {
            path: {route.method.lower(): _operation(route, schemas, has_token)}
            for path, route in ROUTES.items()
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: dict[str, Any], has_token: bool) -> dict[str, object]:
    responses: dict[str, Any] = {
        "200": {"description": route.summary, "content": _content(route.gives)}
    }
    for status, meaning in _REFUSALS.items():
        if route.takes or status in ("401", "403"):
            responses[status] = {"description": meaning, "content": _content(messages.Problem)}
    if route.takes:
        responses["400"]["content"] |= _content("text/plain")  # from the HTTP parser itself
    operation: dict[str, object] = {"summary": route.summary, "responses": responses}
    if has_token and route.needs_token:
        operation["security"] = [{"token": []}]
    if route.takes and route.method == "POST":
        operation["requestBody"] = {"required": True, "content": _content(route.takes)}
    elif route.takes:
        message = schemas[route.takes.__name__]
        operation["parameters"] = [
            {
                "name": name,
                "in": "query",
                "required": name in message.get("required", ()),
                "schema": _without_null(schema),
            }
            for name, schema in message["properties"].items()
        ]
    return operation


def _without_null(schema: dict[str, Any]) -> dict[str, Any]:
    """An address has no null: the parameter is left out instead."""
    return next(each for each in schema.get("anyOf", [schema]) if each["type"] != "null")


def _content(kind: type | str) -> dict[str, object]:
    if isinstance(kind, str):
        return {kind: {}}
    return {"application/json": {"schema": {"$ref": _SCHEMAS.format(name=kind.__name__)}}}
