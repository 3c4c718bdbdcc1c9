"""What is known about items apart from their sales: names and attributes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

import numpy as np

from fastrec.data.ids import Ids, id_key, joined
from fastrec.data.labels import labels_from
from fastrec.data.shapes import Shape

# An attribute such as a price. NaN is a missing value.
NumericAttribute = Annotated[np.ndarray, Shape("table rows", dtype=np.float64, gaps=True)]


def folded(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing, or as two spellings of an id do."""
    return " ".join((id_key(text) or "").casefold().split())


@dataclass(frozen=True, eq=False)
class TextAttribute:
    """An attribute such as a brand. Row r has `values[codes[r]]`, or nothing where that is −1."""

    codes: Annotated[np.ndarray, Shape("table rows", dtype=np.int32, low=-1)]
    values: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.codes.max(initial=-1) >= len(self.values):
            raise ValueError(f"an attribute has {len(self.values)} values, but a higher code")

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def folded(self) -> TextAttribute:
        """The same with one value for all the spellings of each, such as "Own" and "OWN"."""
        codes: dict[str, int] = {}
        merged = [codes.setdefault(folded(value), len(codes)) for value in self.values]
        return TextAttribute(np.array([*merged, -1], np.int32)[self.codes], tuple(codes))

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.values)}


@dataclass(frozen=True, eq=False)
class ItemTable:
    """A row for each item, whether it has sold or not. A missing name is the empty text."""

    ids: Ids
    names: Annotated[np.ndarray, Shape("table rows", dtype=object)] | None = None
    attributes: dict[str, TextAttribute | NumericAttribute] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, column in [("name", self.names), *self.attributes.items()]:
            if column is not None and len(column) != len(self):
                raise ValueError(f"there are {len(self):,} items, but {len(column):,} of {name!r}")

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def labels(self) -> np.ndarray:
        """What to show a person: each item's name, or else its telling attributes, or else ""."""
        labels = np.full(len(self), "", object) if self.names is None else self.names.astype(object)
        texts = {k: v for k, v in self.attributes.items() if isinstance(v, TextAttribute)}
        nameless = np.flatnonzero(labels == "")
        labels[nameless] = labels_from(texts, nameless)
        return labels

    def where(self, keep: np.ndarray) -> ItemTable:
        """The rows at which a mask is true."""
        return self._rows(np.flatnonzero(keep), self.ids.take(keep))

    def starting_with(self, first: ItemTable) -> ItemTable:
        """The items of `first` in its order, and then this table's others.

        An item that this table lacks has no attributes. `first` fills the gaps in the names.
        """
        rows = self.ids.codes(first.ids)
        others = np.setdiff1d(np.arange(len(self)), rows)
        table = self._rows(np.concatenate([rows, others]), joined(first.ids, self.ids.take(others)))
        if first.names is None:
            return table
        names = np.concatenate([first.names, np.full(len(others), "", object)])
        if table.names is not None:
            names = np.where(table.names == "", names, table.names)
        return replace(table, names=names)

    def _rows(self, rows: np.ndarray, ids: Ids) -> ItemTable:
        """The given rows under new ids. Row −1 has nothing."""

        def taken(column: np.ndarray, missing: object) -> np.ndarray:
            return np.append(column, np.array([missing], column.dtype))[rows]

        attributes: dict[str, TextAttribute | np.ndarray] = {
            name: replace(column, codes=taken(column.codes.astype(np.int32), -1))
            if isinstance(column, TextAttribute)
            else taken(column.astype(np.float64), np.nan)
            for name, column in self.attributes.items()
        }
        names = None if self.names is None else taken(self.names.astype(object), "")
        return ItemTable(ids, names, attributes)
