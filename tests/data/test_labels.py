import numpy as np

from fastrec.data.ids import Ids
from fastrec.data.items import ItemTable, TextAttribute


def labels(names=None, **columns):
    attributes = {}
    for header, cells in columns.items():
        values = tuple(dict.fromkeys(filter(None, cells)))
        codes = [values.index(cell) if cell else -1 for cell in cells]
        attributes[header] = TextAttribute(np.array(codes, np.int32), values)
    attributes["cost"] = np.arange(4.0)
    return ItemTable(Ids(range(4)), names and np.array(names, object), attributes).labels.tolist()


def test_an_item_without_a_name_shows_its_kind_brand_and_size():
    assert labels(
        ["", "", "", "Rye loaf"],
        supplier=["a", "b", "c", "d"],
        department=["FOOD"] * 4,
        package_size=["1    L", None, None, "1 KG"],
        brand=["Own", "Own", None, "Own"],
        category=["ICE CREAM", "BREAD", None, "BREAD"],
        product_type=["PREMIUM", "BREAD", None, "RYE"],
    ) == ["ICE CREAM, PREMIUM, Own, 1 L", "BREAD, Own", "", "Rye loaf"]


def test_a_code_comes_with_its_header_and_gives_way_to_words():
    codes = ["11", "12", "13", None]
    assert labels(subclass=codes) == ["subclass 11", "subclass 12", "subclass 13", ""]
    assert labels(aisle_id=codes, aisle=["tea"] * 4) == ["tea"] * 4


def test_unfamiliar_headers_serve_but_numbers_never_do():
    assert labels(soort=["thee", "kaas", "thee", None]) == ["thee", "kaas", "thee", ""]
    assert labels() == [""] * 4
