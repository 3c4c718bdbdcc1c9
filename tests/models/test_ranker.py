import gc
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fastrec as fr
from fastrec.engine.sparse import Csr
from fastrec.models.catalogue import Catalogue
from fastrec.models.ranker import tables, training
from fastrec.models.ranker.ages import basket_ages
from fastrec.models.ranker.customers import CustomerMemory
from fastrec.models.ranker.examples import TARGETS, Questions
from fastrec.models.ranker.items import item_signals
from fastrec.models.ranker.products import ProductFacts


def shop(rows):
    """Baskets from (customer, day, items)."""
    lines = [
        (basket, customer, pd.Timestamp("2024-01-01") + pd.Timedelta(days=day), item)
        for basket, (customer, day, items) in enumerate(rows)
        for item in items
    ]
    return fr.read(pd.DataFrame(lines, columns=["basket", "customer", "time", "item"]))


def gather_examples(visits, occasion=0):
    return training.gather_examples(visits, ProductFacts.of(visits), 0)[occasion]


@pytest.fixture(scope="module")
def split():
    return fr.datasets.synthetic(300, 120, 15_000, guests=0.1).split()


@pytest.fixture(scope="module")
def grocer():
    """Pasta goes with pesto, ann buys oats on four visits in five, and figs sell only lately."""
    rng, rows = np.random.default_rng(0), []
    for n in range(900):
        items = ["milk"] * (n % 2) + [f"item {k}" for k in rng.choice(30, 2, replace=False)]
        items += ["pasta", "pesto"] * (n % 7 == 0) + ["figs"] * (n > 840 and n % 3 == 0)
        if n % 30 == 0:
            rows.append(("ann", n // 10, items + ["oats"] * (n % 150 != 60)))
        else:
            rows.append((f"c{n % 50}", n // 10, [*items, f"item {n % 50 % 30}"]))
    return fr.BasketRanker().fit(shop(rows))


def test_beats_the_baselines(split):
    models = [fr.BasketRanker(), fr.PersonalFrequency(), fr.BoughtTogether(), fr.ItemCF()]
    ranker, *others = fr.evaluate(models, *split)["HLU"]
    assert ranker > 1.1 * max(others)


@pytest.mark.parametrize("occasion", [0, 1])
def test_finds_nothing_in_noise(occasion):
    """Were a basket counted in its own signals, its items would stand out from their rivals."""
    rng = np.random.default_rng(0)
    rows = [(n % 200, n // 10, rng.choice(400, 4, replace=False)) for n in range(1000)]
    examples = gather_examples(Catalogue.of(shop(rows), 1)[1], occasion)
    # A rival stands for 1 / chance items, so these are plain means over the catalogue.
    chances = examples.chances[:, TARGETS:]
    weights = np.divide(1, chances, out=np.zeros_like(chances), where=chances > 0).ravel()
    rivals = examples.signals[:, TARGETS:].reshape(len(weights), -1)
    targets = examples.signals[:, :TARGETS][examples.chances[:, :TARGETS] > 0]
    gaps = np.abs(targets.mean(axis=0) - np.average(rivals, 0, weights))
    assert len(targets) > 3000
    assert (gaps <= 0.15 * targets.std(axis=0) + 1e-4).all()


def test_no_example_depends_on_later_baskets(split):
    visits = Catalogue.of(split[0], 1)[1]
    baskets, start = visits.baskets, visits.baskets.offsets[int(0.85 * visits.baskets.height)]
    values = baskets.values.copy()
    values[start:] += 5
    days = visits.days + 100 * (baskets.offsets[:-1] >= start)
    changed = replace(visits, baskets=baskets.with_values(values), days=days)
    before, after = (gather_examples(each).signals for each in (visits, changed))
    half = len(before) // 2
    np.testing.assert_array_equal(before[:half], after[:half])
    assert not np.array_equal(before, after)


@pytest.mark.parametrize(
    ("ask", "sizes", "are_known"),
    [(Questions.with_carts, range(1, 6), [False, True]), (Questions.without_carts, [0], [True])],
)
def test_queries_hide_their_targets_and_come_in_every_kind(split, ask, sizes, are_known):
    visits = Catalogue.of(split[0], 1)[1]
    rng = np.random.default_rng(0)
    queries, rows, items = ask(visits.baskets, visits.customers, 2000, rng)
    whole, carts = (m.to_scipy().toarray() > 0 for m in (visits.baskets, queries.baskets))
    query, slot = np.nonzero(items >= 0)
    assert (items[:, 0] >= 0).all()
    assert whole[rows[query], items[query, slot]].all()
    assert not carts[query, items[query, slot]].any()
    assert (carts <= whole[rows]).all()
    kinds = set(zip(np.minimum(queries.sizes, 5), queries.customers >= 0, strict=True))
    assert kinds == {(size, known) for size in sizes for known in are_known}


def test_a_habit_is_not_taken_for_wide_appeal():
    """Ann buys fuel every day, and six people try figs once."""
    rows = [("ann", day, ["fuel"]) for day in range(30)] + [(n, 29, ["figs"]) for n in range(6)]
    signals = item_signals(Catalogue.of(shop(rows), 1)[1], {})
    np.testing.assert_allclose(np.exp(signals["share of sales"]), [30 / 36, 6 / 36], rtol=1e-5)
    np.testing.assert_allclose(np.exp(signals["share of buyers"]), [1 / 7, 6 / 7], rtol=1e-5)
    assert signals["new buyers over 6 days"][0] < 0 < signals["new buyers over 6 days"][1]


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    rng = np.random.default_rng(0)
    x, weights = rng.random((80, 19)) < 0.3, rng.random(80)
    rows = Csr(np.r_[0, x.sum(1).cumsum()], x.nonzero()[1].astype("i4"), np.ones(x.sum(), "f4"), 19)
    gram = (x.T * weights) @ x
    sold, table = gram.diagonal(), tables.ease(rows, weights, 1)
    expected = np.linalg.solve((gram + np.diag(sold / 2 + 3))[1:, 1:], gram[1:, 0])
    expected *= 30 * np.sqrt((sold[1:] + 3) / (sold[0] + 3))
    np.testing.assert_allclose(table[:, 0], [0, *expected], atol=1e-4)


def test_ease_takes_the_best_sellers_of_the_baskets_that_it_is_given(monkeypatch):
    """Tea sells most in the end, but not before the cut."""
    monkeypatch.setattr(tables, "REGRESSED_ITEMS", 3)
    rows = [(n, 0, ["pasta", "pesto"] + ["salt"] * (n == 0)) for n in range(10)]
    catalogue, visits = Catalogue.of(shop(rows + [(n, 1, ["tea"]) for n in range(30)]), 1)
    past, _ = training._around(visits, 10)
    table = tables.sales_tables(past, 0)[tables.COMPLETES]
    group = dict(zip(catalogue.items.values, table.groups, strict=True))
    assert group["tea"] == group["salt"] == 2
    assert table.matrix[group["pasta"], group["pesto"]] > 1


def test_the_last_visits_are_remembered_exactly():
    rows = [
        ("ann", day, ["milk"] + ["salt"] * (day == 0) + ["oats"] * (day == 28)) for day in range(30)
    ]
    catalogue, visits = Catalogue.of(shop(rows), 1)
    memory = CustomerMemory.of(visits, visits.days.max() + 2)
    masks, long_run = (
        dict(zip(catalogue.items.values, each.values, strict=True))
        for each in (memory.masks, memory.long_run)
    )
    assert masks == {"milk": 2**24 - 1, "oats": 2, "salt": 0}
    assert long_run["salt"] == pytest.approx(2 ** (-31 / 90))
    assert long_run["milk"] == pytest.approx(np.exp2(-np.arange(2, 32) / 90).sum())
    np.testing.assert_array_equal(memory.ages, [np.arange(2, 26)])
    assert CustomerMemory.of(visits, visits.days.max() - 9).ages[0, 0] == 0


def test_a_guests_one_item_cart_gets_its_partner(grocer):
    assert grocer.recommend(["pasta"], n=1).items == ["pesto"]
    assert grocer.bought_with("pasta", n=1).items == ["pesto"]


def test_long_tail_takes_effect_without_fitting_again(split):
    model = fr.BasketRanker().fit(split[0])
    query = [[model.items[5]]], [model.customers[0]]
    before, lines = model.score(*query), model.catalogue.popularity
    model.set_params(long_tail=0.7)
    np.testing.assert_allclose(
        model.score(*query), before - 0.7 * np.log(lines / lines.sum()), atol=1e-4
    )
    model.long_tail = 0
    np.testing.assert_array_equal(model.score(*query), before)
    with pytest.raises(ValueError, match="long_tail must be"):
        model.long_tail = float("nan")


def test_a_dropped_model_is_freed_at_once():
    gc.disable()
    try:
        reference = weakref.ref(fr.BasketRanker().fit(shop([("ann", 0, ["a", "b"])])))
        assert reference() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("basket", "customer", "item", "text"),
    [
        (["pasta"], None, "pesto", "goes with 'pasta'"),
        ([], "ann", "oats", "bought in 4 of the last 5 visits"),
        (["milk"], None, "figs", "selling fast this week"),
        ([], None, "milk", "number 1 of 35 in sales"),
    ],
)
def test_explain_states_the_facts(grocer, basket, customer, item, text):
    explanation = grocer.explain(basket, customer, item)
    assert any(reason.text.startswith(text) for reason in explanation.reasons)
    assert text in repr(explanation)
    assert list(explanation.to_frame()) == ["signal", "text", "contribution"]


@pytest.mark.parametrize("long_tail", [0, 0.5])
def test_contributions_lead_from_one_baseline_to_each_score(grocer, monkeypatch, long_tail):
    monkeypatch.setattr(grocer, "long_tail", long_tail)
    scores = grocer.score([["milk"]], ["ann"])[0][1:]
    explanations = [grocer.explain(["milk"], "ann", item) for item in grocer.items[1:]]
    sums = [sum(reason.contribution for reason in each.reasons) for each in explanations]
    np.testing.assert_allclose(explanations[0].baseline + np.array(sums), scores, atol=1e-4)


def test_explain_gives_only_reasons_that_apply(grocer):
    reasons = grocer.explain(["pasta"], None, "pesto").reasons
    assert reasons[0].signal == "cart"
    assert {reason.signal for reason in reasons} == {"cart", "trend", "popularity"}
    with pytest.raises(ValueError, match="does not know the item 'tofu'"):
        grocer.explain([], "ann", "tofu")
    with pytest.raises(ValueError, match="is in the basket"):
        grocer.explain(["milk"], "ann", "milk")


def test_a_guest_with_an_empty_cart_gets_what_sells_now():
    """Each fortnight has its own hit, and the first was the biggest."""
    rng, rows = np.random.default_rng(0), []
    for n in range(2100):
        hit = f"hit {max(n // 140 - 4, 0)}"
        rows.append((None, n // 10, [hit, f"item {rng.integers(30)}"][rng.integers(2) :]))
    model = fr.BasketRanker().fit(shop(rows))
    assert (model.items[0], model.recommend(n=1).items) == ("hit 0", ["hit 10"])


def test_each_occasion_is_scored_by_its_own_network_alone_and_in_a_batch(grocer):
    queries = [(["milk"], "ann"), ([], "ann"), ([], None), (["milk"], None), ([], "a stranger")]
    scores, pesto = grocer.score(*zip(*queries, strict=True)), [*grocer.items].index("pesto")
    catalogue, learned, scorer, _ = grocer._state
    for (cart, customer), occasion, row in zip(queries, [0, 1, 2, 0, 2], scores, strict=True):
        query, _ = catalogue.queries([cart], [customer])
        network = learned.by_occasion[occasion].network.over(scorer.signals.names)
        expected = network.scores(scorer.signals.reader(query).signals_of(0, pesto))
        assert row[pesto] == pytest.approx(expected, abs=1e-4)
        assert grocer.explain(cart, customer, "pesto").score == pytest.approx(expected, abs=1e-4)


def test_baskets_in_order_of_visits_are_aged_by_their_visits():
    def ages(customers):
        lines = pd.DataFrame({"basket": range(len(customers)), "customer": [*customers]})
        return basket_ages(Catalogue.of(fr.read(lines.assign(item="tea")), 1)[1]).tolist()

    assert ages("aababc") == [14, 7, 7, 0, 0, 0]
    assert ages("abbabacaaa")[::9] == [100, 0]
