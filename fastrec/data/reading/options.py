"""What a caller can say about a source."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypedDict

ColumnChoice = str | int | Literal[False] | None

NAMEABLE = ("item", "basket", "customer", "time", "name", "quantity", "status", "price")


class Options(TypedDict, total=False):
    """The keyword arguments of `read`, which describes them."""

    item: ColumnChoice
    basket: ColumnChoice
    customer: ColumnChoice
    time: ColumnChoice
    name: ColumnChoice
    quantity: ColumnChoice
    status: ColumnChoice
    price: ColumnChoice
    dayfirst: bool | None
    date_format: str | None
    guests: Iterable[Any] | None
    drop_items: Iterable[Any] | None
    layout: Literal["lines", "baskets"] | None
    item_separator: str | None
    separator: str | None
    encoding: str | None
    sheet: str | Sequence[str] | None


def checked(options: Options) -> Options:
    known = Options.__annotations__
    if unknown := [name for name in options if name not in known]:
        raise TypeError(f"there is no option {unknown[0]!r}; the options are {', '.join(known)}")
    options = options.copy()
    if options.get("item") is False:
        raise ValueError("item cannot be False: name the column that holds the items")
    if options.get("layout") not in (None, "lines", "baskets"):
        raise ValueError(f"layout must be 'lines' or 'baskets', not {options['layout']!r}")
    if options.get("dayfirst") not in (None, True, False):
        raise ValueError(f"dayfirst must be True or False, not {options['dayfirst']!r}")
    if (separator := options.get("separator")) is not None:
        options["separator"] = separator = "\t" if separator in ("tab", r"\t") else separator
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise ValueError(f"separator must be one character such as ';', not {separator!r}")
    if encoding := options.get("encoding"):
        try:
            "a".encode(encoding)  # refuses the codecs that are not for text
            options["encoding"] = codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"there is no encoding {encoding!r}; try 'cp1252'") from None
    return options


def named_columns(options: Options) -> dict[str, str]:
    """The column that the caller gave for each role."""
    given: dict[str, Any] = {role: options.get(role) for role in NAMEABLE}
    return {
        role: str(name) for role, name in given.items() if name is not None and name is not False
    }
