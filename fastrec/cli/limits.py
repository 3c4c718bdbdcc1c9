"""The options that limit what is offered."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fastrec.cli.errors import MisuseError
from fastrec.cli.inputs import ANY_QUANTITY
from fastrec.cli.lists import note_unknown_items, unknown_among
from fastrec.cli.options import in_panel
from fastrec.cli.text import note, some
from fastrec.data.ids import Id
from fastrec.serving.request import ItemLists, RecommendOptions, SharedAndOwn

if TYPE_CHECKING:
    from fastrec.data.reading.options import Options
    from fastrec.models.base import Model

limit_option = in_panel("What may be offered")


@dataclass
class Limits:
    exclude: Annotated[list[str] | None, limit_option("ID", "Never this item. Repeatable.")] = None
    exclude_file: Annotated[
        Path | None,
        limit_option(
            "FILE",
            "Never these: one item a line, or a table with customer and item columns, "
            "where a blank customer means everyone.",
        ),
    ] = None
    candidates: Annotated[
        list[str] | None, limit_option("ID", "Only this item. Repeatable.", "--candidate")
    ] = None
    candidates_file: Annotated[
        Path | None,
        limit_option(
            "FILE",
            "Only these, such as the items in stock, in the forms of --exclude-file. "
            "With a store column, each customer is served from their usual store.",
        ),
    ] = None
    sold_within: Annotated[
        float | None, limit_option("DAYS", "Only items sold in the model's last DAYS of orders.")
    ] = None
    where: Annotated[
        list[str] | None,
        limit_option(
            "KEY=VALUE", "Only items with this attribute. Repeat a KEY to allow several values."
        ),
    ] = None
    where_not: Annotated[
        list[str] | None, limit_option("KEY=VALUE", "No item with this attribute. Repeatable.")
    ] = None
    max_per: Annotated[
        list[str] | None,
        limit_option("KEY=N", "At most N items of a list share a value of KEY. Repeatable."),
    ] = None

    @property
    def files(self) -> list[Path | None]:
        return [self.exclude_file, self.candidates_file]

    def given(self, model: "Model", reading: "Options") -> RecommendOptions:
        """As `recommend` takes them. `reading` has the options for the files."""
        options: RecommendOptions = {
            "sold_within": self.sold_within,
            "where": _by_key("--where", self.where),
            "where_not": _by_key("--where-not", self.where_not),
            "max_per": _most_per_key(self.max_per),
        }
        if self.exclude or self.exclude_file:
            every_line = reading | ANY_QUANTITY
            lists = _lists(model, self.exclude, self.exclude_file, every_line, offers=False)
            options["exclude"] = _checked(model, lists, "the exclusions")
        if self.candidates or self.candidates_file:
            lists = _lists(model, self.candidates, self.candidates_file, reading, offers=True)
            if not model.catalogue.items.mask(items := _items_of(lists)).any():
                raise ValueError(f"the model knows none of the candidates: {some(items)}")
            options["candidates"] = _checked(model, lists, "the candidates")
            if lists.own and not lists.shared:
                note("a customer who has no line among the candidates is offered nothing", "note")
        return options


def _by_key(flag: str, pairs: list[str] | None) -> dict[str, list[str]] | None:
    """Each key's values. All after the first = is the value, with any commas."""
    values: dict[str, list[str]] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise MisuseError(f"{flag} takes an attribute, = and a value, not {pair!r}")
        values.setdefault(key.strip(), []).append(value.strip())
    return values or None


def _most_per_key(pairs: list[str] | None) -> dict[str, int] | None:
    limits = {}
    for key, values in (_by_key("--max-per", pairs) or {}).items():
        if len(values) > 1 or not values[0].isdecimal():
            raise MisuseError(f"--max-per takes one whole number for {key!r}, not {some(values)}")
        limits[key] = int(values[0])
    return limits or None


def _lists(
    model: "Model",
    typed: list[str] | None,
    path: Path | None,
    reading: "Options",
    offers: bool,
) -> SharedAndOwn:
    if path is None:
        return SharedAndOwn([*(typed or ())], {})
    from fastrec.cli.list_files import read_item_lists

    lists = read_item_lists(path, reading, offers, model)
    return SharedAndOwn([*(typed or ()), *lists.shared], lists.own)


def _items_of(lists: SharedAndOwn) -> list[Id]:
    return [*dict.fromkeys(chain(lists.shared, *lists.distinct_own().values()))]


def _checked(model: "Model", lists: SharedAndOwn, what: str) -> ItemLists:
    """The lists as a request takes them, with a warning of each id that the model lacks."""
    if strangers := unknown_among(lists.own, model.catalogue.customers):
        note(f"{what} name customers that are unknown: {some(strangers)}", "warning")
    note_unknown_items(model, _items_of(lists), what)
    return lists if lists.own else lists.shared
