"""Files of items to exclude or to choose from, for everyone or by customer."""

import re
from pathlib import Path
from typing import Any

from fastrec.cli.errors import MisuseError
from fastrec.data.reading import read_carts
from fastrec.serving.request import Id, SharedAndOwn

# Words of headers. A column of the first kind says where or for whom a line holds.
_SCOPE = """
    store shop branch outlet site location warehouse depot region market country city area zone
    channel segment audience tier filiale laden lager markt magasin boutique tienda sucursal
    almacén loja filial negozio winkel sklep
"""
# One of the second says whether it holds at all.
_AVAILABILITY = """
    status state available availability instock stocked active enabled listed delisted discontinued
    sold oos eligible allowed blocked excluded verfügbar lieferbar aktiv disponible actif activo
"""
# One of the third describes an item, or is in our own output.
_DESCRIPTIVE = """
    name title description price cost margin brand category department size colour color weight
    rank score why reason note comment date time
"""


def read_item_lists(path: Path, options: dict[str, Any], offers: bool) -> SharedAndOwn:
    """A line with no customer holds for everyone. `offers` says that the items are candidates."""
    carts = read_carts(path, **options)
    pairs = zip(carts.customers.tolist(), carts.baskets(), strict=True)
    shared: list[Id] = [item for customer, items in pairs if customer is None for item in items]
    own = carts.by_customer()
    if not own and len(carts) > 1 and carts.ids.dtype.hasobject:
        raise MisuseError(
            f"{path} has a column of carts, which would be ignored, so that each line held for "
            "every cart: remove it, or give each line's customer in a column called customer"
        )
    repeats = not own and len(set(shared)) < len(shared)
    for column in carts.unused_columns:
        words = {*re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", column).casefold())}
        words |= {word.removesuffix("s") for word in words}
        # Where items repeat, an unknown column is likely to be what sets their lines apart.
        divides = words & {*_SCOPE.split()} or (repeats and not words & {*_DESCRIPTIVE.split()})
        decides = offers and words & {*_AVAILABILITY.split()}
        if decides or (divides and _varies(path, options, column)):
            raise MisuseError(
                f"{path} has the column {column!r}, which would be ignored, so that each line held "
                "whatever it says: keep the lines that apply and remove the column, or if it "
                "holds customers, call it customer"
            )
    return SharedAndOwn(shared, own)


def _varies(path: Path, options: dict[str, Any], column: str) -> bool:
    as_customers: dict[str, Any] = {"customer": column, "guests": []}
    return len(set(read_carts(path, **options | as_customers).customers.tolist())) > 1
