"""Adding customers to a fitted model."""

import dataclasses

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.data.ids import joined
from fastrec.engine.sparse import Csr, stack, take_rows
from fastrec.models.catalogue import Catalogue
from fastrec.models.records import Record, Rows, with_customers
from fastrec.models.stores import UsualStores
from fastrec.options import option


def merge_customers(
    catalogue: Catalogue,
    learned: Record,
    baskets: Baskets,
    history: Csr,
    described: Record,
    replace: bool,
) -> tuple[Catalogue, Record]:
    """The catalogue and the learned state with more customers, whose rows are in `described`."""
    customers = baskets.customer_ids
    if not len(customers):
        raise ValueError(
            f"these baskets name no customer: say which column does, with {option('customer')}"
        )
    places = catalogue.customers.codes(customers)
    if (places >= 0).any() and not replace:
        raise ValueError(
            f"the model already knows customer {customers.values[places >= 0].tolist()[0]!r}: "
            f"pass {option('replace', True)} to make these baskets their whole history"
        )
    # One who bought nothing that the model knows is better served as a guest.
    has_history = history.lengths > 0
    stays = np.ones(len(catalogue.customers), bool)
    stays[places[places >= 0]] = False
    ids = joined(catalogue.customers.take(stays), customers.take(has_history))
    rows = np.flatnonzero(np.concatenate([stays, has_history]))

    def join(old: Rows, new: Rows) -> Rows:
        if isinstance(old, Csr) and isinstance(new, Csr):
            return take_rows(stack([old, new]), rows)
        return np.concatenate([old, new])[rows]

    histories = take_rows(stack([catalogue.history, history]), rows)
    stores = catalogue.stores.followed_by(UsualStores.of(baskets), places)
    stores = UsualStores(stores.ids, stores.codes[rows])
    return (
        dataclasses.replace(catalogue, customers=ids, history=histories, stores=stores),
        with_customers(learned, described, join),
    )
