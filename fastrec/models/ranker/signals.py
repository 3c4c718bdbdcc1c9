"""The signals by name, counted from visits and laid out for the kernel."""

from typing import NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.engine.dense import pad
from fastrec.engine.sparse import Csr, inverse_power, log1p, row_sums, scaled
from fastrec.models.base import Learned
from fastrec.models.queries import Queries
from fastrec.models.ranker.customers import last_visits
from fastrec.models.ranker.items import ITEM_SIGNALS, item_signals
from fastrec.models.ranker.tables import tables
from fastrec.models.visits import Visits

CART_TABLES = ("together", "lately together", "partners", "completes", "same customers")
HISTORY_TABLES = ("together", "same customers")
CART_SIGNALS = tuple(f"cart: {name}" for name in CART_TABLES)
HISTORY_SIGNALS = tuple(f"history: {name}" for name in HISTORY_TABLES)
# These two lists follow kernels/network.pxi.
PAIR_SIGNALS = (
    "bought before",
    "own lines",
    "own visits",
    "share of own visits",
    "own small baskets",
    "own visits, by order",
    "own visits, by age",
    "days since bought",
    "visits since bought",
    "days between purchases",
    "share of own baskets like the cart",
    "own basket most like the cart",
)
QUERY_SIGNALS = (
    "constant",
    "cart size",
    "empty cart",
    "guest",
    "visits",
    "history size",
    "days since last visit",
    "repeats in history",
    "repeats in cart",
    "likeness to an own basket",
    "rarity of cart",
)
CANDIDATE_SIGNALS = CART_SIGNALS + HISTORY_SIGNALS + ITEM_SIGNALS + PAIR_SIGNALS
SIGNALS = CANDIDATE_SIGNALS + QUERY_SIGNALS


class Weights(NamedTuple):
    """A score is output · relu(units[:-1] @ signals) + units[-1] @ signals."""

    units: np.ndarray
    output: np.ndarray

    def scores(self, signals: np.ndarray) -> np.ndarray:
        hidden = signals @ self.units.T
        return np.maximum(hidden[..., :-1], 0) @ self.output + hidden[..., -1]


def count(visits: Visits, seed: int) -> Learned:
    """All that the signals are read from."""
    today = None if visits.days is None else float(visits.days.max())
    shop = {"today": today, "items": item_signals(visits)}
    return shop | tables(visits, seed) | last_visits(visits, today)


class Signals:
    """The result of `count`, ready to score queries on any thread."""

    def __init__(self, counted: Learned, history: Csr, threads: int | None) -> None:
        self.shop = native.Shop(pad(counted["items"]), history, counted["masks"], counted["ages"])
        self.cart_tables = [native.Table(counted[name]) for name in CART_TABLES]
        self.history_tables = [native.Table(counted[name]) for name in HISTORY_TABLES]
        tastes = log1p(history, threads)
        norms = inverse_power(row_sums(tastes, threads, squared=True), 0.5)
        self.tastes = scaled(tastes, norms, None, threads)

    def network(self, queries: Queries, weights: Weights, long_tail: float = 0) -> native.Network:
        carts, tastes = queries.carts(), native.Lists(self.tastes, queries.customers)
        sums = [native.Sums(carts, table) for table in self.cart_tables]
        sums += [native.Sums(tastes, table) for table in self.history_tables]
        return native.Network(
            self.shop, carts, queries.customers, sums, len(CART_TABLES), *weights, long_tail
        )
