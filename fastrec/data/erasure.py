"""Finding a person who is to be left out."""

from collections.abc import Iterable

import numpy as np

from fastrec.data.ids import Id, Ids, as_list, id_key, one_or_more
from fastrec.options import OptionError


def customers_to_drop(customers: Ids, chosen: Id | Iterable[Id]) -> np.ndarray:
    """A mask over `customers`: every spelling of the chosen ids, of which there may be just one.

    A mistyped id would leave its person in, so one that matches nobody is an error.
    """
    given = {id_key(id): id for id in as_list(one_or_more(chosen), "customer ids")}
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
