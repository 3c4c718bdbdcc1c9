"""`exclude`, `candidates`, `repeats` and `sold_within`, in every form and combination."""

import numpy as np
import pandas as pd
import pytest
from shops import shop

import fastrec as fr
from fastrec.serving import batches
from fastrec.serving.answers import encode
from fastrec.serving.request import Request

TRAIN = fr.datasets.synthetic(customers=40, items=80, lines=2000, seed=2)
MODEL = fr.ItemCF().fit(TRAIN)
ITEMS = MODEL.items.tolist()
CUSTOMERS = [*MODEL.customers[:6].tolist(), "stranger", None]


def in_some_form(generator, default):
    """An option's value, and the set that it means for each query."""
    lists = [generator.choice(ITEMS, generator.choice([0, 5, 60])).tolist() for _ in CUSTOMERS]
    return [
        (None, [default] * len(lists)),
        (lists[0], [set(lists[0])] * len(lists)),
        (lists, [*map(set, lists)]),
        (dict(zip(CUSTOMERS[1:], lists[1:], strict=True)), [set(), *map(set, lists[1:])]),
    ][generator.integers(4)]


@pytest.mark.parametrize("seed", range(80))
def test_a_list_is_the_unrestricted_one_less_what_is_ruled_out(seed, monkeypatch):
    generator, lines = np.random.default_rng(seed), TRAIN.to_frame()
    exclude, excluded = in_some_form(generator, set())
    candidates, allowed = in_some_form(generator, set(ITEMS))
    repeats, days = str(generator.choice(["allow", "exclude", "only"])), [None, 20][seed % 2]
    recent = lines["time"] >= lines["time"].max() - pd.Timedelta(days=days or 10**4)
    carts = [generator.choice(ITEMS, generator.integers(3)).tolist() for _ in CUSTOMERS]
    options = {"exclude": exclude, "candidates": candidates, "repeats": repeats}
    frame = MODEL.recommend_batch(carts, CUSTOMERS, 7, sold_within=days, **options)
    for query, (cart, customer) in enumerate(zip(carts, CUSTOMERS, strict=True)):
        bought = set(lines["item"][lines["customer"].isin([customer])])
        left = (allowed[query] - excluded[query]) & set(lines["item"][recent])
        left = {"allow": left, "exclude": left - bought, "only": left & bought}[repeats]
        expected = [item for item in MODEL.recommend(cart, customer, 99) if item in left][:7]
        assert frame["item"][frame["query"] == query].tolist() == expected
        alone = MODEL.recommend(cart, customer, 7, excluded[query], allowed[query], repeats, days)
        assert alone.items == expected
    monkeypatch.setattr(batches, "PIECE_ROWS", 21)
    pieces = MODEL.recommend_stream(carts, CUSTOMERS, 7, sold_within=days, **options)
    pd.testing.assert_frame_equal(pd.concat(pieces, ignore_index=True), frame)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    "spellings", [[17850, 17850.0, "17850", "17850.0"], ["Zoë", "Zoe\u0308"], ["+44", "'+44"]]
)
def test_a_customer_is_found_in_a_mapping_under_any_spelling(spellings, known):
    model = fr.Popularity().fit(shop((spellings[0] if known else "other", [1, 2, 3])))
    for key in spellings:
        for customer in spellings:
            top = model.recommend([], customer, exclude={key: ["1.0"]}, candidates={key: [1, "2"]})
            assert (top.items, top.unknown) == (model.items[[1]].tolist(), [])
    two_keys = {spellings[0]: [1], spellings[-1]: [2]}
    assert len(model.recommend([], spellings[0], exclude=two_keys)) == 1


def test_a_replaced_history_is_found_under_any_spelling():
    model = fr.Popularity().fit(fr.read(pd.DataFrame({"customer": [5, 6], "item": [1, 2]})))
    updated = model.with_history(shop(("5.0", ["2"])), replace=True)
    assert updated.customers.tolist() == [6, 5]
    assert updated.recommend([], 5, repeats="only").items == [2]


def test_ids_that_match_nothing_are_reported():
    known, other = CUSTOMERS[:2]
    exclude = {known: ["x", ITEMS[0]], other: [], "typo": ITEMS}
    options = {"exclude": exclude, "candidates": ["y", "w", None, ITEMS[1]]}
    assert MODEL.recommend(["w"], known, **options).unknown == ["w", "typo", "x", "y"]
    assert MODEL.recommend_batch(**options).attrs["unknown"] == ["typo", "x", "y", "w"]
    assert MODEL.similar_items(ITEMS[0], exclude=["x"], candidates=["y"]).unknown == ["x", "y"]


def test_none_is_no_list_of_candidates():
    with pytest.raises(ValueError, match="candidates has None"):
        MODEL.recommend_batch([[], []], candidates=[None, ITEMS])


def test_short_candidates_are_a_list_and_long_ones_a_mask():
    _, short, _ = encode(MODEL.catalogue, Request([[]], candidates=ITEMS[:5]))
    _, long, _ = encode(MODEL.catalogue, Request([[]], candidates=ITEMS[5:]))
    assert short.mask is None and short.only.matrix.columns.tolist() == [0, 1, 2, 3, 4]
    assert long.only is None and (long.mask > 0).sum() == len(ITEMS) - 5


def test_a_list_that_customers_share_is_held_once():
    request = Request([[]] * len(CUSTOMERS), CUSTOMERS, candidates=dict.fromkeys(CUSTOMERS, ITEMS))
    assert encode(MODEL.catalogue, request)[1].only.matrix.height == 1


def test_a_stream_does_not_outlive_its_fit():
    model = fr.Popularity().fit(TRAIN)
    stream = model.recommend_stream()
    model.fit(shop(("ann", "ab")))
    with pytest.raises(ValueError, match="fitted again"):
        next(stream)
