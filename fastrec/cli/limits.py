"""The options that limit what is offered."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from fastrec.cli.inputs import ANY_QUANTITY, read_items
from fastrec.cli.lists import note_unknown_items
from fastrec.cli.options import in_panel
from fastrec.cli.text import from_spreadsheet, note, some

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
        Path | None, limit_option("FILE", "Only these, such as the items in stock.")
    ] = None
    sold_within: Annotated[
        float | None, limit_option("DAYS", "Only items sold in the model's last DAYS of orders.")
    ] = None

    @property
    def files(self) -> list[Path | None]:
        return [self.exclude_file, self.candidates_file]

    def given(self, model: Any, reading: dict[str, Any]) -> dict[str, Any]:
        """As `recommend` takes them. `reading` has the options for the files."""
        items, customers, candidates = model.catalogue.items, model.catalogue.customers, None

        def plain(listed: list[Any]) -> list[Any]:
            return [from_spreadsheet(item, items) for item in listed]

        if self.candidates or self.candidates_file:
            candidates = [
                *(self.candidates or ()),
                *plain(read_items(self.candidates_file, reading)),
            ]
            if not items.mask(candidates).any():
                raise ValueError(f"the model knows none of the candidates: {some(candidates)}")
            note_unknown_items(model, candidates, "the candidates")
        exclude: Any = list(self.exclude or ())
        listed = self._read_exclusions(reading).items()
        personal = {from_spreadsheet(customer, customers): plain(own) for customer, own in listed}
        exclude += personal.pop(None, [])
        if strangers := [customer for customer in personal if customer not in customers]:
            note(f"the exclusions name customers that are unknown: {some(strangers)}", "warning")
        note_unknown_items(model, chain(exclude, *personal.values()), "the exclusions")
        if personal:
            from fastrec.models.catalogue import by_customer

            if exclude:  # one mask for everyone, rather than a copy in each customer's list
                allowed = ~items.mask(exclude) & (candidates is None or items.mask(candidates))
                candidates = model.items[allowed].tolist()
            exclude = by_customer(personal)
        return {
            "exclude": exclude or None,
            "candidates": candidates,
            "sold_within": self.sold_within,
        }

    def _read_exclusions(self, reading: dict[str, Any]) -> dict[Any, list[Any]]:
        """Items by customer; those under None are for everyone."""
        if self.exclude_file is None:
            return {}
        from fastrec.data.reading import read_carts

        carts = read_carts(self.exclude_file, **reading | ANY_QUANTITY)
        pairs = zip(carts.customers, carts.baskets(), strict=True)
        everyone = [item for customer, items in pairs if customer is None for item in items]
        return carts.by_customer() | {None: everyone}
