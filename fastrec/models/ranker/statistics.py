"""All that the ranker counts in the baskets. Its signals are read from this."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from fastrec.data.shapes import Shape
from fastrec.models.ranker.audiences import AUDIENCES, audiences
from fastrec.models.ranker.customers import CustomerMemory
from fastrec.models.ranker.items import item_signals
from fastrec.models.ranker.products import ProductFacts
from fastrec.models.ranker.tables import (
    COMPLETES,
    FOLLOWS,
    SAME_CUSTOMERS,
    TOGETHER,
    LinkTable,
    between_groups,
    sales_tables,
    within_groups,
)
from fastrec.models.visits import Visits

TASTE_ITEMS = 48
NAMESAKES = "names"


@dataclass(frozen=True, eq=False)
class Statistics:
    """`links` names the link signals, such as "cart: together", which sums that table's rows over
    the cart. A "history" is all that the customer bought, and their "profile" its mean. Their
    "taste" is the `taste_items` that they bought most, and "lately" is as many from their last few
    visits."""

    today: float | None
    item_signals: dict[str, Annotated[np.ndarray, Shape("items")]]
    tables: dict[str, LinkTable]
    links: tuple[str, ...]
    customers: CustomerMemory
    taste_items: int

    @classmethod
    def of(
        cls, visits: Visits, products: ProductFacts, tables: dict[str, LinkTable]
    ) -> "Statistics":
        today = None if visits.days is None else float(visits.days.max())
        links = [f"cart: {TOGETHER}", f"cart: {COMPLETES}"]
        links += [f"taste: {TOGETHER}", f"taste: {SAME_CUSTOMERS}"]
        links += [f"lately: {FOLLOWS}", f"lately: {SAME_CUSTOMERS}", f"profile: {AUDIENCES}"]
        for name in products.groupings:
            links.append(f"history: same {name}")
            if f"goes with its {name}" in tables:
                links += [f"cart: same {name}", f"cart: goes with its {name}"]
        if products.namesakes is not None:
            links += [f"cart: {NAMESAKES}", f"taste: {NAMESAKES}"]
        signals = item_signals(visits, products.groupings)
        customers = CustomerMemory.of(visits, today)
        return cls(today, signals, tables, tuple(links), customers, TASTE_ITEMS)


def link_tables(visits: Visits, products: ProductFacts, seed: int) -> dict[str, LinkTable]:
    tables = sales_tables(visits, seed)
    tables[AUDIENCES] = audiences(visits.history, seed, visits.threads)
    for place, (name, groups) in enumerate(products.groupings.items()):
        tables[f"same {name}"] = within_groups(groups)
        if place == 0:  # the most telling attribute
            tables[f"goes with its {name}"] = between_groups(visits, seed, groups)
    if products.namesakes is not None:
        tables[NAMESAKES] = LinkTable(products.namesakes)
    return tables
