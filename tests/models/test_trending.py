import pandas as pd
import pytest

import fastrec as fr

# Basket, customer, day of January, items.
ORDERS = [
    *[(n, "ann", 1, ["old", "older"][: 1 + n % 2]) for n in range(8)],
    (10, "bob", 6, ["edge"]),
    *[(11 + n, "ann", 10 + n, ["habit"]) for n in range(5)],
    (20, None, 7, ["new", "rare"]),
    (21, None, 20, ["new"]),
    (22, "bob", 20, ["new", "new"]),
]
LINES = pd.DataFrame(
    [
        (basket, customer, pd.Timestamp(2024, 1, day, 9, 20), item)
        for basket, customer, day, items in ORDERS
        for item in items
    ],
    columns=["basket", "customer", "time", "item"],
)


def test_recent_buyers_count_and_popularity_breaks_ties():
    model = fr.Trending().fit(fr.read(LINES))
    for customer in (None, "ann", "a stranger"):
        top = model.recommend(customer=customer)
        assert top.items == ["new", "habit", "rare", "old", "older", "edge"]
        assert top.scores.tolist() == [3, 1, 1, 0, 0, 0]
    assert model.recommend_batch([[], []], [None, "ann"], n=1)["item"].tolist() == ["new"] * 2


def test_without_times_every_basket_counts():
    top = fr.Trending(days=1).fit(fr.read(LINES.drop(columns="time"))).recommend(n=3)
    assert (top.items, top.scores.tolist()) == (["new", "old", "habit"], [3, 1, 1])


@pytest.mark.parametrize("days", [0.5, 14, 1000])
def test_it_agrees_with_pandas(days):
    baskets = fr.datasets.synthetic(guests=0.2)
    model, lines = fr.Trending(days).fit(baskets), baskets.to_frame()
    lines["buyer"] = lines["customer"].fillna(-1 - lines["basket"])
    recent = lines[lines["time"] > lines["time"].max() - pd.Timedelta(days=days)]
    expected = recent.groupby("item")["buyer"].nunique().reindex(model.items, fill_value=0)
    assert model.score([[]])[0].tolist() == expected.tolist()


@pytest.mark.parametrize("days", [0, -1, float("nan"), "week"])
def test_bad_days_are_refused(days):
    with pytest.raises(ValueError, match="days must be"):
        fr.Trending(days)
