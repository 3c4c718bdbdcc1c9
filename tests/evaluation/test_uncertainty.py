"""Intervals and paired tests keep their stated levels."""

import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest

import fastrec as fr
from fastrec.evaluation import bootstrap
from fastrec.evaluation.measure import measure
from fastrec.evaluation.metrics import Ratio


def trio():
    return {"pop": fr.Popularity(), "cf": fr.ItemCF(), "walk": fr.RandomWalk()}


def test_intervals_surround_the_metrics_and_can_be_left_out(shop):
    wide, narrow, bare = (fr.evaluate(trio(), *shop, confidence=c) for c in (0.95, 0.5, None))
    for metric in ("bHR(rnd)", "wHR(loo)", "HLU", "R@10", "NDCG@10"):
        low, high = f"{metric} low", f"{metric} high"
        ordered = [wide[low], narrow[low], bare[metric], narrow[high], wide[high]]
        assert (np.diff(ordered, axis=0) > 0).all()
    assert not bare.columns.str.endswith(("low", "high")).any()


def test_a_customer_is_one_unit_and_so_is_a_guests_basket(baskets_of):
    train = baskets_of([(None, "a"), (None, "a"), (None, "b")])

    def width(orders):
        row = fr.evaluate(fr.Popularity(), train, baskets_of(orders), cart_size=0, at=1).iloc[0]
        return row["R@1 high"] - row["R@1 low"]

    once = [(f"c{n}", "ab"[n % 2]) for n in range(100)]
    assert width(once) == pytest.approx(2 * 1.96 * 5, abs=1.5)
    assert width(once * 16) == pytest.approx(width(once))
    assert width([(None, items) for _, items in once] * 16) == pytest.approx(1.96 * 2.5, abs=0.5)


def test_intervals_cover_the_truth_as_often_as_stated():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(1000):
        queries = 1 + rng.poisson(8, 300)
        ratios.append(Ratio(1.0 * rng.binomial(queries, rng.beta(1, 3, 300)), 1.0 * queries))
    low, high = bootstrap.intervals(ratios, 0.9, seed=0).T
    assert np.mean((low <= 25) & (high >= 25)) == pytest.approx(0.9, abs=0.03)


def test_a_million_customers_get_the_right_width_in_little_memory():
    test = fr.datasets.synthetic(10**6, 10, 10**6)
    hits = Ratio(1.0 * (np.random.default_rng(0).random(len(test)) < 0.5), np.ones(len(test)))
    tracemalloc.start()
    pooled = bootstrap.pooled(hits, bootstrap.deal(test, seed=0))
    [(low, high)] = bootstrap.intervals([pooled], 0.95, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert high - low == pytest.approx(2 * 1.96 * 0.05, rel=0.1)
    assert peak < 100e6


def test_p_values_match_all_the_swaps_written_out():
    gaps = np.array([0.1, 0.2, -0.3, 0.7, 0.3, 0.9, 0, 0.4])
    totals = np.abs(np.array(list(product([-1, 1], repeat=8))) @ gaps).round(6)
    cases = [Ratio(gaps, np.ones(8)), Ratio(0 * gaps, np.ones(8)), Ratio(0 * gaps, 0 * gaps)]
    expected = [np.mean(totals >= 2.3), 1, np.nan]
    assert bootstrap.p_values(cases, seed=0) == pytest.approx(expected, abs=0.015, nan_ok=True)


def test_holm():
    corrected = bootstrap.holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6, 0.7]))
    assert corrected == pytest.approx([0.12, np.nan, 0.05, 0.12, 1, 1], nan_ok=True)


@pytest.mark.parametrize(("customers", "rate"), [(8, 0.5), (60, 0.02), (400, 0.3)])
def test_equal_hit_rates_are_rarely_called_different(customers, rate):
    rng, shape = np.random.default_rng(customers), (2000, customers)
    queries = rng.geometric(0.2, shape)
    ours, theirs = (queries * (rng.random(shape) < rate) for _ in range(2))
    p = bootstrap.p_values([*map(Ratio, 1.0 * (ours - theirs), queries)], seed=0)
    assert np.mean(p <= 0.05) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / len(p))


def test_equally_good_models_are_called_different_no_more_often_than_stated(baskets_of):
    """Each model offers its own items, all as likely to be a customer's favourites."""
    rng, trials, level = np.random.default_rng(0), 200, 0.1
    train = baskets_of([(None, range(9))])
    models = {
        f"from {first}": fr.Popularity().fit(baskets_of([(None, range(first, first + 3))]))
        for first in (0, 3, 6)
    }
    alarms = 0
    for seed in range(trials):
        tastes = [(f"c{n}", rng.choice(9, 2, replace=False)) for n in range(40)]
        test = baskets_of([order for order in tastes for _ in range(rng.integers(1, 8))])
        frame = fr.compare(
            models, train, test, fit=False, cart_size=0, confidence=1 - level, seed=seed
        )
        alarms += frame["significant"].any()
    assert 0 < alarms <= level * trials


def test_a_real_lead_is_found_and_a_twin_has_none():
    train, test = fr.datasets.synthetic(lines=60_000).split()
    models = {"pop": fr.Popularity(), "twin": fr.Popularity(), "own": fr.PersonalFrequency()}
    frame = fr.compare(models, train, test, metrics="HLU", baseline="pop")
    twin, own = (row for _, row in frame.iterrows())
    assert list(twin) == [0, 0, 0, 1, False]
    assert 0 < own["low"] < own["difference"] < own["high"]
    assert own["significant"]
    assert own["p"] < 1 / bootstrap.SWAPS


def test_one_measurement_gives_both_frames(shop, fits):
    models = trio()
    measured = measure(models | {"again": models["cf"]}, *shop, cart_size=[0, None], by="item")
    table, comparisons = measured.table(), measured.compare()
    assert len(fits) == 3
    values = dict(table.iterrows())
    for (*case, model, baseline, metric), row in comparisons.iterrows():
        expected = values[*case, model][metric] - values[*case, baseline][metric]
        assert row["difference"] == pytest.approx(expected)
    assert len(comparisons) == 6 * 3 * (3 + 7)


def test_pairs_and_the_correction(shop):
    one = fr.compare(trio(), *shop, metrics="HLU", pairs=[("cf", "pop")])
    every = fr.compare(trio(), *shop, metrics="HLU")
    assert [key[:2] for key in every.index] == [("cf", "pop"), ("walk", "pop"), ("walk", "cf")]
    pd.testing.assert_frame_equal(one.iloc[:, :3], every.iloc[:1, :3])
    alone = [fr.compare(trio(), *shop, metrics="HLU", pairs=[key[:2]]) for key in every.index]
    assert list(every["p"]) == pytest.approx(bootstrap.holm(pd.concat(alone)["p"].to_numpy()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "als"}, "no model is named 'als'"),
        ({"baseline": "pop", "pairs": [("cf", "pop")]}, "not both"),
        ({"pairs": ("cf", "pop")}, "two different names"),
        ({"pairs": [("cf", "cf")]}, "two different names"),
        ({"pairs": []}, "pairs is empty"),
        ({"metrics": "coverage@10"}, "cannot compare on 'coverage@10'"),
        ({"metrics": ["AUC"]}, "there is no metric"),
        ({"confidence": None}, "confidence must be"),
    ],
)
def test_bad_comparisons_are_refused_before_fitting(shop, fits, options, message):
    with pytest.raises(ValueError, match=message):
        fr.compare(trio(), *shop, **options)
    assert not fits


def test_one_model_cannot_be_compared(shop):
    with pytest.raises(ValueError, match="two or more"):
        fr.compare(fr.Popularity(), *shop)
