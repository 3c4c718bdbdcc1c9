"""One list of recommendations, and notes on the ids that a model does not know."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import compress, islice
from typing import TYPE_CHECKING

from fastrec.cli.terminal import heading, paragraph
from fastrec.cli.text import labelled, note, some
from fastrec.data.report import counted

if TYPE_CHECKING:
    from fastrec.data.ids import Id, Ids
    from fastrec.models.base import Model
    from fastrec.models.ranker.explanation import Reason
    from fastrec.serving.results import Recommendations


def columns_of_list(top: Recommendations) -> dict[str, Sequence[object]]:
    columns: dict[str, Sequence[object]] = {"rank": list(range(1, len(top) + 1)), "item": top.items}
    if top.names is not None:
        columns["name"] = top.names
    # By way of text, a single-precision 0.1 stays 0.1.
    return columns | {"score": [float(str(score)) for score in top.scores]}


def show_reasons(top: Recommendations, reasons: list[list[Reason]]) -> None:
    for place, item in enumerate(top):
        label = labelled(item, top.names[place] if top.names else None)
        heading(f"{place + 1}. {label}, score {top.scores[place]:.2f}")
        for reason in reasons[place]:
            paragraph(f"{reason.contribution:+.2f}  {reason.text}", "   ")


def item_label(model: Model, item: Id) -> str:
    catalogue = model.catalogue
    names = catalogue.names
    return labelled(item, None if names is None else names[catalogue.items.code(item)])


def unknown_among(ids: Iterable[Id], known: Ids) -> list[Id]:
    distinct = [id for id in dict.fromkeys(ids) if id is not None]
    return [*compress(distinct, known.codes(distinct) < 0)]


def note_unknown_items(model: Model, items: Iterable[Id], where: str) -> None:
    if unknown := unknown_among(items, model.catalogue.items):
        what = f"{counted(len(unknown), 'unknown item')} in {where}"
        hint = suggestion(model, unknown[0]) if len(unknown) == 1 else ""
        note(f"skipped {what}: {some(unknown)}{hint}", "warning")


def note_unknown_customers(model: Model, customers: Iterable[Id]) -> None:
    if unknown := unknown_among(customers, model.catalogue.customers):
        who = counted(len(unknown), "unknown customer")
        note(f"{who}, served from the cart alone: {some(unknown)}", "warning")


def suggestion(model: Model, item: Id) -> str:
    """The most popular items whose id or name holds what was typed."""
    typed, names = str(item).casefold(), model.catalogue.names
    labels = map(labelled, model.items, [None] * len(model.items) if names is None else names)
    close = list(islice((label for label in labels if typed in label.casefold()), 3))
    return f". Did you mean {' or '.join(close)}?" if close and typed else ""
