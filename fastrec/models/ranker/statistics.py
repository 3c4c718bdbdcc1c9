"""All that the ranker counts in the baskets. Its signals are read from this."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from fastrec.data.shapes import Shape
from fastrec.models.ranker.customers import CustomerMemory
from fastrec.models.ranker.items import item_signals
from fastrec.models.ranker.products import Products
from fastrec.models.ranker.tables import (
    COMPLETES,
    SAME_CUSTOMERS,
    TOGETHER,
    LinkTable,
    group_tables,
    sales_tables,
)
from fastrec.models.visits import Visits

TASTE_ITEMS = 64
NAMESAKES = "names"


@dataclass(frozen=True, eq=False)
class Statistics:
    """`links` names the link signals. "cart: TABLE" sums a table's rows over the cart. "taste:
    TABLE" sums them over `taste_items` of the customer's items at most, and "history: TABLE" over
    all."""

    today: float | None
    item_signals: dict[str, Annotated[np.ndarray, Shape("items")]]
    tables: dict[str, LinkTable]
    links: tuple[str, ...]
    customers: CustomerMemory
    taste_items: int

    @classmethod
    def of(cls, visits: Visits, products: Products, tables: dict[str, LinkTable]) -> "Statistics":
        today = None if visits.days is None else float(visits.days.max())
        links = [f"cart: {TOGETHER}", f"cart: {COMPLETES}"]
        links += [f"taste: {TOGETHER}", f"taste: {SAME_CUSTOMERS}"]
        for name in products.groupings:
            links += [f"history: same {name}", f"cart: same {name}", f"cart: goes with its {name}"]
        if products.namesakes is not None:
            links += [f"cart: {NAMESAKES}", f"taste: {NAMESAKES}"]
        signals = item_signals(visits, products.groupings)
        customers = CustomerMemory.of(visits, today)
        return cls(today, signals, tables, tuple(links), customers, TASTE_ITEMS)


def link_tables(visits: Visits, products: Products, seed: int) -> dict[str, LinkTable]:
    tables = sales_tables(visits, seed)
    for name, groups in products.groupings.items():
        tables |= group_tables(visits, seed, name, groups)
    if products.namesakes is not None:
        tables[NAMESAKES] = LinkTable(products.namesakes)
    return tables
