from pathlib import Path

import numpy as np
import pytest

import fastrec as fr
from fastrec.models.base import Model

CSV = "--format", "csv"


def test_the_rows_are_the_librarys(cli, orders):
    asked = "evaluate", orders, "-m", "cf-cosine", "--backtest", 3, "--period-days", 10
    result = cli(*asked, "--cart-size", 2, *CSV, "--out", "out")
    expected = fr.backtest(fr.ItemCF("cosine"), fr.read(orders), 3, 10, cart_size=2)
    rows = [row for row in result.rows if row["model"] == "cf-cosine"]
    assert [row["period"] for row in rows] == ["2024-04-30", "2024-05-10", "2024-05-20"]
    assert [float(row["R@10"]) for row in rows] == pytest.approx(expected["R@10"].tolist())
    assert result.err.count("the best baseline") == 1
    assert Path("out/results.csv").read_text() == result.out
    assert cli(*asked, "--format", "json").json[0]["period"] == "2024-04-30"


@pytest.mark.parametrize("options", [[], ["--cart-size", 1], ["--by", "item"]])
def test_the_table_pools_the_periods_and_then_lists_them(cli, orders, options):
    asked = "evaluate", orders, "-m", "cf-cosine", "--backtest", 2, *options
    lines = cli(*asked).out.splitlines()
    assert "1 item in the cart: 56 baskets" in lines
    at = next(at for at, line in enumerate(lines) if line.startswith("R@10 from"))
    shown = dict(zip(lines[at].split()[2:], lines[at + 1].split()[1:], strict=True))
    first_rows = cli(*asked, *CSV).rows[:5]
    assert shown == {row["model"]: f"{float(row['R@10']):.2f}" for row in first_rows}


def test_filters_that_count_do_not_count_the_future(cli, file, monkeypatch):
    """Before the last day `late` has one buyer, and `dan` one basket."""
    days = [("ann", "a"), ("bob", "a"), ("ann", "a"), ("bob", "late"), ("bob", "a"), ("dan", "a")]
    lines = [f"{who},{item},2024-01-0{day + 1}" for day, (who, item) in enumerate(days)]
    path = file("shop.csv", "\n".join(["customer,item,date", *lines, "dan,late,2024-01-07"]))
    given, fit = [], Model.fit
    monkeypatch.setattr(Model, "fit", lambda self, train: given.append(train) or fit(self, train))
    filters = "--min-item-buyers", 2, "--min-customer-baskets", 2
    result = cli("evaluate", path, "-m", "trending", "--backtest", 1, "--period-days", 1, *filters)
    assert result.status == 0
    assert (list(given[0].items), list(given[0].customers)) == (["a"], ["ann", "bob"])
    assert given[0].times.max() < np.datetime64("2024-01-07")


def test_an_empty_period_is_named(cli, file):
    path = file("shop.csv", "customer,item,date\nann,a,2024-01-01\nann,a,2024-01-20")
    result = cli("evaluate", path, "-m", "trending", "--backtest", 2)
    assert result.status == 0
    assert "the period from 2024-01-07 has no basket" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--backtest", 0], "--backtest must be a whole number"),
        (["--backtest", 2, "--period-days", 0], "--period-days must be a whole number"),
        (["--period-days", 3], "goes with --backtest"),
        (["--backtest", 2, "--test-size", 0.1], "leave out --test-size"),
        (["--backtest", 30], "needs more than 210 days of orders, and these cover 150"),
        (["--backtest", 2, "--time-column", "none"], "--backtest needs times"),
    ],
)
def test_mistakes(cli, orders, options, message):
    assert message in cli("evaluate", orders, *options).error
