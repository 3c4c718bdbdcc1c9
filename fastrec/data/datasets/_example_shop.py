"""The small made-up grocer of the manual's examples."""

from __future__ import annotations

from datetime import date, timedelta
from random import Random
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

_PRICES_BY_CATEGORY = {
    "dairy": {"milk": 1.2, "butter": 2.4, "yoghurt": 0.9},
    "bakery": {"bread": 1.8, "bagels": 2.1, "croissants": 2.6},
    "pasta": {"pasta": 1.1, "gnocchi": 1.9, "ravioli": 2.8},
    "sauces": {"pesto": 2.5, "curry paste": 2.2, "salsa": 1.7},
    "cheese": {"parmesan": 4.2, "cheese": 3.1},
    "hot drinks": {"tea": 2.3, "coffee": 4.9, "cocoa": 3.2},
    "spreads": {"jam": 1.9, "honey": 3.8},
    "fruit": {"bananas": 1.0, "apples": 1.6, "avocados": 2.0},
    "breakfast": {"eggs": 2.2, "bacon": 3.4, "muesli": 2.9},
    "pantry": {"rice": 1.4, "coconut milk": 1.5, "tortillas": 1.6, "biscuits": 1.3},
    "drinks": {"red wine": 7.5, "beer": 5.5},
    "fuel": {"petrol": 40.0},
    "fees": {"POST": 3.5},
}
# A meal's parts, each with the share of its shoppers who buy it. "a|b" are alternatives.
_MEALS = [
    {"pasta|gnocchi|ravioli": 0.95, "pesto": 0.85, "parmesan": 0.55, "red wine": 0.25},
    {"bread|bagels|croissants": 0.95, "butter": 0.7, "jam|honey": 0.5},
    {"tea|coffee|cocoa": 0.95, "milk": 0.8, "biscuits": 0.4},
    {"rice": 0.9, "curry paste": 0.8, "coconut milk": 0.6, "beer": 0.25},
    {"tortillas": 0.9, "salsa": 0.8, "avocados": 0.55, "cheese": 0.35},
    {"eggs": 0.95, "bacon": 0.6, "bread": 0.3},
    {"muesli": 0.9, "yoghurt": 0.7, "bananas|apples": 0.5},
]
_EXTRAS = {"milk": 0.15, "bananas": 0.1, "petrol": 0.08, "POST": 0.05}
_HABITS = ["coffee", "tea", "eggs", "apples", "yoghurt", "beer", "bread"]
_OUT_OF_STOCK = {"north": {"ravioli", "honey"}, "south": {"bagels", "beer", "cocoa"}}
_CUSTOMERS, _DAYS, _ORDERS_A_DAY = 300, 120, 20


class ExampleShop(NamedTuple):
    """A shop's three tables, as it would export them."""

    orders: pd.DataFrame
    products: pd.DataFrame
    stock: pd.DataFrame


def example_shop() -> ExampleShop:
    """A small made-up grocer whose items have readable ids, such as "pasta" and "pesto".

    Its customers buy the parts of a few meals, and each has one item that they buy on most visits.
    It is always the same. It shows how fastrec is used, and says nothing of how well a model does.

    Returns
    -------
    ExampleShop
        The frames `orders` (order_id, customer_id, date, store, item), `products` (item, name,
        category, price) and `stock` (store, item).

    Examples
    --------
    >>> import fastrec as fr
    >>> shop = fr.datasets.example_shop()
    >>> len(fr.read(shop.orders, products=shop.products))
    2400
    """
    import pandas as pd

    products = [
        (item, item.capitalize(), category, price)
        for category, prices in _PRICES_BY_CATEGORY.items()
        for item, price in prices.items()
    ]
    stock = [
        (store, item)
        for store, missing in _OUT_OF_STOCK.items()
        for item, *_ in products
        if item not in missing
    ]
    return ExampleShop(
        pd.DataFrame(_order_lines(), columns=["order_id", "customer_id", "date", "store", "item"]),
        pd.DataFrame(products, columns=["item", "name", "category", "price"]),
        pd.DataFrame(stock, columns=["store", "item"]),
    )


def _order_lines() -> list[tuple[int, str | None, date, str, str]]:
    draw, lines = Random(0), []
    favourite_meals = [draw.sample(_MEALS, 3) for _ in range(_CUSTOMERS)]
    for order in range(_DAYS * _ORDERS_A_DAY):
        day = date(2024, 1, 1) + timedelta(order // _ORDERS_A_DAY)
        shopper = draw.randrange(_CUSTOMERS)
        customer = None if draw.random() < 0.05 else f"{shopper:05}"
        store = "north" if shopper % 2 else "south"
        meal = draw.choice(favourite_meals[shopper] if draw.random() < 0.8 else _MEALS)
        shares = _EXTRAS | meal | {_HABITS[shopper % len(_HABITS)]: 0.8}
        parts = [part for part, share in shares.items() if draw.random() < share] or ["milk"]
        items = dict.fromkeys(draw.choice(part.split("|")) for part in parts)
        lines += [(1001 + order, customer, day, store, item) for item in items]
    return lines
