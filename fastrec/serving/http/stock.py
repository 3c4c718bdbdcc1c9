"""A named list of what may be offered, prepared once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastrec.data.ids import Id, Ids
from fastrec.serving.item_sets import ItemSet
from fastrec.serving.request import SharedAndOwn

if TYPE_CHECKING:
    from fastrec.models.base import Model


@dataclass(frozen=True, eq=False)
class Stock:
    """`customers[c]` is served from `lists[rows[c]]`, and anyone else from the first list."""

    lists: list[ItemSet]
    customers: Ids
    rows: np.ndarray

    @classmethod
    def of(cls, given: SharedAndOwn, model: Model) -> Stock:
        distinct = given.distinct_own()
        lists = [model.item_set([*given.shared, *own]) for own in ([], *distinct.values())]
        row_of = {key: row for row, key in enumerate(distinct, 1)}
        rows = np.array([row_of[id(items)] for items in given.own.values()], np.int32)
        return cls(lists, Ids(given.own), rows)

    def of_customer(self, customer: Id) -> ItemSet:
        if len(self.lists) == 1 or (code := self.customers.code(customer)) < 0:
            return self.lists[0]
        return self.lists[self.rows.item(code)]
