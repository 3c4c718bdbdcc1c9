"""Adding customers to a fitted model."""

import dataclasses
from typing import Any

import numpy as np

from fastrec.data.ids import Ids
from fastrec.engine.sparse import Csr, stack, take_rows
from fastrec.models.catalogue import Catalogue
from fastrec.models.visits import Visits


def merge_customers(
    catalogue: Catalogue,
    known: dict[str, Any],
    customers: Ids,
    visits: Visits,
    described: dict[str, Any],
    replace: bool,
) -> tuple[Catalogue, dict[str, Any]]:
    """The catalogue and a model's rows for each customer, with those of `visits` added."""
    if not len(customers):
        raise ValueError("these baskets name no customer: say which column does, with customer=")
    places = catalogue.customers.codes(customers)
    if (places >= 0).any() and not replace:
        raise ValueError(
            f"the model already knows customer {customers.values[places >= 0].tolist()[0]!r}: "
            "pass replace=True to make these baskets their whole history"
        )
    # One who bought nothing that the model knows is better served as a guest.
    has_history = visits.history.lengths > 0
    ids = np.concatenate([catalogue.customers.values, customers.values], dtype=object)
    keep = np.concatenate([np.ones(len(catalogue.customers), bool), has_history])
    keep[places[places >= 0]] = False
    rows = np.flatnonzero(keep)

    def joined(old: Any, new: Any) -> Any:
        if isinstance(old, Csr):
            return take_rows(stack([old, new]), rows)
        return np.concatenate([old, new])[rows]

    history = joined(catalogue.history, visits.history)
    return (
        dataclasses.replace(catalogue, customers=Ids(ids[rows]), history=history),
        {name: joined(old, described[name]) for name, old in known.items()},
    )
