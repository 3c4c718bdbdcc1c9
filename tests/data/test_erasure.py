from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from shops import shop

import fastrec as fr
from fastrec.data.ids import Ids
from fastrec.data.items import ItemTable, TextAttribute
from fastrec.models.registry import MODULES

PERSON = "zoë@example.com"
TRACES = ["example.com", "private-item", "Engraved locket", "Far Island", "Rare brand"]


@pytest.fixture(scope="module")
def lines():
    """A regular customer, alone at a store and in buying one item, who made the last purchase."""
    baskets = fr.datasets.synthetic(customers=60, items=30, lines=1500, guests=0.1)
    frame = baskets.to_frame().drop(columns="count").astype({"customer": "string", "item": str})
    frame["customer"] = frame["customer"].replace(frame["customer"].mode()[0], PERSON)
    frame["name"] = "Thing " + frame["item"]
    frame["store"] = np.where(frame["customer"].fillna("") == PERSON, "Far Island", "High Street")
    frame["brand"], frame["price"] = "Usual", frame["item"].astype(int) + 0.5
    late = frame["time"].max() + pd.Timedelta(days=3)
    theirs = "Engraved locket", "Far Island", "Rare brand", 99.0
    frame.loc[len(frame)] = [10**6, PERSON, "private-item", late, *theirs]
    return frame


@pytest.mark.parametrize("name", MODULES)
def test_the_saved_file_is_that_of_a_shop_that_never_had_them(name, lines, tmp_path):
    def saved(baskets):
        getattr(fr, name)().fit(baskets).save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    erased = saved(fr.read(lines).filter(drop_customers=[PERSON]))
    assert erased == saved(fr.read(lines[lines["customer"].fillna("") != PERSON]))
    assert erased == saved(fr.read(lines, drop_customers=[PERSON]))
    whole = saved(fr.read(lines))
    for trace in TRACES:
        assert trace.encode() in whole
        assert trace.encode() not in erased


def test_erasing_while_reading_takes_their_lines_out_of_shared_items_too():
    theirs = [("ann", order, "mug", "Mug for Ann", "Gifts", 90.0) for order in range(9)]
    others = [("bob", 10, "mug", "Mug", "Kitchen", 4.0), ("cy", 11, "mug", "Mug", "Kitchen", 4.0)]
    rows = [*theirs, ("ann", 9, "locket", "Locket", "Gifts", 50.0), *others]
    columns = ["customer", "order_id", "item", "description", "category", "price"]
    products = pd.DataFrame({"item": ["mug", "locket", "pan"], "brand": ["A", "B", "C"]})
    baskets = fr.read(pd.DataFrame(rows, columns=columns), products=products, drop_customers="ann")
    known = fr.Popularity().fit(baskets).products
    assert known.index.tolist() == ["mug", "pan"]
    assert known.loc["mug", ["name", "category", "price"]].tolist() == ["Mug", "Kitchen", 4.0]
    assert baskets.report.left_out == {"drop_customers": 10}


@pytest.mark.parametrize("spelling", [17850, 17850.0, "17850", "17850.0", " 17850 "])
@pytest.mark.parametrize("stored", [17850, "17850", "17850.0"])
def test_any_spelling_finds_the_person(stored, spelling):
    baskets = shop((stored, "ab"), (type(stored)(5), "bc"), (None, "cd"))
    for chosen in ([spelling], spelling):
        kept = baskets.filter(drop_customers=chosen)
        assert (len(kept), kept.n_customers, list(kept.items)) == (2, 1, ["b", "c", "d"])


def test_all_the_spellings_in_one_file_go_together():
    baskets = shop(("a", "ab"), ("b", "bc"), ("c", "cd"), ("d", "de"))
    baskets = replace(baskets, customer_ids=Ids(["7", "7.0", "007", "zoë"]))
    assert list(baskets.filter(drop_customers=[7, "zoe\u0308"]).customers) == ["007"]
    baskets = replace(baskets, customer_ids=Ids(["Ann@Shop.org", "ann@shop.org", "bob", "Bob"]))
    assert list(baskets.filter(drop_customers=["ANN@SHOP.ORG", "bob"]).customers) == ["Bob"]


@pytest.mark.parametrize("chosen", [["ann", "anne"], [None], [""], ["ANN"]])
def test_an_id_that_matches_nobody_is_refused(chosen):
    with pytest.raises(ValueError, match="drop_customers lists ids with no purchase"):
        shop(("ann", "ab"), (None, "bc")).filter(drop_customers=chosen)


def test_a_person_is_found_outside_the_days_that_are_kept():
    baskets = shop(("ann", "ab"), ("bob", "bc"))
    assert len(baskets.filter(drop_customers=["ann"], since="2024-01-02")) == 1
    assert len(baskets.filter(drop_customers=[])) == 2


def test_what_only_they_bought_leaves_the_item_table(tmp_path):
    brands = TextAttribute(np.array([0, 1, 2], np.int32), ("Rare brand", "Usual", "Unsold"))
    names = np.array(["Engraved locket", "Bread", "Cake"], object)
    table = ItemTable(Ids(["a", "b", "c"]), names, {"brand": brands})
    baskets = replace(shop(("ann", "ab"), ("bob", "b")), item_table=table)
    fr.Popularity().fit(baskets.filter(drop_customers=["ann"])).save(tmp_path / "model")
    saved = (tmp_path / "model").read_bytes()
    assert b"Rare brand" not in saved and b"locket" not in saved
    left = fr.load(tmp_path / "model").catalogue.item_table
    brands = left.attributes["brand"]
    assert [brands.values[code] for code in brands.codes] == ["Usual", "Unsold"]
