"""The ranker's promises in a catalogue that is far larger than its shortlist."""

from pathlib import Path

import numpy as np
import pytest
import references

import fastrec as fr

TRAIN, TEST = fr.datasets.synthetic(customers=1500, items=9000, lines=90_000, guests=0.1).split()
RNG = np.random.default_rng(0)
CARTS = [RNG.choice(TRAIN.items, size).tolist() for size in RNG.integers(0, 4, 60)]
CUSTOMERS = [each if at % 4 else None for at, each in enumerate(TRAIN.customers[:60])]
STOCK = RNG.choice(TRAIN.items, 3000, replace=False).tolist()
FILTERS = [{}, {"repeats": "exclude"}, {"candidates": STOCK}, {"candidates": STOCK[:400]}]


@pytest.fixture(scope="module")
def model():
    model = fr.BasketRanker().fit(TRAIN)
    assert model._state.learned.for_carts.first_stage is not None
    return model


def share_of_the_exact_top_ten(model, carts, customers, **options):
    found = 0
    for cart, customer, row in zip(carts, customers, model.score(carts, customers), strict=True):
        allowed = model.recommend(cart, customer, 10**6, **options).items
        exact = references.order(np.where(np.isin(model.items, allowed), row, -np.inf))[:10]
        found += np.isin(model.items[exact], model.recommend(cart, customer, **options).items).sum()
    return found / (10 * len(carts))


@pytest.mark.parametrize("options", FILTERS)
def test_the_shortlist_holds_nearly_all_of_the_exact_top_ten(model, options):
    assert share_of_the_exact_top_ten(model, CARTS, CUSTOMERS, **options) > 0.97


def test_the_first_stage_follows_long_tail(model, monkeypatch):
    monkeypatch.setattr(model, "long_tail", 1.0)
    assert share_of_the_exact_top_ten(model, CARTS, CUSTOMERS) > 0.85


def test_a_large_ranker_of_version_1_gets_a_first_stage():
    model = fr.load(Path(__file__).parent / "saved/1-large/LargeRanker.fastrec")
    assert model._state.learned.for_carts.first_stage is not None
    carts = [[item] for item in model.items[:30].tolist()]
    assert share_of_the_exact_top_ten(model, carts, model.customers[:30].tolist()) > 0.97


@pytest.mark.parametrize("options", FILTERS)
def test_a_short_list_starts_a_long_one_alone_and_in_a_batch(model, options):
    batches = {n: model.recommend_batch(CARTS, CUSTOMERS, n, **options) for n in (5, 20, 5000)}
    for query in range(0, len(CARTS), 3):
        whole = model.recommend(CARTS[query], CUSTOMERS[query], 10**6, **options)
        assert len(set(whole.items)) == len(whole) > 350
        assert (np.diff(whole.scores) <= 0).all()
        for n, frame in batches.items():
            rows = frame[frame["query"] == query]
            assert rows["item"].tolist() == whole.items[:n]
            assert np.array_equal(rows["score"], whole.scores[:n])


def test_a_list_of_candidates_means_the_same_in_every_form(model):
    shared = model.recommend_batch(CARTS, CUSTOMERS, 100, candidates=STOCK)
    assert shared.equals(model.recommend_batch(CARTS, CUSTOMERS, 100, candidates=[STOCK] * 60))


@pytest.mark.parametrize("n", [10, 1000])
def test_evaluate_ranks_as_recommend_serves(model, n):
    test = TEST.take(slice(300))
    lines = test.to_frame()
    customers = lines.drop_duplicates("basket").set_index("basket")["customer"]
    top = model.recommend_batch(customers=customers.tolist(), n=n)
    top["basket"] = customers.index[top["query"]]
    hits = lines.merge(top[["basket", "item"]], how="left", indicator=True)["_merge"] == "both"
    expected = 100 * hits.groupby(lines["basket"]).mean().mean()
    found = fr.evaluate(model, TRAIN, test, fit=False, cart_size=0, metrics=f"R@{n}")
    assert found[f"R@{n}"].item() == pytest.approx(expected)


def test_explain_gives_the_served_score(model):
    top = model.recommend(CARTS[1], CUSTOMERS[1])
    scores = [model.explain(CARTS[1], CUSTOMERS[1], item).score for item in top]
    np.testing.assert_allclose(scores, top.scores, atol=1e-4)
