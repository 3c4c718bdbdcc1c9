"""What a caller can say about a source."""

import codecs
import datetime
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Literal, Protocol, TypedDict, runtime_checkable

from fastrec.data.ids import Id
from fastrec.options import OptionError, check_choice, check_flag


@runtime_checkable
class ArrowStream(Protocol):
    """An Arrow table, a polars frame, or the like."""

    def __arrow_c_stream__(self) -> object: ...


@runtime_checkable
class LazyFrame(Protocol):
    def collect(self) -> ArrowStream: ...


@runtime_checkable
class Cursor(Protocol):
    """A database's cursor, or SQLAlchemy's result."""

    def fetchall(self) -> Iterable[Iterable[object]]: ...


# What `read` opens. Open files, pandas frames, arrays, dicts of columns and lists are iterables.
Source = str | PathLike[str] | ArrowStream | LazyFrame | Cursor | Iterable[object]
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
    products: Source | Literal[False] | None
    dayfirst: bool | None
    date_format: str | None
    until: str | datetime.date | None
    keep_statuses: str | Sequence[str] | None
    drop_statuses: str | Sequence[str] | None
    guests: Iterable[Id] | None
    drop_items: Iterable[Id] | None
    drop_customers: Iterable[Id] | None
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
        raise OptionError("item", "cannot be done without: name the column that holds the items")
    if options.get("layout") is not None:
        check_choice("layout", options["layout"], ("lines", "baskets"))
    if options.get("dayfirst") is not None:
        check_flag("dayfirst", options["dayfirst"])
    if (separator := options.get("separator")) is not None:
        options["separator"] = separator = "\t" if separator in ("tab", r"\t") else separator
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise OptionError("separator", f"must be one character such as ';', not {separator!r}")
    if encoding := options.get("encoding"):
        try:
            "a".encode(encoding)  # refuses the codecs that are not for text
            options["encoding"] = codecs.lookup(encoding).name
        except LookupError:
            problem = f"must be one such as 'cp1252', not {encoding!r}"
            raise OptionError("encoding", problem) from None
    return options


def named_columns(options: Options) -> dict[str, str]:
    """The column that the caller gave for each role."""
    given: dict[str, object] = {role: options.get(role) for role in NAMEABLE}
    return {role: str(v) for role, v in given.items() if v is not None and v is not False}


def as_texts(given: object) -> list[str]:
    """An option that takes one value or several."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [*map(str, given)]
    return [] if given is None else [str(given)]
