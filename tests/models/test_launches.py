"""The ranker on products that have not sold, which it knows by their attributes or their names."""

import numpy as np
import pandas as pd
import pytest

import fastrec as fr
from fastrec.models.catalogue import Catalogue
from fastrec.models.ranker.products import ProductFacts

KINDS = ["cat", "dog", "baby", "wine", "tea", "garden"]
SOLD, UNSOLD = 40, 3  # products of each kind


def orders():
    """Each customer keeps to one kind, and every kind launches a product every few days."""
    rng, lines = np.random.default_rng(0), []
    for basket in range(3000):
        customer = rng.integers(180)
        on_sale = 10 + (SOLD - 10) * basket // 2700
        for number in rng.choice(min(on_sale, SOLD), 3, replace=False):
            item = f"{KINDS[customer % len(KINDS)]}{number}"
            lines.append(
                (
                    basket,
                    f"c{customer}",
                    pd.Timestamp(2024, 1, 1) + pd.Timedelta(hours=basket),
                    item,
                )
            )
    return pd.DataFrame(lines, columns=["basket", "customer", "time", "item"])


def products(known_by, unsold=UNSOLD):
    rng = np.random.default_rng(1)
    rows = [(f"{kind}{n}", kind, n) for kind in KINDS for n in range(SOLD + unsold)]
    table = pd.DataFrame(rows, columns=["item", "category", "number"])
    if known_by == "name":
        return table.assign(name=table.category + " thing " + table.item)[["item", "name"]]
    return table[["item", "category"]].assign(shelf=rng.choice([*"abcde"], len(table)))


@pytest.fixture(scope="module", params=["category", "name"])
def model(request):
    return fr.BasketRanker().fit(fr.read(orders(), products=products(request.param)))


def kind_of(item):
    return item.rstrip("0123456789")


def launches(model):
    unsold = model.items[model.catalogue.popularity == 0].tolist()
    assert len(unsold) == UNSOLD * len(KINDS)
    return unsold


def test_a_customer_is_offered_the_launches_of_their_kind(model):
    for number, kind in enumerate(KINDS):
        top = model.recommend(customer=f"c{number}", n=UNSOLD, candidates=launches(model))
        assert [*map(kind_of, top)] == [kind] * UNSOLD


def test_a_launch_in_a_guests_cart_brings_proven_items_of_its_kind(model):
    for item in launches(model)[::UNSOLD]:
        top = model.recommend([item], n=5)
        assert not top.unknown
        # By chance one in six would be. By names alone, the last places vary with the seed.
        assert [*map(kind_of, top)].count(kind_of(item)) >= 3


def test_a_launch_is_explained(model):
    reasons = model.explain([], "c0", f"cat{SOLD}").reasons
    assert "not sold yet" in [reason.text for reason in reasons]
    assert any("cat" in reason.text and reason.contribution > 0 for reason in reasons)


def test_no_reason_says_that_an_unsold_product_was_bought(model):
    texts = [reason.text for reason in model.explain([], "c0", f"cat{SOLD}").reasons]
    assert not any("bought" in text for text in texts)
    assert any("this customer buys" in text for text in texts)


def test_a_launch_is_named_plainly_whatever_type_its_id_comes_in(model):
    assert repr(model.explain([], None, np.str_(f"cat{SOLD}"))).startswith(f"'cat{SOLD}' scores")


def test_a_reason_gives_a_shared_name_once():
    lines = [(basket, item) for basket in range(30) for item in ("a", "b", "spoon")]
    table = pd.DataFrame({"item": ["a", "b", "spoon"], "name": ["Yogurt", "Yogurt", "Spoon"]})
    baskets = fr.read(pd.DataFrame(lines, columns=["basket", "item"]), products=table)
    reasons = fr.BasketRanker().fit(baskets).explain(["a", "b"], None, "spoon").reasons
    assert [each.text for each in reasons if each.signal == "cart"] == ["goes with 'Yogurt'"]


def test_discontinued_products_crowd_nothing_out():
    """So many that the catalogue needs two stages."""
    model = fr.BasketRanker().fit(fr.read(orders(), products=products("category", unsold=900)))
    offers = model.recommend_batch(n=20)
    assert len(model.items) > 5000
    assert set(offers["item"]) <= set(orders()["item"])
    usual = offers["customer"].str[1:].astype(int).map(lambda number: KINDS[number % len(KINDS)])
    assert (offers["item"].map(kind_of) == usual).all()


def test_an_attribute_that_says_nothing_is_left_out():
    baskets = fr.read(orders(), products=products("category"))
    visits = Catalogue.of(baskets, 1, with_unsold=True)[1]
    assert [*ProductFacts.of(visits).groupings] == ["'category'"]


def test_discontinued_products_of_which_the_table_tells_nothing_go_last():
    rng, sales = np.random.default_rng(0), 1 / np.arange(1, 121)
    lines = [
        (basket, f"c{basket % 18}", f"i{item}")
        for basket in range(150)
        for item in rng.choice(120, 4, replace=False, p=sales / sales.sum())
    ]
    table = pd.DataFrame({"item": [f"i{n}" for n in range(5000)], "price": rng.random(5000)})
    baskets = fr.read(pd.DataFrame(lines, columns=["basket", "customer", "item"]), products=table)
    model = fr.BasketRanker().fit(baskets)
    scores, is_sold = model.score([[]], [None])[0], model.products["lines_sold"].to_numpy() > 0
    assert scores[~is_sold].max() < scores[is_sold].min()
