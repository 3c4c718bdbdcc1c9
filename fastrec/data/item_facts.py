"""The item table, from a shop's table of products and from what its orders say of their items."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastrec.data.attributes import attribute_of, blanked, median_prices, of_items
from fastrec.data.ids import Ids, StoredId
from fastrec.data.items import ItemTable, TextAttribute
from fastrec.data.products import ProductTable, alike, without_zeros
from fastrec.data.reading.column import Column
from fastrec.data.reading.lines import Lines
from fastrec.data.reading.words import is_a, key, roles_of


def item_table(
    products: ProductTable | None,
    lines: Lines,
    item_codes: np.ndarray,
    sold: Ids,
    left_out: list[StoredId],
) -> ItemTable | None:
    """The sold items and then the unsold, without those `left_out`.

    `item_codes` has the item of each line that is kept. The table's word goes before the orders'.
    """
    table = ItemTable(sold)
    if products:
        listed = products.items
        rows = listed.ids.codes(sold)
        unsold = ~listed.ids.mask(sold)
        # Offered as a new product, 123 would be the sold item 00123 under a wrong id.
        twins = unsold & alike(listed.ids, sold.take(rows < 0), without_zeros)
        unwanted = unsold & listed.ids.mask(left_out) | twins
        table = listed.where(~unwanted).starting_with(table)
        lines.notes.append(
            f"the product table {products.source} is joined on {products.id_column!r}: it has "
            f"{np.count_nonzero(rows >= 0):,} of the {len(sold):,} sold items, "
            f"and {len(table) - len(sold):,} unsold products"
        )
        if twins.any():
            lines.notes.append(f"{twins.sum():,} of its ids match only without their leading zeros")

    attributes, padding = dict(table.attributes), (0, len(table) - len(sold))
    for _, name, column in lines.attributes:
        if key(name) not in map(key, attributes) and name not in lines.chosen.values():
            per_item = of_items(blanked(column).take(lines.keep), item_codes, len(sold))
            if len(per_item.values):
                padded = Column(
                    np.pad(per_item.codes, padding, constant_values=-1), per_item.values
                )
                attributes[name] = attribute_of(name, padded)
    paid = median_prices(lines.columns, lines.keep, item_codes, len(sold))
    prices = np.pad(paid, padding, constant_values=np.nan)
    if (listed_prices := _listed_prices(table)) is not None:
        prices = np.where(np.isnan(listed_prices), prices, listed_prices)
    if not (np.isnan(prices).all() or isinstance(attributes.get("price"), TextAttribute)):
        attributes["price"] = prices
    return replace(table, attributes=attributes) if products or attributes else None


def _listed_prices(table: ItemTable) -> np.ndarray | None:
    numeric = {name: v for name, v in table.attributes.items() if isinstance(v, np.ndarray)}
    named = [name for name in numeric if "price" in roles_of(name) or is_a("list_price", name)]
    return numeric[min(named, key=lambda name: name != "price")] if named else None
