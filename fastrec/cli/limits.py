"""The options that limit what is offered."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastrec.cli.inputs import ANY_QUANTITY
from fastrec.cli.lists import note_unknown_items, unknown_among
from fastrec.cli.options import in_panel
from fastrec.cli.text import note, some
from fastrec.serving.request import ItemLists, Options, SharedAndOwn

if TYPE_CHECKING:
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
            "FILE", "Only these, such as the items in stock, in the forms of --exclude-file."
        ),
    ] = None
    sold_within: Annotated[
        float | None, limit_option("DAYS", "Only items sold in the model's last DAYS of orders.")
    ] = None

    @property
    def files(self) -> list[Path | None]:
        return [self.exclude_file, self.candidates_file]

    def given(self, model: "Model", reading: dict[str, Any]) -> Options:
        """As `recommend` takes them. `reading` has the options for the files."""
        options: Options = {"sold_within": self.sold_within}
        if self.exclude or self.exclude_file:
            lists = _lists(self.exclude, self.exclude_file, reading | ANY_QUANTITY, offers=False)
            options["exclude"] = _checked(model, lists, "the exclusions")
        if self.candidates or self.candidates_file:
            lists = _lists(self.candidates, self.candidates_file, reading, offers=True)
            if not model.catalogue.items.mask(items := _items_of(lists)).any():
                raise ValueError(f"the model knows none of the candidates: {some(items)}")
            options["candidates"] = _checked(model, lists, "the candidates")
            if lists.own and not lists.shared:
                note("a customer who has no line among the candidates is offered nothing", "note")
        return options


def _lists(
    typed: list[str] | None, path: Path | None, reading: dict[str, Any], offers: bool
) -> SharedAndOwn:
    if path is None:
        return SharedAndOwn([*(typed or ())], {})
    from fastrec.cli.list_files import read_item_lists

    lists = read_item_lists(path, reading, offers)
    return SharedAndOwn([*(typed or ()), *lists.shared], lists.own)


def _items_of(lists: SharedAndOwn) -> list[Any]:
    return [*dict.fromkeys(chain(lists.shared, *lists.own.values()))]


def _checked(model: "Model", lists: SharedAndOwn, what: str) -> ItemLists:
    """The lists as a request takes them, with a warning of each id that the model lacks."""
    if strangers := unknown_among(lists.own, model.catalogue.customers):
        note(f"{what} name customers that are unknown: {some(strangers)}", "warning")
    note_unknown_items(model, _items_of(lists), what)
    return lists if lists.own else lists.shared
