"""Rules on attributes, and stock by store, on the command line."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fastrec as fr
from fastrec.data.ids import Ids
from fastrec.data.items import ItemTable, TextAttribute

CSV = "--format", "csv"


@pytest.fixture(scope="module")
def grocer(tmp_path_factory):
    """A ranker. Ann shops at store 1, Bob at 2 and Cy at 3, and Di's orders name none."""
    visits = [("ann", 1, "abcd"), ("bob", 2, "abc"), ("cy", 3, "ab"), ("di", None, "a")]
    lines = [
        (n, who, store, item) for n, (who, store, items) in enumerate(visits) for item in items
    ]
    baskets = fr.read(pd.DataFrame(lines, columns=["order", "customer", "store", "item"]))
    kinds = TextAttribute(np.array([0, 0, 1, 2], np.int32), ("TEA", "Nuts, salted", "x=y"))
    table = ItemTable(Ids("abcd"), None, {"kind": kinds, "margin": np.array([1, 1, 1, 1e9])})
    path = tmp_path_factory.mktemp("grocer") / "shop.fastrec"
    fr.BasketRanker().fit(replace(baskets, item_table=table)).save(path)
    return path


def offers(result):
    return {
        who: "".join(sorted(row["item"] for row in result.rows if row["customer"] == who))
        for who in result.column("customer")
    }


@pytest.mark.parametrize(
    ("flags", "items"),
    [
        (["--where", "kind=tea"], "ab"),
        (["--where", "kind=Nuts, salted", "--where", "kind=x=y"], "cd"),
        (["--where-not", "kind=TEA", "--where-not", "margin=1e9"], "c"),
        (["--where", "kind=TEA", "--exclude", "a", "--max-per", "kind=1"], "b"),
        (["--boost", "margin", "-n", 1], "d"),
    ],
)
def test_rules_hold_for_one_list_and_for_many(cli, grocer, flags, items):
    assert sorted(cli("recommend", grocer, "-c", "ann", *flags, *CSV).column("item")) == [*items]
    assert {*offers(cli("recommend", grocer, "--all-customers", *flags)).values()} == {items}


def test_lists_are_varied_and_labelled(cli, grocer):
    names = cli("recommend", grocer, "--max-per", "kind=1", *CSV).column("name")
    assert sorted(names) == ["a (TEA)", "c (Nuts, salted)", "d (x=y)"]
    assert cli("similar", grocer, "a", "--where", "kind=TEA", *CSV).column("item") == ["b"]


def test_a_boost_is_among_the_reasons(cli, grocer):
    why = cli("recommend", grocer, "a", "--boost", "margin", "--explain", *CSV).column("why")
    assert why[0].endswith("boosted by its margin (+20.72)")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--where", "kind"], "--where takes an attribute, = and a value"),
        (["--where-not", "knd=TEA"], "--where-not names 'knd'"),
        (["--where", "kind=TEA,x"], "write --where kind=TEA --where kind=x"),
        (["--max-per", "kind=two"], "--max-per takes one whole number"),
        (["--max-per", "kind=0"], "--max-per must be a whole number from 1"),
        (["--boost", "kind"], "--boost names 'kind'"),
    ],
)
def test_a_bad_rule_is_named_as_it_was_typed(cli, grocer, flags, message):
    assert message in cli("recommend", grocer, "--all-customers", *flags).error


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("store,sku\n1,a\n2,b\n1,c\n9,d\n", {"ann": "ac", "bob": "b"}),
        ("sku;Store Name;STOREID;stock\na;N;1;5\nb;N;1;0\nb;S;2;1\n", {"ann": "a", "bob": "b"}),
        ("store,sku\n1,a\n", {"ann": "a"}),
        ("shop,sku\n1.0,a\n,d\n", {"ann": "ad", "bob": "d", "cy": "d", "di": "d"}),
    ],
)
def test_each_customer_is_served_from_their_usual_store(cli, grocer, file, text, expected):
    stock = "--candidates-file", file("stock.csv", text)
    result = cli("recommend", grocer, "--all-customers", *stock)
    assert offers(result) == expected
    assert "lacks some customers' usual stores" in result.err
    for who in ("ann", "cy", "stranger"):
        items = cli("recommend", grocer, "-c", who, *stock, *CSV).column("item")
        assert "".join(sorted(items)) == expected.get(who, expected.get("di", ""))


def test_stock_that_cannot_be_matched_to_customers_is_refused(cli, grocer, saved, file):
    def error(*command, text):
        return cli(*command, "--candidates-file", file("stock.csv", text)).error

    assert "named no customer's store" in error("recommend", saved, text="store,sku\n1,i01\n2,i02")
    assert "'N': the model's orders name 1, 2, 3" in error(
        "recommend", grocer, text="store,sku\nN,a"
    )
    assert "'status'" in error("recommend", grocer, text="store,sku,status\n1,a,delisted\n")
    assert "'store_status'" in error("recommend", grocer, text="store,sku,store_status\n1,a,off\n")
    assert "'store_shelf'" in error("recommend", grocer, text="sku,store_shelf\na,1\nb,2\n")
    assert "by customer or store" in error("similar", grocer, "a", text="store,sku\n1,a\n2,b\n")
