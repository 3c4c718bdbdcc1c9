from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import fastrec as fr
from fastrec.data.items import ItemTable
from fastrec.evaluation.backtest import measure_periods
from fastrec.evaluation.measure import measure_plan
from fastrec.evaluation.plan import Plan

SHOP = fr.datasets.synthetic(customers=60, items=40, lines=3000, guests=0.2, seed=1)
PRICES = {item: np.nan if item % 7 == 0 else 1.5 * item for item in SHOP.items.tolist()}
PRICED = replace(
    SHOP, item_table=ItemTable(SHOP.item_ids, None, {"price": np.array([*PRICES.values()])})
)


def planner(train, test, **options):
    plan = Plan(train, test, at=5, **{"cart_size": 0} | options)
    plan.gathers_showcases = True
    return plan


def only_showcase(outcomes):
    (outcome,) = outcomes["model"].values()
    return outcome.showcase


@pytest.mark.parametrize("repeats", ["allow", "exclude", "only"])
def test_offers_and_revenue_are_those_of_the_lists_that_are_served(repeats):
    train, test = PRICED.split()
    model = fr.BoughtTogether().fit(train)
    history = train.to_frame().groupby("customer")["item"].agg(set)
    offered, found, hidden = Counter(), 0, 0
    for _, basket in test.to_frame().groupby("basket"):
        customer = basket["customer"].iloc[0]
        is_repeat = basket["item"].isin(history.get(customer, ()))
        targets = basket if repeats == "allow" else basket[is_repeat == (repeats == "only")]
        if len(targets):
            top = model.recommend([], customer, n=5, repeats=repeats).items
            worth = targets["item"].map(PRICES) * targets["count"]
            offered.update(top)
            found, hidden = found + worth[targets["item"].isin(top)].sum(), hidden + worth.sum()
    plan = planner(train, test, repeats=repeats)
    showcase = only_showcase(measure_plan(plan, {"model": model}).outcomes)
    assert showcase.offered == offered
    assert 0 < found < hidden
    assert (showcase.revenue_found, showcase.revenue_hidden) == pytest.approx((found, hidden))


@pytest.mark.parametrize("cart_size", [2, None])
def test_a_sample_is_a_test_basket_with_its_list(cart_size):
    train, test = SHOP.filter(customers=SHOP.customers).split()
    model = fr.BoughtTogether().fit(train)
    plan = planner(train, test, cart_size=cart_size)
    showcase = only_showcase(measure_plan(plan, {"model": model}).outcomes)
    baskets = test.to_frame().groupby("basket")["item"].agg(set).tolist()
    assert (len(showcase.samples), showcase.revenue_hidden) == (2, 0)
    for cart, offered, hidden in showcase.samples:
        assert {*cart, *hidden} in baskets
        assert len(cart) == 2 if cart_size else len(hidden) == 1
        assert offered == model.recommend(cart, n=5).items


def test_a_backtest_adds_up_its_periods():
    measured = measure_periods({"model": fr.Trending()}, PRICED, 3, 7, planner)
    pooled = only_showcase(measured.pooled.outcomes)
    test = PRICED.filter(since=measured.periods[0].start)
    lines = test.to_frame()
    assert pooled.revenue_hidden == pytest.approx(
        (lines["item"].map(PRICES) * lines["count"]).sum()
    )
    assert pooled.offered.total() == 5 * len(test)
    assert pooled.samples == only_showcase(measured.measured[measured.periods[-1]]).samples
