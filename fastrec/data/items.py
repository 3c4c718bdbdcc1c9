"""What is known about items apart from their sales: names and attributes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

import numpy as np

from fastrec.data.ids import Ids, joined
from fastrec.data.labels import labels_from
from fastrec.data.shapes import Shape
from fastrec.data.text_attribute import TextAttribute

# An attribute such as a price. NaN is a missing value.
NumericAttribute = Annotated[np.ndarray, Shape("table rows", dtype=np.float64, gaps=True)]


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
        """What to show a person: each item's name, or else its id and attributes, or else ""."""
        labels = np.full(len(self), "", object) if self.names is None else self.names.astype(object)
        texts = {k: v for k, v in self.attributes.items() if isinstance(v, TextAttribute)}
        nameless = np.flatnonzero(labels == "")
        labels[nameless] = labels_from(self.ids, texts, nameless)
        return labels

    def where(self, keep: np.ndarray) -> ItemTable:
        """The rows at which a mask is true. A text that only other rows had leaves no trace."""
        table = self._rows(np.flatnonzero(keep), self.ids.take(keep))
        attributes = {
            name: column.without_unused_values() if isinstance(column, TextAttribute) else column
            for name, column in table.attributes.items()
        }
        return replace(table, attributes=attributes)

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
