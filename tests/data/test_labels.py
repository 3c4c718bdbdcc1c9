import numpy as np

import fastrec as fr
from fastrec.cli.lists import item_label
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


def test_an_item_without_a_name_shows_its_id_kind_brand_and_size():
    assert labels(
        ["", "", "", "Rye loaf"],
        supplier=["a", "b", "c", "d"],
        department=["FOOD"] * 4,
        package_size=["1    L", None, None, "1 KG"],
        brand=["Own", "Own", None, "Own"],
        category=["ICE CREAM", "BREAD", None, "BREAD"],
        product_type=["PREMIUM", "BREAD", None, "RYE"],
    ) == ["0 (ICE CREAM, PREMIUM, Own, 1 L)", "1 (BREAD, Own)", "", "Rye loaf"]


def test_a_code_comes_with_its_header_and_gives_way_to_words():
    codes = ["11", "12", "13", None]
    assert labels(subclass=codes) == ["0 (subclass 11)", "1 (subclass 12)", "2 (subclass 13)", ""]
    assert labels(aisle_id=codes, aisle=["tea"] * 4) == [f"{id} (tea)" for id in range(4)]


def test_unfamiliar_headers_serve_but_numbers_never_do():
    assert labels(soort=["thee", "kaas", "thee", None]) == ["0 (thee)", "1 (kaas)", "2 (thee)", ""]
    assert labels() == [""] * 4


def test_lists_and_reasons_tell_the_items_of_one_category_apart():
    shop = fr.datasets.example_shop()
    model = fr.BasketRanker().fit(fr.read(shop.orders, products=shop.products.drop(columns="name")))
    offers = model.recommend(["pasta"], n=40)
    assert len(set(offers.names)) == len(offers)
    reasons = [reason.text for reason in model.explain(["pasta"], None, "pesto").reasons]
    assert "goes with 'pasta (pasta)'" in reasons
    assert item_label(model, "pesto") == "pesto (sauces)"
