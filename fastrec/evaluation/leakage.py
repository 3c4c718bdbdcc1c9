"""Whether a fitted model has seen the baskets that it is to be tested on.

Every model keeps the number of lines of each item and each customer. Lines that add up exactly to
those of the given baskets identify them. Lines that merely suffice may come from other orders.
"""

import warnings
from typing import NamedTuple

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.engine.sparse import take_rows
from fastrec.models.base import Model
from fastrec.models.catalogue import Catalogue, lines_sold
from fastrec.options import option

# Histories alone, as after `with_history`, are proof when this many customers' match.
_ENOUGH_CUSTOMERS = 10


class _Counts(NamedTuple):
    """The same things counted in the model, in the training baskets and in the test baskets."""

    model: np.ndarray
    train: np.ndarray
    test: np.ndarray

    def match(self, expected: np.ndarray) -> bool:
        return np.array_equal(self.model, expected.astype(self.model.dtype))

    @property
    def test_stands_out(self) -> bool:
        """Where orders only repeat, as in a subscription, other weeks have the same counts."""
        train, test = self.train, self.test
        return not np.allclose(train * test.sum(), test * train.sum(), rtol=1e-12, atol=0)


def check_unseen(model: Model, train: Baskets, test: Baskets) -> None:
    """Refuse a model that has certainly seen the test baskets, and warn of one that may have."""
    items = _item_lines(model.catalogue, train, test)
    if _has_seen(items, model.catalogue, train, test):
        raise ValueError(
            f"{model!r} has seen the test baskets, which flatters it: fit it on the training "
            f"baskets alone, or leave out {option('fit', False)}"
        )
    sold = items.test > 0
    if (items.model >= (items.train + items.test).astype(np.float32))[sold].all():
        message = f"{model!r} may have been fitted on the test baskets too, which would flatter it"
        warnings.warn(message, stacklevel=4)


def _has_seen(items: _Counts, catalogue: Catalogue, train: Baskets, test: Baskets) -> bool:
    if items.match(items.train) and _is_part_of(test, train):
        return True
    histories = _history_checksums(catalogue, train, test)
    many = np.count_nonzero(histories.test) >= _ENOUGH_CUSTOMERS
    for with_train in (1, 0):
        items_match, histories_match = (
            each.match(with_train * each.train + each.test) for each in (items, histories)
        )
        by_items = items_match and items.test_stands_out
        if histories_match and (by_items or (many and histories.test_stands_out)):
            return True
    return False


def _item_lines(catalogue: Catalogue, train: Baskets, test: Baskets) -> _Counts:
    """The lines of each of the model's items, and last those of all the items that it lacks."""
    width = len(catalogue.items) + 1
    train_lines, test_lines = (
        np.bincount(catalogue.items.codes(each.item_ids) % width, lines_sold(each), width)
        for each in (train, test)
    )
    return _Counts(np.append(catalogue.popularity, np.float32(0)), train_lines, test_lines)


def _history_checksums(catalogue: Catalogue, train: Baskets, test: Baskets) -> _Counts:
    """For each test customer, their lines summed with a random whole weight for each item."""
    weights = np.random.default_rng(0).integers(1, 2**20, len(catalogue.items) + 1).astype(float)
    weights[-1] = 0  # for the items that the model lacks

    def checksums(baskets: Baskets) -> np.ndarray:
        own_weights = weights[catalogue.items.codes(baskets.item_ids)]
        lines = own_weights[baskets.item_codes] * baskets.counts
        by_basket = np.add.reduceat(lines, baskets.offsets[:-1])
        by_customer = np.bincount(baskets.customer_codes + 1, by_basket, baskets.n_customers + 1)
        by_customer[0] = 0  # the guests' place stands for the customers that these baskets lack
        return by_customer[baskets.customer_ids.codes(test.customer_ids) + 1]

    own = take_rows(catalogue.history, catalogue.customers.codes(test.customer_ids))
    known = np.bincount(own.row_of_entries(), weights[own.columns] * own.values, own.height)
    return _Counts(known, checksums(train), checksums(test))


def _is_part_of(test: Baskets, train: Baskets) -> bool:
    """Whether every test basket is in `train`, with the same id, customer, time and items."""
    import pandas as pd

    namesakes = pd.Index(train.basket_ids).isin(test.basket_ids)
    if np.count_nonzero(namesakes) < len(test):
        return False
    ours, theirs = (
        pd.util.hash_pandas_object(each.to_frame().astype(str), index=False)
        for each in (test, train.take(namesakes))
    )
    return bool(ours.isin(theirs).all())
