"""Files of items to exclude or to choose from, for everyone, by customer or by store."""

import re
from pathlib import Path

from fastrec.cli.errors import MisuseError
from fastrec.cli.text import note, some
from fastrec.data.ids import Id
from fastrec.data.reading.carts import Carts, read_carts
from fastrec.data.reading.options import Options
from fastrec.data.report import counted
from fastrec.models.base import Model
from fastrec.serving.request import SharedAndOwn

# Words of headers. A column of the first kind says where or for whom a line holds.
_STORE = """
    store shop branch outlet filiale laden magasin boutique tienda sucursal loja filial negozio
    winkel sklep
"""
_SCOPE = f"""
    {_STORE} site location warehouse depot region market country city area zone channel segment
    audience tier lager markt almacén
"""
_IDENTIFYING = "id no nr num number nummer code key name"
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


def read_item_lists(path: Path, options: Options, offers: bool, model: Model) -> SharedAndOwn:
    """A line with no customer holds for everyone. `offers` says that the items are candidates.

    Candidates by store go to the `model`'s customers who usually shop there.
    """
    carts = read_carts(path, **options)
    lists, unused = _lists_of(carts), carts.unused_columns
    if not lists.own and len(carts) > 1 and carts.ids.dtype.hasobject:
        raise MisuseError(
            f"{path} has a column of carts, which would be ignored, so that each line held for "
            "every cart: remove it, or give each line's customer in a column called customer"
        )
    stores = [column for column in unused if _names_stores(column)]
    if offers and stores and not lists.own:
        if len(model.catalogue.stores.ids):
            lists = _by_usual_store(path, options, stores, model)
            unused = [column for column in unused if column not in stores]
        elif _varies(path, options, stores[0]):
            raise MisuseError(
                f"{path} has stock by store, in the column {stores[0]!r}, but the model's orders "
                "named no customer's store: fit it on orders with a column called store, or keep "
                "one store's lines and remove the column"
            )
    repeats = not lists.own and len(set(lists.shared)) < len(lists.shared)
    for column in unused:
        words = _words(column)
        # Where items repeat, an unknown column is likely to be what sets their lines apart.
        divides = words & {*_SCOPE.split()} or (repeats and not words & {*_DESCRIPTIVE.split()})
        decides = offers and words & {*_AVAILABILITY.split()}
        if decides or (divides and _varies(path, options, column)):
            raise MisuseError(
                f"{path} has the column {column!r}, which would be ignored, so that each line held "
                "whatever it says: keep the lines that apply and remove the column, or if it "
                "holds customers, call it customer"
            )
    return lists


def _by_usual_store(path: Path, options: Options, columns: list[str], model: Model) -> SharedAndOwn:
    """Of several `columns`, such as a store's id and its name, the one that the model knows."""
    known = model.catalogue.stores.ids
    readings = [_lists_of(_grouped_by(path, options, column)) for column in columns]
    stock = max(readings, key=lambda each: known.mask([*each.own]).sum())
    by_store: dict[Id, list[Id]] = {}
    for code, items in zip(known.codes([*stock.own]), stock.own.values(), strict=True):
        if code >= 0:
            by_store.setdefault(known.values.item(code), []).extend(items)
    if not by_store:
        raise MisuseError(
            f"no customer usually shops at the stores in {path}, {some([*stock.own], 5) or 'none'}"
            f": the model's orders name {some([*known], 5)}"
        )
    own = {who: by_store[store] for who, store in model.usual_stores.items() if store in by_store}
    note(
        f"stock: {counted(len(by_store), 'store')}, the usual ones of {len(own):,} of "
        f"{counted(len(model.customers), 'customer')}. The others, and guests, get none of it"
    )
    if lacking := [store for store in known if store not in by_store]:
        note(f"{path} lacks some customers' usual stores: {some(lacking)}", "warning")
    return SharedAndOwn(stock.shared, own)


def _lists_of(carts: Carts) -> SharedAndOwn:
    pairs = zip(carts.customers.tolist(), carts.baskets(), strict=True)
    shared: list[Id] = [item for customer, items in pairs if customer is None for item in items]
    return SharedAndOwn(shared, carts.by_customer())


def _names_stores(header: str) -> bool:
    """As "Store No." does, and "store_stock" does not."""
    store, suffix = ("|".join(words.split()) for words in (_STORE, _IDENTIFYING))
    return bool(re.fullmatch(f"({store})({suffix})?", re.sub(r"[\W_]", "", header.casefold())))


def _words(header: str) -> set[str]:
    words = {*re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header).casefold())}
    return words | {word.removesuffix("s") for word in words}


def _grouped_by(path: Path, options: Options, column: str) -> Carts:
    """The file with `column` in the place of the customer."""
    as_customers: Options = {"customer": column, "guests": []}
    return read_carts(path, **options | as_customers)


def _varies(path: Path, options: Options, column: str) -> bool:
    return len(set(_grouped_by(path, options, column).customers.tolist())) > 1
