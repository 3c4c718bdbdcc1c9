import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from fastrec.data.datasets import synthetic
from fastrec.data.grouping import group_pairs
from fastrec.data.reading import read
from fastrec.models.baselines import Popularity


@pytest.fixture(scope="module")
def shop():
    return synthetic(customers=60, items=80, lines=900, guests=0.2)


def assert_holds(baskets, frame):
    """The baskets are compact and well formed, and hold exactly the frame's rows."""
    pd.testing.assert_frame_equal(
        baskets.to_frame(), frame.reset_index(drop=True), check_dtype=False
    )
    assert list(baskets.items) == sorted(set(frame["item"]))
    assert list(baskets.customers) == sorted(set(frame["customer"].dropna()))
    assert len(baskets) == frame["basket"].nunique()
    assert (baskets.offsets.dtype, baskets.item_codes.dtype) == (np.int64, np.int32)
    assert baskets.counts.dtype == baskets.customer_codes.dtype == np.int32


@pytest.mark.parametrize(("n_rows", "n_columns"), [(1, 1), (7, 8), (70_000, 70_000)])
@pytest.mark.parametrize("n", [0, 1, 500])
def test_group_pairs_counts_like_a_counter(n_rows, n_columns, n):
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(n_rows, size=n), rng.integers(n_columns, size=n)
    offsets, distinct, counts = group_pairs(rows, columns, n_rows, n_columns)
    pairs = zip(np.repeat(np.arange(n_rows), np.diff(offsets)), distinct, strict=True)
    expected = sorted(Counter(zip(rows, columns, strict=True)).items())
    assert list(zip(pairs, counts, strict=True)) == expected


def test_take(shop):
    frame = shop.to_frame()
    assert_holds(shop.take([9, 2, 40]), frame.set_index("basket").loc[[9, 2, 40]].reset_index())
    assert_holds(shop.take(np.arange(len(shop)) % 9 == 0), frame[frame["basket"] % 9 == 0])
    assert len(shop.take([])) == shop.take([]).n_items == 0
    with pytest.raises(ValueError, match="cannot take"):
        shop.take([len(shop)])


def test_split(shop):
    frame = shop.to_frame()
    for options, late in [
        ({}, frame["basket"] >= 120),
        ({"test_size": 7}, frame["basket"] >= 143),
        ({"at": "2024-07-01"}, frame["time"] >= "2024-07-01"),
        ({"at": pd.Timestamp("2024-07-01 02:00+02:00")}, frame["time"] >= "2024-07-01"),
    ]:
        train, test = shop.split(**options)
        assert_holds(train, frame[~late])
        assert_holds(test, frame[late])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_size": 0}, "test_size must"),
        ({"test_size": float("nan")}, "test_size must"),
        ({"test_size": 1e-9}, "nothing to test"),
        ({"at": "1999-01-01"}, "nothing to train.*2024"),
        ({"at": "01/02/2024"}, "year first"),
    ],
)
def test_split_refuses(shop, options, message):
    with pytest.raises(ValueError, match=message):
        shop.split(**options)


def test_filter_agrees_with_pandas(shop):
    frame = shop.to_frame()
    buyer = frame["customer"].fillna(-1 - frame["basket"])
    size = frame.groupby("basket")["item"].transform("size")
    day = str(frame["time"].iloc[300].date())
    for options, keep in [
        ({"drop_items": ["3", 5]}, ~frame["item"].isin([3, 5])),
        ({"items": [3, 5, 999]}, frame["item"].isin([3, 5])),
        ({"customers": [1, 2, None]}, frame["customer"].isin([1, 2])),
        ({"since": day, "until": day}, frame["time"].dt.normalize() == day),
        ({"min_basket_size": 3, "max_basket_size": 5}, size.between(3, 5)),
        ({"min_item_buyers": 6}, buyer.groupby(frame["item"]).transform("nunique") >= 6),
        ({"min_customer_baskets": 3}, frame["basket"].groupby(buyer).transform("nunique") >= 3),
    ]:
        assert 0 < keep.sum() < len(frame)
        assert_holds(shop.filter(**options), frame[keep])


def test_filter_points_out_mistakes(shop):
    with pytest.warns(UserWarning, match="POST"):
        shop.filter(drop_items="POST")
    with pytest.raises(ValueError, match="min_basket_size"):
        shop.filter(min_basket_size=-1)
    with pytest.raises(ValueError, match="needs times"):
        read([["a", "b"]]).filter(since="2024")


def test_immutable_also_after_pickling(shop):
    copy = pickle.loads(pickle.dumps(shop))
    assert_holds(copy, shop.to_frame())
    with pytest.raises(ValueError, match="read-only"):
        copy.counts[0] = 2
    with pytest.raises(AttributeError):
        copy.times = None


def test_a_frame_reads_back_the_same(shop, tmp_path):
    frame = shop.to_frame()
    assert_holds(read(frame), frame)
    frame.to_csv(tmp_path / "out.csv", index=False)
    assert read(tmp_path / "out.csv").to_frame().to_csv() == frame.to_csv()
    bare = read([["a", "b", "a"], ["c"]]).to_frame()
    assert read(bare).to_frame().to_csv() == bare.to_csv()


@pytest.mark.parametrize("ids", [[7, 30, 100], ["007", "jam", "tea"]])
@pytest.mark.parametrize("name", ["items", "customers"])
def test_ids_are_an_array_as_a_model_s_are(name, ids):
    baskets = read(pd.DataFrame({"basket": [1, 2, 3], "customer": ids, "item": ids}))
    own, models = getattr(baskets, name), getattr(Popularity().fit(baskets), name)
    assert (type(own), own.dtype) == (np.ndarray, models.dtype)
    assert own.tolist() == models.tolist() == ids
    assert (own[0], own[1:].tolist(), (own == ids[1]).tolist()) == (ids[0], ids[1:], [0, 1, 0])
    assert len(baskets.filter(**{name: own[:2]})) == 2
    with pytest.raises(ValueError, match="read-only"):
        own[0] = ids[1]
