import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fastrec.evaluation.report.chart import line_chart
from fastrec.evaluation.report.privacy import Censor

HOSTILE = [
    "<script>document.title='run'</script>",
    '"><img src=x onerror=alert(1)>',
    "{{ 7*7 }} &lt;",
]


@pytest.fixture
def report(cli):
    """The text of the page that an evaluation writes."""

    def written(path, *options):
        result = cli("evaluate", path, "-m", "cf-cosine", "--report", "page.html", *options)
        assert result.status == 0, result.err
        body = Path("page.html").read_text(encoding="utf-8").split("<body>")[1]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())

    return written


@pytest.fixture
def lines(orders):
    return pd.read_csv(orders, dtype=str)


@pytest.mark.parametrize("periods", [[], ["--backtest", 3]])
def test_the_figures_are_the_evaluations(report, cli, orders, periods):
    options = *periods, "--cart-size", 3, "--drop-item", "POST", "--since", "2024-01-02"
    text = report(orders, *options)
    printed = cli("evaluate", orders, "-m", "cf-cosine", *options).out
    ours, theirs = (
        float(re.search(rf"^{name} +(\S+)", printed, re.MULTILINE)[1])
        for name in ("cf-cosine", "bought-together")
    )
    assert "loses to the best baseline, bought-together" in printed
    assert "The model loses to the best simple rule." in text
    shown = re.search(
        r"found (\S+)% of the hidden products, .*?“Bought together”, found (\S+)%", text
    )
    assert [*map(float, shown.groups())] == pytest.approx([ours, theirs], abs=0.06)
    assert f"Worse: finds {100 * (1 - ours / theirs):.0f}% less" in text
    assert "2,601 order lines were read, and 2,384 were used" in text
    assert "left out on request 200" in text and "filtered out 17" in text
    assert "Thing" in text and "revenue" not in text
    assert ("of 3 weeks" in text) == bool(periods)


def test_a_win_is_told_with_its_size(report, file):
    triples = [f"a{a},b{b},c{(a + b) % 5}\n" for a in range(5) for b in range(5)]
    shop = file("triples.csv", "".join(triples * 20))
    text = report(shop, "-m", "rules", "--layout", "baskets", "--cart-size", 2, "-n", 1)
    assert "The model beats the best simple rule." in text
    assert re.search(r"Better: finds \S+ times as much", text)
    assert "Several models were tried" in text and "The model (rules) 100.0%" in text


@pytest.mark.parametrize(
    ("options", "present", "absent"),
    [
        (["--name-column", "none"], "i06", "Thing"),
        (["--customer-column", "none"], "name no customers", "Buy again"),
        (["--customer-column", "none", "--backtest", 2], "of 2 weeks", "New for you"),
        (["--time-column", "none"], "have no dates", "2024"),
        (["--cart-size", "loo,50", "--by", "item"], "No order could test this", "nan"),
        (["--backtest", 20, "--period-days", 1, "-n", 25], "And 15 more", "nan"),
    ],
)
def test_the_page_says_only_what_the_orders_can_tell(report, orders, options, present, absent):
    text = report(orders, *options)
    assert present in text
    assert absent not in text


def test_products_with_one_name_can_be_told_apart(report, lines):
    lines.loc[lines["item"] != "POST", "name"] = "Milk"
    lines.to_csv("shop.csv", index=False)
    text = report("shop.csv", "--name-column", "name")
    assert "Milk (product i" in text
    assert "Postage" in text and "product POST" not in text


def test_baselines_alone_and_a_closed_week(cli, lines):
    lines[~lines["date"].between("2024-05-16", "2024-05-22")].to_csv("shop.csv", index=False)
    asked = "evaluate", "shop.csv", "-m", "trending", "--backtest", 3, "--report", "page.html"
    assert cli(*asked).status == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert "Only simple rules were tested" in page and "A missing point" in page


def test_prices_give_a_share_of_revenue_and_attributes_give_names(report, file):
    """Everyone buys a cheap item and a dear one. A list of one finds the first, on a tie."""
    goods = "a,Bread,1.00", "b,Wine,9.00"
    days = [f"{day},ann,2024-01-{day:02},{item}" for day in range(1, 21) for item in goods]
    path = file("shop.csv", "\n".join(["order,customer,date,item,category,price", *days]))
    for periods in ([], ["--backtest", 2]):
        text = report(path, "--cart-size", 0, "--repeats", "allow", "-n", 1, *periods)
        assert "found 50.0% of the hidden products" in text
        assert "10.0% of the revenue" in text
        assert "a (Bread) 100.0%" in text


@pytest.mark.parametrize("periods", [[], ["--backtest", 2]])
def test_no_customer_id_is_anywhere_in_the_file(report, lines, periods):
    lines["customer_id"] = ("K-77" + lines["customer_id"]).fillna("walk-in")
    lines.loc[lines["item"] == "POST", "name"] = (
        "Gift for k-7700003 from K-7700005, ann@shop.example"
    )
    lines = lines.rename(columns={"name": "K-7700001"})
    Path("K-7700002").mkdir()
    lines.to_csv("K-7700002/K-7700004.csv", index=False)
    Path("K-7700002/K-7700006.pdf").touch()
    text = report("K-7700002", "--name-column", "#5", "--drop-customer", "K-7700005", *periods)
    assert "Gift for ••• from •••, •••" in text
    assert not re.search("77000|walk-in|ann@", Path("page.html").read_text(encoding="utf-8"))


def test_the_censor_masks_ids_and_leaves_ordinary_words():
    censor = Censor([12, 17850.0, "Ann Smith", "+4477009001"])
    assert censor("12 eggs, 178501 g") == "12 eggs, 178501 g"
    assert censor("for ANN SMITH (17850), +4477009001") == "for ••• (•••), +•••"
    assert censor("'status' is 'void by 12'", shortest=1) == "'status' is 'void by •••'"
    assert censor("x" * 116 + " 17850 and more").endswith("x •••…")


def test_the_chart_starts_at_zero_and_leaves_gaps():
    chart = line_chart(["a", "b", "c", "d"], {"model": [0, 12, np.nan, 6]})
    (zero, twelve), (six,) = chart.lines["model"]
    assert [tick.label for tick in chart.y_ticks] == ["0%", "5%", "10%", "15%"]
    assert zero.y == chart.y_ticks[0].place
    assert six.y == pytest.approx((zero.y + twelve.y) / 2)
    assert six.x == chart.x_ticks[3].place
    assert line_chart(["a"], {"model": [0]}).y_ticks[-1].label == "1%"


@pytest.mark.parametrize(
    ("path", "message"), [("shop.csv", "end the name shop.csv in .html"), ("no/a.html", "No such")]
)
def test_a_bad_path_is_refused_before_any_work(cli, orders, path, message):
    result = cli("evaluate", orders, "--report", path)
    assert message in result.error
    assert "read:" not in result.err


@pytest.mark.parametrize("width", [1100, 380])
def test_in_a_browser_names_stay_text_and_nothing_is_loaded(report, lines, browser, width):
    names = [*HOSTILE, "W" * 300]
    lines["name"] = [names[int(code) % 4] for code in lines["item"].factorize()[0]]
    lines.to_csv("shop.csv", index=False)
    report("shop.csv", "--backtest", 4)
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto(address := Path("page.html").resolve().as_uri())
    assert events == [address]
    assert page.title() == "How good are the recommendations?"
    assert page.locator("script, img").count() == 0
    assert all(name in page.inner_text("body") for name in HOSTILE)
    assert page.locator("#job-1 .chart circle:visible").count() == 2 * 4
    assert page.evaluate("document.documentElement.scrollWidth") <= width
