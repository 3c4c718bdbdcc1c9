import sys
from pathlib import Path

import pandas as pd
import pytest

import fastrec as fr
from fastrec.cli.models import BASELINES, NAMES, Training, parse_values
from fastrec.studies import huynh2019
from fastrec.studies.study import Study

CSV = "--format", "csv"


def test_inspect(cli, orders):
    out = cli("inspect", orders).out
    assert "item='item', basket='order_id'" in out
    assert "600 baskets (120 by guests), 40 customers, 62 items" in out
    assert "add: --drop-item POST" in out
    seen = cli(
        "inspect", orders, "--drop-item", "POST", "--until", "2024-01-02", "--format", "json"
    )
    assert seen.json["left_out"] == {"drop_items": 200, "after --until 2024-01-02": 2368}
    assert seen.json["after_filters"]["baskets"] == 8
    assert cli("inspect", orders, "--top", 1, *CSV).column("name") == ["Postage"]


def test_reading_options_reach_the_reader(cli, file):
    path = file(
        "odd.csv", "a;b;c;d\n1;x;01/02/2024;till\n1;y;01/02/2024;till\n2;x;03/02/2024;ann\n"
    )
    named = "--basket-column", "a", "--item-column", "#2", "--customer-column", "d"
    asked = "inspect", path, *named, "--guest", "till", "--time-column"
    assert "give --dayfirst or --monthfirst" in cli(*asked, "c").error
    assert "1 by guests" in cli(*asked, "none").out
    assert "to 2024-02-03" in cli(*asked, "c", "--dayfirst").out
    assert "to 2024-03-02" in cli(*asked, "c", "--monthfirst").out


def test_fit_saves_what_the_library_would_and_shows_it(cli, orders, file):
    dropping = "--drop-item", "POST", "--drop-file", file("drop.txt", "i01\n")
    result = cli("fit", orders, "-o", "m", *dropping, "--since", "2024-02-01", "--seed", 3)
    baskets = fr.read(orders, drop_items=["POST", "i01"]).filter(since="2024-02-01")
    model, expected = fr.load("m"), fr.BasketRanker(seed=3).fit(baskets)
    assert (model.score([["i06"]]) == expected.score([["i06"]])).all()
    assert not {"POST", "i01", "old"} & set(model.items)
    assert result.out.count("in the cart is offered") == 3
    assert "Offered most" in result.out
    most = cli("fit", orders, "-o", "m", "-m", "popularity", *CSV).rows
    assert "POST" in [row["item"] for row in most]


@pytest.mark.parametrize("name", NAMES)
def test_every_model_fits_and_serves(cli, orders, name):
    assert cli("fit", orders, "-o", "m", "--model", name).status == 0
    assert type(fr.load("m")).__name__ == NAMES[name][0]
    assert len(cli("recommend", "m", "--all-customers", "-n", 2).rows) == 80


def test_settings():
    settings = ["associations=1,1,1,0", "normalize=false", "learning-rate=1e-2", "factors=8"]
    settings += ["als.factors=16", "similarity.factors=4", "negative_basket=replaced"]
    bsfm, als, hybrid = Training(settings, seed=5).models(["bsfm", "als", "hybrid"]).values()
    assert (bsfm.associations, bsfm.normalize, bsfm.learning_rate) == ((1, 1, 1, 0), False, 0.01)
    assert (bsfm.factors, bsfm.negative_basket, als.factors) == (8, "replaced", 16)
    assert (hybrid.similarity.factors, hybrid.similarity.seed, hybrid.walk) == (4, 5, True)
    assert parse_values("(1,0),[2,3],auto, 4") == [(1, 0), (2, 3), "auto", 4]


def test_evaluate_is_the_librarys_with_baskets_weighted_equally(cli, orders):
    result = cli("evaluate", orders, "-m", "als", "--cart-size", "2,loo", "--by", "item", *CSV)
    assert set(result.column("model")) == {"als", *BASELINES}
    options = {"cart_size": [2, None], "by": "item", "weight": "basket"}
    expected = fr.evaluate(fr.ALS(), *fr.read(orders).split(), **options)
    found = [float(row["R@10"]) for row in result.rows if row["model"] == "als"]
    assert found == pytest.approx(expected["R@10"].tolist())


def test_evaluate_leads_with_short_carts_and_fits_the_terminal(cli, orders):
    out = cli("evaluate", orders, "--by", "customer").out
    titles = [line for line in out.splitlines() if line.endswith("baskets")]
    assert titles[:3] == [
        "1 item in the cart: 120 baskets",
        "1 item in the cart, known customers: 96 baskets",
        "1 item in the cart, guests: 24 baskets",
    ]
    lists = [title.split(" (")[0] for title in titles[6::3]]
    assert lists == ["An empty cart", "New for you", "Buy again"]
    wide = cli("evaluate", orders, "--cart-size", "loo").out.splitlines()
    assert max(len(line) for line in wide if "best baseline" not in line) <= 80
    assert sum(line.startswith("ranker  ") for line in wide) == 2


def test_evaluate_judges_new_for_you_and_buy_again_where_there_are_customers(cli, orders):
    asked, rules = ("evaluate", orders, "-m", "trending", *CSV), ["allow", "exclude", "only"]
    rows = [
        row for row in cli(*asked).rows if (row["model"], row["cart_size"]) == ("trending", "0")
    ]
    expected = fr.evaluate(fr.Trending(), *fr.read(orders).split(), cart_size=0, repeats=rules)
    assert [row["repeats"] for row in rows] == rules
    found = [float(row["R@10"] or "nan") for row in rows]
    assert found == pytest.approx(expected["R@10"].tolist(), nan_ok=True)
    only = cli(*asked, "--cart-size", 0, "--repeats", "only").rows
    assert [row["R@10"] for row in only if row["model"] == "trending"] == [rows[2]["R@10"]]
    assert "repeats" not in cli(*asked, "--customer-column", "none").rows[0]


def test_the_verdict_can_go_each_way(cli, orders, file):
    def verdict(path, *options):
        return cli("evaluate", path, "--cart-size", *options).out.splitlines()[-1]

    weak = verdict(orders, 3, "-m", "als", "--set", "factors=1")
    assert weak.startswith("als loses to the best baseline, bought-together (-")
    assert weak.endswith("Here use --model bought-together.")
    assert verdict(orders, 3, "-m", "popularity").startswith("bought-together is the best baseline")
    # Any two items of a basket settle the third, while one says nothing: only rules can tell.
    triples = [f"a{a},b{b},c{(a + b) % 5}\n" for a in range(5) for b in range(5)]
    shop = file("triples.csv", "".join(triples * 20))
    rules = "-m", "rules", "--layout", "baskets"
    assert verdict(shop, 2, "-n", 1, *rules).startswith("rules beats the best baseline")
    assert verdict(shop, 2, "-n", 15, *rules).startswith("rules does not clearly beat")


def test_evaluate_writes_a_folder_with_or_without_matplotlib(cli, orders, monkeypatch):
    asked = "evaluate", orders, "-m", "popularity", *CSV, "--out"
    assert cli(*asked, "a/b").out == Path("a/b/results.csv").read_text()
    assert Path("a/b/comparison.png").read_bytes().startswith(b"\x89PNG")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "matplotlib is not installed" in cli(*asked, "c").err
    assert [path.name for path in Path("c").iterdir()] == ["results.csv"]


def test_tune_never_sees_the_test_baskets(cli, orders):
    result = cli("tune", orders, "-m", "als", "--grid", "factors=1,30", *CSV)
    train, _ = fr.read(orders).split()
    expected = fr.tune(fr.ALS(), {"factors": [1, 30]}, train, metric="R@10", cart_size=1).results
    assert [*map(float, result.column("R@10"))] == pytest.approx(expected["R@10"].tolist())
    assert "best: --model als --set factors=30" in result.err
    table = cli("tune", orders, "-m", "hybrid", "--grid", "similarity.factors=2,3").out
    assert sorted(line.split()[0] for line in table.splitlines()[-2:]) == ["2", "3"]


def test_reproduce_passes_its_options_and_prints_every_cell(cli, monkeypatch):
    figures = {f"a long metric {n}": [n + 0.25, None] for n in range(9)}
    frame = pd.DataFrame(figures, pd.Index(["CF(cos)+BSRW", "ALS"], name="model"))
    calls = []

    def run(**options):
        calls.append(options)
        return Study(["summary"], frame, {"Title": frame}, ["a note " * 30], {})

    monkeypatch.setattr(huynh2019, "run", run)
    options = "--data", "d.csv", "--published-split", "--seed", 2, "--threads", 1, "--out", "o"
    out = cli("reproduce", "huynh2019", *options).out
    given = {"data": Path("d.csv"), "published_split": True, "seed": 2, "threads": 1}
    assert calls == [given | {"figures": True, "clusters": True}]
    assert max(map(len, out.splitlines())) <= 80
    assert all(name in out and str(values[0]) in out for name, values in figures.items())
    assert Path("o/results.csv").read_text().startswith("model,")
    assert cli("reproduce", "huynh2019", *CSV).column("model") == list(frame.index)
    assert not calls[-1]["figures"] and not calls[-1]["clusters"]
