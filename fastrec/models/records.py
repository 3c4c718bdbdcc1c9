"""Fitted state as frozen dataclasses, whose annotations say all that saving needs to know.

A field is an array or a `Csr` with a `Shape`, `Ids`, a number, text, None, another record, or a
union, tuple or dict by name of these. A record checks anything more in `__post_init__`.
"""

import math
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import cache
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

from fastrec.data.shapes import Shape
from fastrec.engine.sparse import Csr

Record = TypeVar("Record")
Fields = dict[str, Any]  # a record as a file holds it
Rows = np.ndarray | Csr

# A row of item scores for each item: dense, or pruned for a large catalogue.
ItemsByItems = Annotated[np.ndarray | Csr, Shape("items", "items")]


def built(kind: Any, value: Any, sizes: dict[str, int], name: str) -> Any:
    """A value from a file, in which records are dicts, as the annotation `kind` describes it.

    Raises ValueError unless all of it fits. `sizes` has the known lengths of named axes.
    """
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        kind = next((option for option in parts if _is_a(option, value)), parts[0])
        return built(kind, value, sizes, name)
    if not _is_a(kind, value):
        raise ValueError(f"{name} is of the wrong kind")
    if origin is Annotated:
        try:
            parts[1].check(value, sizes)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    elif origin is tuple:
        return tuple(built(parts[0], each, sizes, name) for each in value)
    elif origin is dict:
        if not all(isinstance(key, str) for key in value):
            raise ValueError(f"{name} has an entry whose name is not text")
        return {key: built(parts[1], each, sizes, key) for key, each in value.items()}
    elif isinstance(kind, type) and is_dataclass(kind):
        return kind(**{key: built(of, value[key], sizes, key) for key, of in _kinds(kind).items()})
    elif isinstance(value, np.ndarray):
        built(Annotated[np.ndarray, Shape(*value.shape, dtype=value.dtype.type)], value, {}, name)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{name} is NaN or infinite")
    return value


def with_customers(old: Record, new: Record, join: Callable[[Rows, Rows], Rows]) -> Record:
    """`old`, with `join(old rows, new rows)` in each field whose first axis is "customers".

    A plain dict states no shapes, so there `new` holds just the entries to be joined.
    """
    if isinstance(old, dict) and isinstance(new, dict):
        return cast(Record, old | {name: join(old[name], rows) for name, rows in new.items()})
    if not is_dataclass(old) or isinstance(old, type):
        return old
    changes = {}
    for name, kind in _kinds(type(old)).items():
        mine, theirs = getattr(old, name), getattr(new, name)
        if is_dataclass(mine):
            changes[name] = with_customers(mine, theirs, join)
        elif mine is not None and _has_a_row_a_customer(kind):
            changes[name] = join(mine, theirs)
    return cast(Record, replace(old, **changes))


@cache
def _kinds(record: type) -> dict[str, Any]:
    annotations = get_type_hints(record, include_extras=True)
    return {field.name: annotations[field.name] for field in fields(record)}


def _is_a(kind: Any, value: object) -> bool:
    """Judged by the outside alone. Records are told apart by the names of their fields."""
    origin = get_origin(kind)
    if origin is Annotated:
        return _is_a(get_args(kind)[0], value)
    if origin in (Union, UnionType):
        return any(_is_a(option, value) for option in get_args(kind))
    if isinstance(kind, type) and is_dataclass(kind):
        return isinstance(value, dict) and value.keys() == _kinds(kind).keys()
    in_a_file = {Any: object, tuple: list, float: int | float}
    return isinstance(value, in_a_file.get(origin or kind, origin or kind))


def _has_a_row_a_customer(kind: Any) -> bool:
    if get_origin(kind) in (Union, UnionType):
        return any(map(_has_a_row_a_customer, get_args(kind)))
    return get_origin(kind) is Annotated and get_args(kind)[1].axes[0] == "customers"
