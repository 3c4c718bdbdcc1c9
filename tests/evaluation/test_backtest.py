import pickle
from dataclasses import fields
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shops import shop

import fastrec as fr
from fastrec.evaluation.backtest import measure_periods
from fastrec.evaluation.plan import TIMES, Plan
from fastrec.models.base import Model

SHOP = fr.datasets.synthetic(customers=150, items=60, lines=6000, guests=0.2, seed=3)
MODELS = {"pop": fr.Popularity(), "together": fr.BoughtTogether()}
DAY = pd.Timedelta(days=1)


def starts(results):
    return results.index.unique("period").tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cart_size": 2, "confidence": None, "at": [3, 5], "weight": "item"},
        {"cart_size": [0, None], "repeats": ["allow", "only"], "by": "customer", "seed": 4},
    ],
)
def test_each_period_is_an_evaluation_on_what_came_before_it(options):
    results = fr.backtest(MODELS, SHOP, periods=3, days=10, **options)
    end = pd.Timestamp(SHOP.times.max()).normalize() + DAY
    assert starts(results) == [end - 30 * DAY, end - 20 * DAY, end - 10 * DAY]
    for start in starts(results):
        train, later = SHOP.split(at=start)
        test = later.filter(until=(start + 9 * DAY).date())
        expected = fr.evaluate(MODELS, train, test, **options).drop(columns=[*TIMES])
        pd.testing.assert_frame_equal(results.loc[start].drop(columns=[*TIMES]), expected)
    assert results.attrs["confidence"] == options.get("confidence", 0.95)


def lines_between(first_day, last_day, items):
    line = st.tuples(
        st.integers(first_day * 24, last_day * 24 + 23),
        st.sampled_from(["ann", "bob", "cy", "di"]),
        st.sampled_from(items),
        st.sampled_from(["Old name", "New name"]),
        st.integers(1, 9),
    )
    return st.lists(line, max_size=25)


def read_lines(lines):
    frame = pd.DataFrame(
        sorted(lines), columns=["hour", "customer", "item", "description", "price"]
    )
    frame["order"] = frame["hour"].astype(str) + frame["customer"]
    frame["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.pop("hour"), "h")
    frame["store"] = "store " + frame["order"].str[:2]  # later days bring new stores
    frame["category"] = "kind " + frame["item"]
    baskets = fr.read(frame, basket="order")
    assert set(baskets.item_table.attributes) == {"category", "price"}
    return baskets


@settings(max_examples=40, deadline=None, derandomize=True)
@given(lines_between(0, 5, "bcd"), lines_between(6, 9, "abcde"), lines_between(6, 9, "abcde"))
def test_nothing_from_a_period_or_after_it_reaches_its_model(past, one_future, another):
    """Whatever happens from 7 January on, that period's model is given the very same baskets.

    Names aside: an item has one, its commonest, for all time.
    """
    past = [*past, (0, "ann", "b", "Old name", 1)]
    midnight_and_last = [(6 * 24, "bob", "c", "New name", 2), (9 * 24, "cy", "b", "New name", 3)]

    def first_training_baskets(future):
        given, fit = [], Model.fit
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Model, "fit", lambda self, train: given.append(train) or fit(self, train))
            baskets = read_lines([*past, *midnight_and_last, *future])
            fr.backtest(fr.Popularity(), baskets, periods=2, days=2, cart_size=0, confidence=None)
        assert [train.times.max() < np.datetime64("2024-01-07") for train in given] == [True, False]
        assert given[0].n_lines == len(past)
        parts = {field.name: getattr(given[0], field.name) for field in fields(given[0])}
        del parts["names"]
        table = parts.pop("item_table")
        assert list(table.ids) == given[0].items.tolist() and list(table.attributes) == ["category"]
        assert sorted(table.attributes["category"].values) == [f"kind {id}" for id in table.ids]
        return {
            name: np.asarray(part).tolist() if hasattr(part, "__array__") else pickle.dumps(part)
            for name, part in parts.items()
        }

    assert first_training_baskets(one_future) == first_training_baskets(another)


def test_a_period_s_model_knows_the_products_that_had_sold(monkeypatch):
    lines = [(0, "ann", "b", "Bread", 1), (24, "bob", "b", "Bread", 1), (24, "bob", "c", "Cake", 2)]
    products, fit = [], Model.fit
    monkeypatch.setattr(
        Model, "fit", lambda self, train: products.append(fit(self, train).products) or self
    )
    fr.backtest(fr.Popularity(), read_lines(lines), periods=1, days=1, cart_size=0)
    assert products[0].to_dict("index") == {
        "b": {"name": "Bread", "category": "kind b", "lines_sold": 1}
    }


def test_pooled_figures_count_every_period_s_baskets_once():
    measured = measure_periods(MODELS, SHOP, 4, 7, partial(Plan, cart_size=1))
    periods, pooled = measured.table(), measured.pooled.table()
    for name in MODELS:
        own = periods.xs(name, level="model")
        assert pooled.loc[name, "baskets"] == own["baskets"].sum()
        assert pooled.loc[name, "R@10"] == pytest.approx(
            np.average(own["R@10"], weights=own["baskets"])
        )
        assert pooled.loc[name, "coverage@10"] == pytest.approx(own["coverage@10"].mean())


def test_a_customer_is_one_unit_however_many_periods_they_come_in():
    """The same 20 wins are strong evidence from 20 customers, and none from two."""
    models = {"pop": fr.Popularity(), "own": fr.PersonalFrequency()}

    def p_value(customers):
        habits = [(who, [f"item of {who}"]) for who in customers]
        baskets = shop(*[(None, ["best seller"])] * 30, *habits, *habits)
        planner = partial(Plan, cart_size=0, at=1)
        gap = measure_periods(models, baskets, 10, 2, planner).pooled.compare("R@1").iloc[0]
        assert gap["difference"] == 100
        return gap["p"]

    assert p_value([f"c{n}" for n in range(20)]) < 0.001
    assert p_value(["ann", "bob"] * 10) > 0.4


def test_a_period_with_nothing_to_find_has_blank_rows_and_no_fit(fits):
    baskets = shop(*[("ann", items) for items in ("ab", "ab", "ab", "ab", "a")])
    closed_on_the_third = baskets.take([0, 1, 3, 4])
    results = fr.backtest(fr.Popularity(), closed_on_the_third, periods=4, days=1, cart_size=1)
    assert results["baskets"].tolist() == [1, 0, 1, 0]
    assert results["R@10"].tolist() == pytest.approx([100, np.nan, 100, np.nan], nan_ok=True)
    assert [size for _, size in fits] == [1, 2]


def test_an_unfinished_last_day_moves_no_period():
    hours = [(hour, "ann", "a", "Name", 1) for hour in range(0, 10 * 24, 6)]
    whole, cut_short = (
        fr.backtest(fr.Popularity(), read_lines(lines), periods=2, days=3, cart_size=0)
        for lines in (hours, hours[:-3])
    )
    assert starts(whole) == starts(cut_short)
    assert (whole["baskets"].tolist(), cut_short["baskets"].tolist()) == ([12, 12], [12, 9])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"periods": 2, "days": 2}, "needs more than 4 days of orders, and these cover 4, from"),
        ({"periods": 2**31 - 1, "days": 2**31 - 1}, "fewer or shorter periods"),
        ({"periods": 0}, "periods must be a whole number"),
        ({"days": 1.5}, "days must be a whole number"),
        ({"periods": 2, "days": 1, "cart_size": 2}, "no test basket has more items than the cart"),
        ({"periods": 2, "days": 1, "metrics": "recall"}, "there is no metric"),
    ],
)
def test_bad_requests_are_refused_before_any_fit(options, message, fits):
    with pytest.raises(ValueError, match=message):
        fr.backtest(MODELS, shop(*[("ann", "ab")] * 4), **options)
    assert not fits


def test_baskets_without_times_are_refused():
    with pytest.raises(ValueError, match="needs times"):
        fr.backtest(MODELS, shop(*[("ann", "ab")] * 50, times=False))
