"""The forms in which users pass ids and settings."""

import numpy as np
import pandas as pd
import pytest
from shops import shop

import fastrec as fr

SHOP = shop((1, [101, 102]), (1, [101, 103]), (2, [102, 104]), (2, [104, 103]))
MODEL = fr.PersonalFrequency().fit(SHOP)
FRAME = pd.DataFrame({"item": [101]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MODEL.recommend(FRAME), "one column"),
        (lambda: MODEL.recommend(exclude=FRAME), "one column"),
        (lambda: MODEL.recommend(candidates=FRAME), "one column"),
        (lambda: MODEL.recommend_batch(customers=FRAME), "one column"),
        (lambda: MODEL.score(FRAME), "one column"),
        (lambda: MODEL.score([[101]], FRAME), "one column"),
        (lambda: MODEL.score([[101]], 1), r"write \[1\]"),
        (lambda: MODEL.recommend_batch(exclude=pd.Series({2: [104], 1: [101]})), "to_dict"),
    ],
)
def test_what_would_be_misread_is_refused(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_natural_forms():
    assert MODEL.recommend(None, 1, n=1).items == [101]
    assert 101 not in MODEL.recommend(customer=1, exclude=pd.Series([101])).items
    for exclude in ([None, [104]], [pd.Series([], dtype=int), pd.Series([104])]):
        frame = MODEL.recommend_batch(customers=[1, 2], n=1, exclude=exclude)
        assert frame["item"].tolist() == [101, 102]


@pytest.mark.parametrize(
    "customers",
    [[2**60 + 1, None], pd.Series([2**60 + 1, None], dtype="Int64"), pd.Series([1.0, np.nan])],
)
def test_whole_numbers_stay_whole_beside_guests(customers):
    column = MODEL.recommend_batch(customers=customers, n=1)["customer"]
    assert column.dtype == "Int64"
    assert column.tolist()[0] == customers[0]


def test_all_customers_needs_customers():
    with pytest.raises(ValueError, match="named no customers"):
        fr.Popularity().fit(shop((None, "ab"))).recommend_batch()


def test_assigning_a_setting_cannot_leave_a_stale_fit():
    model = fr.ItemCF().fit(SHOP)
    model.threads = 1
    assert len(model.recommend()) == 4
    model.alpha = 0.5
    with pytest.raises(ValueError, match="not fitted"):
        model.recommend()


def test_the_seed_reaches_a_nested_als():
    one, two = (fr.ItemCF(fr.ALS(2, sweeps=1), seed=n).fit(SHOP).score([[101]]) for n in (1, 2))
    assert not np.array_equal(one, two)


def test_a_home_folder_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    MODEL.save("~/shop.fastrec")
    assert fr.load("~/shop.fastrec").items.tolist() == MODEL.items.tolist()
