"""`where`, `where_not`, `max_per`, `boost` and prepared lists."""

import pickle
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from shops import shop

import fastrec as fr
from fastrec.data.ids import Ids
from fastrec.data.items import ItemTable, TextAttribute
from fastrec.models.ranker.first_stage import SMALL_CATALOGUE
from fastrec.models.registry import MODULES
from fastrec.options import OptionError
from fastrec.serving import batches
from fastrec.serving.answers import encode
from fastrec.serving.cache import MOST_ENTRIES
from fastrec.serving.request import Request

TWO_STAGE = "two-stage ranker"


def described(baskets, products):
    attributes = {}
    for name, column in products.items():
        if column.dtype == float:
            attributes[name] = column.to_numpy()
        else:
            codes, values = pd.factorize(column)
            attributes[name] = TextAttribute(codes.astype(np.int32), tuple(values))
    return replace(baskets, item_table=ItemTable(Ids(products.index), None, attributes))


@cache
def grocer(items):
    """Its table lacks five sold items, and has five unsold ones."""
    baskets = fr.datasets.synthetic(customers=300, items=items, lines=30 * items, seed=3)
    ids = [*baskets.items[5:], *range(10**6, 10**6 + 5)]
    draw = np.random.default_rng(0).choice
    columns = {
        "category": draw([*"abcdefghijkl", None], len(ids)),
        "brand": draw(["Own", "Acme", "Zest", None], len(ids)),
        "price": draw([1, 2.5, 10, np.nan], len(ids)),
    }
    return described(baskets, pd.DataFrame(columns, ids))


@cache
def fitted(name):
    if name == TWO_STAGE:
        model = fr.BasketRanker().fit(grocer(SMALL_CATALOGUE + 500))
        assert model._state.learned.for_carts.first_stage
        return model
    return getattr(fr, name)().fit(grocer(400))


def some_rules(generator, model):
    def some(values):
        return generator.choice(np.array(values, object), generator.integers(1, 4)).tolist()

    def items():
        ids = generator.choice(model.items, generator.choice([8, 60, len(model.items)])).tolist()
        return model.item_set(ids) if generator.random() < 0.7 else ids

    rules = {
        "where": {"category": some([*"abc", None])} if generator.random() < 0.5 else {"price": 2.5},
        "where_not": {"brand": some(["Own", None]), "category": "d"},
        "max_per": {"category": int(generator.integers(1, 3))}
        | [{}, {"brand": 4}, {"price": 5}][generator.integers(3)],
        "candidates": items(),
        "exclude": items(),
        "repeats": str(generator.choice(["exclude", "only"])),
        "sold_within": 60,
    }
    if isinstance(model, fr.BasketRanker):
        rules["boost"] = "price"
    return {name: value for name, value in rules.items() if generator.random() < 0.45}


def following_rules(ranking, products, rules):
    """The items of a ranking that the rules on attributes and lists let through."""

    def meets(item, conditions):
        for column, values in conditions.items():
            yield products[item][column] in (values if isinstance(values, list) else [values])

    allowed = set(rules.get("candidates", ranking)) - set(rules.get("exclude", ()))
    taken, limits = Counter(), rules.get("max_per", {})
    for item in ranking:
        groups = [(name, products[item][name]) for name in limits if products[item][name]]
        if (
            item in allowed
            and all(meets(item, rules.get("where", {})))
            and not any(meets(item, rules.get("where_not", {})))
            and all(taken[group] < limits[group[0]] for group in groups)
        ):
            taken.update(groups)
            yield item


def rows_of(model):
    products = model.products.astype(object)
    return products.where(products.notna(), None).to_dict("index")


@pytest.mark.parametrize("name", [*MODULES, TWO_STAGE])
def test_the_promises_hold_under_every_rule(name, monkeypatch):
    model, generator = fitted(name), np.random.default_rng(len(name))
    products, customers = rows_of(model), [*model.customers[:3].tolist(), None]
    monkeypatch.setattr(batches, "PIECE_ROWS", 30)
    for _ in range(15):
        rules = some_rules(generator, model)
        others = {key: rules[key] for key in rules.keys() & {"repeats", "sold_within", "boost"}}
        carts = [generator.choice(model.items, generator.integers(3)).tolist() for _ in customers]
        frame = model.recommend_batch(carts, customers, 12, **rules)
        pieces = model.recommend_stream(carts, customers, 12, **rules)
        pd.testing.assert_frame_equal(
            pd.concat(pieces, ignore_index=True), frame, check_dtype=False
        )
        # The search takes another route when each query has lists of its own.
        own = {key: [rules[key]] * len(carts) for key in rules.keys() & {"candidates", "exclude"}}
        pd.testing.assert_frame_equal(
            model.recommend_batch(carts, customers, 12, **rules | own), frame
        )
        for query, (cart, customer) in enumerate(zip(carts, customers, strict=True)):
            whole = model.recommend(cart, customer, 10**6, **rules).items
            ranking = model.recommend(cart, customer, 10**6, **others).items
            if name == TWO_STAGE:  # its shortlist is made of the items that qualify
                uncapped = {key: rules[key] for key in rules.keys() - {"max_per"}}
                qualifying = {*following_rules(ranking, products, uncapped)}
                ranking = model.recommend(cart, customer, 10**6, **uncapped).items
                assert {*ranking} == qualifying
            assert whole == [*following_rules(ranking, products, rules)]
            assert model.recommend(cart, customer, 5, **rules).items == whole[:5]
            assert frame["item"][frame["query"] == query].tolist() == whole[:12]


@pytest.mark.parametrize("method", ["similar_items", "bought_with"])
@pytest.mark.parametrize("name", MODULES)
def test_a_products_lists_follow_the_rules(name, method):
    model, generator = fitted(name), np.random.default_rng(1)
    products, ask = rows_of(model), getattr(model, method)
    for item in model.items[:10]:
        rules = some_rules(generator, model)
        rules = {key: rules[key] for key in rules.keys() - {"repeats", "sold_within", "boost"}}
        expected = [*following_rules(ask(item, 10**6).items, products, rules)]
        assert ask(item, 6, **rules).items == expected[:6]


def test_parquet_files_follow_the_rules(tmp_path):
    model = fitted("ItemCF")
    rules = {"where_not": {"brand": "Own"}, "max_per": {"category": 1}}
    model.recommend_parquet(tmp_path / "out", **rules)
    expected = model.recommend_batch(**rules)["item"].tolist()
    assert pd.read_parquet(tmp_path / "out")["item"].tolist() == expected
    sent = pickle.loads(pickle.dumps(batches.QueryBatch(model, Request(**rules))))
    assert sent.frame()["item"].tolist() == expected


SMALL = fr.Popularity().fit(
    described(
        shop(("ann", "abcde"), ("bob", "abcd"), ("cy", "abc")),
        pd.DataFrame(
            {
                "Brand": ["Own", "OWN", "Ben, Jerry=2", None, "Late"],
                "aisle": ["7", "007", "7", "8", "8"],
                "price": [1, 2.5, np.nan, 0, 3],
            },
            [*"abcdz"],
        ),
    )
)


@pytest.mark.parametrize(
    ("rules", "items"),
    [
        ({"where": {"brand": " own"}}, "ab"),
        ({"where": {"Brand": "Ben, Jerry=2"}}, "c"),
        ({"where": {"Brand": None}}, "de"),
        ({"where": {"Brand": "Late"}}, ""),
        ({"where": {"Brand": []}}, ""),
        ({"where": {}, "where_not": {}, "max_per": {}}, "abcde"),
        ({"where": {"aisle": 7.0}}, "ac"),
        ({"where": {"aisle": np.array([7, 8]), "price": {"1.0", 0}}}, "ad"),
        ({"where": {"price": [np.nan, "2.50"]}}, "bce"),
        ({"where": {"price": True}}, "a"),
        ({"where_not": {"Brand": "Own", "price": 0}}, "ce"),
        ({"max_per": {"brand": 1}}, "acde"),
        ({"max_per": {"price": np.int64(1)}}, "abcde"),
    ],
)
def test_values_match_as_a_person_would_expect(rules, items):
    assert SMALL.recommend(**rules).items == [*items]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"where": {"brnd": "Own"}}, "'brnd', which is no attribute.*'Brand', 'aisle', 'price'"),
        ({"where_not": {"Brand": ["Own", "Onw"]}}, "^where_not.*'Onw'.*'Late', 'OWN', 'Own'"),
        ({"where": {"price": "dear"}}, "no item has.*'0', '1', '2.5', '3'"),
        ({"where": {"price": {"below": 2}}}, "a value or a list"),
        ({"where": "Brand=Own"}, "must be a mapping"),
        ({"max_per": 2}, "must be a mapping"),
        ({"max_per": {"size": 2}}, "^max_per names 'size'"),
        *[({"max_per": {"Brand": bad}}, "whole number") for bad in (0, True, 1.5, [], 2**40)],
        ({"boost": "price"}, "only BasketRanker.*Popularity"),
    ],
)
def test_a_mistake_is_named_before_any_list_is_made(rules, message):
    for ask in (SMALL.recommend, SMALL.recommend_stream):
        with pytest.raises(OptionError, match=message):
            ask(**rules)


def test_of_many_choices_the_nearest_are_listed():
    kinds = [f"KIND {n}" for n in range(99)] + ["GASOLINE-REG UNLEADED", "YOGURT"]
    products = pd.DataFrame({"kind": kinds, "price": np.arange(101.0)})
    model = fr.Popularity().fit(described(shop(("ann", [0])), products))
    for typed, meant in [("gasoline", kinds[-2]), ("yoghurt", kinds[-1])]:
        with pytest.raises(OptionError, match=f"nearest of 101 choices are '{meant}'"):
            model.recommend(where={"kind": typed})
    with pytest.raises(OptionError, match=r"nearest of 101 choices are '47', .* '54'$"):
        model.recommend(where={"price": 50.5})


def test_rules_without_attributes_say_what_is_lacking():
    with pytest.raises(OptionError, match=r"has none.*products"):
        fr.Popularity().fit(shop(("ann", "ab"))).recommend(max_per={"brand": 1})


def test_products_and_labels():
    products = SMALL.products
    assert products.columns.tolist() == ["name", "Brand", "aisle", "price", "lines_sold"]
    assert products["lines_sold"].to_dict() == {"a": 3, "b": 3, "c": 3, "d": 2, "e": 1, "z": 0}
    assert products.loc["b"].tolist() == ["b (aisle 007, OWN)", "OWN", "007", 2.5, 3]
    products.loc["b", ["name", "price"]] = "changed", 9
    assert SMALL.recommend(where={"price": 2.5}).names == ["b (aisle 007, OWN)"]
    assert SMALL.recommend_batch([[]])["name"].tolist() == SMALL.products["name"][:5].tolist()


def test_rules_are_cached_within_a_bound_on_any_thread():
    model = pickle.loads(pickle.dumps(fitted("Popularity")))
    request = Request([[]], sold_within=9, where={"brand": "Own"}, max_per={"brand": 2})
    first, again = (encode(model.catalogue, request)[1] for _ in range(2))
    assert first.mask is again.mask and first.quotas is again.quotas

    def ask(days):
        return model.recommend(n=400, sold_within=days % 150, where={"brand": "Own"}).items

    with ThreadPoolExecutor(4) as threads:
        assert [*threads.map(ask, range(600))] == [*map(ask, range(600))]
    assert len(model.catalogue.cache) == MOST_ENTRIES


def test_a_rule_that_is_changed_in_place_is_read_again():
    where = {"aisle": ["7"]}
    assert SMALL.recommend(where=where).items == ["a", "c"]
    where["aisle"].append("8")
    assert SMALL.recommend(where=where).items == ["a", "c", "d"]


def test_a_prepared_list_goes_wherever_a_list_goes():
    ids = ["b", "nothing", None, "d", "b"]
    stock = SMALL.item_set(ids)
    ids.clear()
    assert stock.unknown == ["nothing"]
    assert SMALL.recommend(stock).items == SMALL.recommend(exclude=stock).items == [*"ace"]
    for given in (stock, [stock], {"ann": stock}):
        top = SMALL.recommend([], "ann", candidates=given)
        assert (top.items, top.unknown) == (["b", "d"], [])
    frame = SMALL.recommend_batch(
        candidates={"ann": stock, "bob": ["e"]}, exclude=[[], stock, None]
    )
    assert frame["item"].tolist() == ["b", "d", "e"]
    with pytest.raises(TypeError, match="expected a list"):
        SMALL.item_set("abc")


def test_a_prepared_list_means_the_same_items_to_another_fit():
    model = fr.Popularity().fit(shop(("ann", "abc"), ("bob", "a")))
    stock = model.item_set(["a", "x"])
    model.fit(shop(("ann", "abcx"), ("bob", "cx")))
    for each in (stock, pickle.loads(pickle.dumps(stock))):
        assert model.recommend(candidates=each).items == ["x", "a"]
        assert SMALL.recommend(candidates=each).items == ["a"]


def peak_bytes(ask):
    ask()
    tracemalloc.start()
    try:
        ask()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_long_prepared_list_is_never_copied():
    lines = pd.DataFrame({"customer": np.arange(30_000) // 15, "item": np.arange(30_000)})
    model = fr.Popularity().fit(fr.read(lines))
    stocks = [model.item_set(range(start, 60_000, 2)) for start in (0, 1)]
    plain = peak_bytes(lambda: model.recommend([1], 0))
    for rules in (
        {"candidates": stocks[0]},
        {"candidates": {0: stocks[0]}, "repeats": "only"},
        {"exclude": stocks[0]},
        {"candidates": stocks[0], "exclude": stocks[1]},
    ):
        assert peak_bytes(lambda rules=rules: model.recommend([1], 0, **rules)) < plain + 5000
    by_customer = {customer: stocks[customer % 2] for customer in range(2000)}
    batch = peak_bytes(lambda: model.recommend_batch(n=1, candidates=by_customer))
    assert batch < 3e6  # a copy for each customer would take 240 MB


@pytest.mark.parametrize("long_tail", [0, 0.5])
def test_boost_multiplies_the_odds(long_tail):
    model = pickle.loads(pickle.dumps(fitted("BasketRanker"))).set_params(long_tail=long_tail)
    prices, item = model.products["price"], model.items[7].item()

    def scores(customer, boost):
        top = model.recommend([], customer, 999, boost=boost)
        return pd.Series(top.scores, top.items)[prices.index]

    for customer in (model.customers[0], None):
        for boost, factors in [
            ("price", prices.fillna(prices.median())),
            (prices.dropna(), prices.fillna(1)),
            ({str(item): Decimal(3)}, np.where(prices.index == item, 3, 1)),
        ]:
            ratios = np.exp(scores(customer, boost) - scores(customer, None))
            np.testing.assert_allclose(ratios, factors, rtol=1e-4)


def test_a_boost_reaches_the_shortlist_and_is_read_again_when_changed():
    model = fitted(TWO_STAGE)
    customer, boost = model.customers[0], {"typo": 2}
    for factor in (1e20, 1e30):
        last = model.recommend([], customer, 10**6, boost=boost).items[-1]
        boost[last] = factor
        top = model.recommend([], customer, boost=boost)
        assert (top.items[0], top.unknown) == (last, ["typo"])


def test_a_boost_reaches_the_best_sellers_that_an_old_file_gives_a_guest():
    model = fr.load(Path(__file__).parent / "saved" / "1" / "BasketRanker.fastrec")
    last = model.recommend(n=99).items[-1]
    assert model.recommend(boost={last: 1e6}).items[0] == last


def test_an_item_that_earns_nothing_goes_last():
    margins = pd.DataFrame({"margin": [-1, 0, 0.01, 50, np.nan], "loss": -1.0}, [*"abcde"])
    model = fr.BasketRanker().fit(described(shop(("ann", "abcde"), ("bob", "ab")), margins))
    assert {*model.recommend([], "bob", boost="margin").items[3:]} == {"a", "b"}
    with pytest.raises(OptionError, match="no item has a value above 0"):
        model.recommend(boost="loss")


@pytest.mark.parametrize(
    ("boost", "message"),
    [
        ("brand", "text. The numbers are 'price'"),
        ("prise", "no attribute"),
        (2, "must be a numeric attribute's name"),
        *[({1: bad}, "above 0, but 1 has") for bad in (0, -1, np.nan, np.inf, "2", None, [2])],
    ],
)
def test_a_bad_boost_is_named(boost, message):
    with pytest.raises(OptionError, match=message):
        fitted("BasketRanker").recommend_stream(boost=boost)
