"""Finding a person who is to be left out, and what only they brought into the data."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np

from fastrec.data.grouping import compact
from fastrec.data.ids import Ids, as_list, id_key
from fastrec.data.items import ItemTable, TextAttribute
from fastrec.options import OptionError


def customers_to_drop(customers: Ids, chosen: object) -> np.ndarray:
    """A mask over `customers`: every spelling of the chosen ids, of which there may be just one.

    A mistyped id would leave its person in, so one that matches nobody is an error.
    """
    is_one = isinstance(chosen, str) or not isinstance(chosen, Iterable)
    given = {id_key(id): id for id in ([chosen] if is_one else as_list(chosen, "customer ids"))}
    keys = [id_key(id) for id in customers]
    known = set(keys)
    if unknown := [id for key, id in given.items() if key not in known]:
        hint = "check the spelling, or take them off the list"
        if not keys:
            hint = "no customers were read"
        raise OptionError(
            "drop_customers", f"lists ids with no purchase in these orders: {unknown[:5]}; {hint}"
        )
    return np.array([key in given for key in keys], dtype=bool)


def without_unused_values(table: ItemTable) -> ItemTable:
    """The table without the texts, such as a brand, that none of its rows has any longer."""
    attributes = dict(table.attributes)
    for name, column in attributes.items():
        if isinstance(column, TextAttribute):
            codes, used = compact(column.codes, len(column.values))
            attributes[name] = TextAttribute(codes, tuple(compress(column.values, used)))
    return replace(table, attributes=attributes)
