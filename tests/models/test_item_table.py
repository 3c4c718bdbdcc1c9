"""The item table on its way from baskets to a saved model."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from shops import shop

import fastrec as fr
from fastrec._kernels import native
from fastrec.data.ids import Ids
from fastrec.data.items import ItemTable, TextAttribute
from fastrec.models.base import Model

TABLE = ItemTable(
    Ids(["new", "tea", "jam"]),
    np.array(["Novelty", "Tea", ""], object),
    {
        "brand": TextAttribute(np.array([0, 1, -1], np.int32), ("Acme", "Own")),
        "price": np.array([9.0, 2.5, 3.0]),
    },
)
ORDERS = shop(("ann", ["jam", "egg"]), ("bob", ["jam", "tea"]), ("ann", ["jam", "egg"]))
SHOP = replace(ORDERS, item_table=TABLE, names=np.array(["Egg", "Jam", "TEA"], object))


@dataclass(eq=False, repr=False)
class Dearest(Model):
    _scores_unsold = True
    _scores_empty_queries = True

    def _learn(self, visits):
        prices = visits.item_table.attributes["price"][: visits.n_items]
        return {"prices": np.nan_to_num(prices).astype(np.float32)}

    def _scorer(self, learned, catalogue):
        return lambda queries: native.Precomputed(learned["prices"][None], len(queries.rows))


def test_sold_items_come_first_and_the_table_is_saved(tmp_path):
    fr.BoughtTogether().fit(SHOP).save(tmp_path / "model")
    model = fr.load(tmp_path / "model")
    table = model.catalogue.item_table
    assert list(table.ids) == ["jam", "egg", "tea", "new"]
    assert table.names.tolist() == ["Jam", "Egg", "Tea", "Novelty"]
    assert table.attributes["brand"].values == ("Acme", "Own")
    assert table.attributes["brand"].codes.tolist() == [-1, -1, 1, 0]
    np.testing.assert_array_equal(table.attributes["price"], [3, np.nan, 2.5, 9])
    assert model.items.tolist() == model.recommend().items == ["jam", "egg", "tea"]
    assert model.recommend(["new"]).unknown == ["new"]


def test_a_model_may_score_unsold_items_and_empty_queries():
    model = Dearest().fit(SHOP).with_history(shop(("eve", ["new"])))
    assert model.recommend().items == ["new", "jam", "tea", "egg"]
    assert model.recommend_batch([[], []], n=1)["name"].tolist() == ["Novelty"] * 2
    assert model.recommend(sold_within=10**6).items == ["jam", "tea", "egg"]
    assert model.recommend(customer="eve", repeats="only").items == ["new"]


def test_derived_baskets_keep_the_table():
    for baskets in (*SHOP.split(1), SHOP.take([0]), SHOP.filter(customers=["ann"])):
        assert baskets.item_table is TABLE
    assert pickle.loads(pickle.dumps(SHOP)).item_table.ids == TABLE.ids


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({"drop_items": ["tea"]}, ["new", "jam"]),
        ({"drop_items": ["new"]}, ["tea", "jam"]),
        ({"items": iter(["jam", "egg"])}, ["jam"]),
        ({"min_item_buyers": 2}, ["new", "jam"]),
    ],
)
def test_a_dropped_item_does_not_come_back_as_an_unsold_one(options, left):
    assert list(SHOP.filter(**options).item_table.ids) == left


def test_whole_number_ids_stay_numbers_beside_a_table_of_text():
    table = ItemTable(Ids(["7", "5"])).starting_with(ItemTable(Ids([5, 6])))
    assert list(table.ids) == [5, 6, 7]


def test_columns_must_fit_the_ids():
    with pytest.raises(ValueError, match="2 items, but 1 of 'price'"):
        ItemTable(Ids([1, 2]), None, {"price": np.ones(1)})
