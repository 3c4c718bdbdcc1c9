"""The options that commands share. A command takes a group by having a parameter of its class."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from typer import Argument, Option

from fastrec.cli.errors import COLUMNS

if TYPE_CHECKING:
    from fastrec.data.reading.options import Options

FormatName = Literal["table", "csv", "json"]

Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE",
        help="The shop's orders: CSV, TSV, Excel, Parquet or JSON files, or a folder of them.",
    ),
]
Format = Annotated[FormatName, Option("--format", help="How results are printed.")]
Length = Annotated[int, Option("-n", metavar="N", help="The length of each list.")]
Threads = Annotated[
    int | None, Option(metavar="N", help="Threads to use.", show_default="all cores")
]
Ray = Annotated[
    str | None,
    Option(
        "--ray", metavar="ADDRESS", help="Spread the work over a Ray cluster: HOST:PORT or local."
    ),
]
Seed = Annotated[int, Option(metavar="N", help="The seed of everything random.")]
OutFolder = Annotated[
    Path | None, Option("--out", metavar="DIR", help="A folder for results.csv and figures.")
]


def in_panel(panel: str) -> Callable[..., object]:
    """Makes options that --help lists under one heading."""

    def option(metavar: str | None, help: str, *flags: str) -> object:
        return Option(*flags, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)

    return option


_column = functools.partial(in_panel("Columns: a name, a place such as '#3', or none"), "COL")
_reading = in_panel("Reading (found from the file unless given)")
_filter = in_panel("Leaving things out")


@dataclass
class ReadOptions:
    item_column: Annotated[str | None, _column("The item's id.")] = None
    basket_column: Annotated[str | None, _column("The order number.")] = None
    customer_column: Annotated[str | None, _column("The customer's id.")] = None
    time_column: Annotated[str | None, _column("The date.")] = None
    name_column: Annotated[str | None, _column("The item's name.")] = None
    quantity_column: Annotated[str | None, _column("0 or less is no purchase.")] = None
    status_column: Annotated[str | None, _column("Statuses or events.")] = None
    price_column: Annotated[str | None, _column("The price of one unit.")] = None
    dayfirst: Annotated[
        bool | None, _reading(None, "How to read 01/02/2024.", "--dayfirst/--monthfirst")
    ] = None
    date_format: Annotated[str | None, _reading("FORMAT", "Such as %d.%m.%y.")] = None
    keep_statuses: Annotated[
        list[str] | None,
        _reading("TEXT", "A status that is a purchase. Repeatable.", "--keep-status"),
    ] = None
    drop_statuses: Annotated[
        list[str] | None,
        _reading("TEXT", "A status that is no purchase. Repeatable.", "--drop-status"),
    ] = None
    guests: Annotated[
        list[str] | None, _reading("ID", "A customer id that means nobody. Repeatable.", "--guest")
    ] = None
    layout: Annotated[
        Literal["lines", "baskets"] | None,
        _reading("KIND", "lines (a table) or baskets (bare items)."),
    ] = None
    item_separator: Annotated[str | None, _reading("TEXT", "What joins items in a cell.")] = None
    separator: Annotated[str | None, _reading("CHAR", "Such as ';' or tab.")] = None
    encoding: Annotated[str | None, _reading("NAME", "Such as cp1252.")] = None
    sheet: Annotated[list[str] | None, _reading("NAME", "A workbook's sheet. Repeatable.")] = None

    def given(self) -> "Options":
        """As `fastrec.read` takes them."""
        options = asdict(self)
        for role in COLUMNS:
            column = options.pop(f"{role}_column")
            options[role] = False if column == "none" and role != "item" else column
        return cast("Options", _without_none(options))


@dataclass
class ShopOptions(ReadOptions):
    """For the commands that learn from a shop's whole export."""

    products: Annotated[
        Path | None, _reading("FILE", "A table of products: ids, and any other columns. Or none.")
    ] = None

    def given(self) -> "Options":
        options = super().given()
        if str(self.products) == "none":
            options["products"] = False
        return options


@dataclass
class Filters:
    drop_items: Annotated[
        list[str] | None, _filter("ID", "An item such as postage. Repeatable.", "--drop-item")
    ] = None
    drop_file: Annotated[Path | None, _filter("FILE", "Such items, one a line.")] = None
    drop_customers: Annotated[
        list[str] | None, _filter("ID", "A person to erase. Repeatable.", "--drop-customer")
    ] = None
    since: Annotated[str | None, _filter("DATE", "The first day to keep, as 2024-01-31.")] = None
    until: Annotated[str | None, _filter("DATE", "The last day to keep.")] = None
    min_item_buyers: Annotated[int | None, _filter("N", "Drop items with fewer buyers.")] = None
    min_basket_size: Annotated[int | None, _filter("N", "Drop baskets with fewer items.")] = None
    max_basket_size: Annotated[int | None, _filter("N", "Drop baskets with more items.")] = None
    min_customer_baskets: Annotated[
        int | None, _filter("N", "Drop customers with fewer baskets, and guests.")
    ] = None

    def given(self) -> dict[str, Any]:
        """As `Baskets.filter` takes them. Items and customers are dropped earlier, in reading."""
        options = asdict(self) | dict.fromkeys(["drop_items", "drop_file", "drop_customers"])
        return _without_none(options)


def _without_none(options: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer a group's fields in place of the parameter that takes the group."""
    groups: dict[str, type] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = cast(type, parameter.annotation)
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def gathered(**values: object) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in flat]
    vars(gathered)["__signature__"] = inspect.Signature(keywords)
    gathered.__annotations__ = {each.name: each.annotation for each in flat}
    return gathered
