"""`similar_items` and `bought_with`. What every model promises of them is in test_promises.py."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from shops import shop

import fastrec as fr
from fastrec.data.ids import Ids
from fastrec.data.items import ItemTable, TextAttribute
from fastrec.engine.sparse import as_csr
from fastrec.models import kept_baskets, pairs

MEALS = [("pasta", "sauce"), ("kibble", "chew"), ("tea", "biscuit"), ("beer", "crisps")]
MEALS += [("soap", "sponge"), ("bread", "jam")]
KINDS = [kind for meal in MEALS for kind in meal]
MODELS = [fr.Popularity, fr.PersonalFrequency, fr.Trending, fr.BoughtTogether, fr.ItemCF]
MODELS += [fr.RandomWalk, fr.AssociationRules, fr.ALS, fr.BSFM, fr.BasketRanker]


def orders():
    """Three items of each kind. A basket is a meal, and most have a bag too. Customers like two
    meals, and two items of each kind. Stamps are always bought alone, by guests."""
    rng, baskets = np.random.default_rng(0), [(None, ["stamp"])] * 5
    for customer in rng.integers(0, 120, 1500):
        meal = MEALS[(customer + rng.integers(2) * (1 + customer // 6 % 5)) % 6]
        items = [f"{kind} {rng.choice([0, 1] if customer < 90 else [2, 2])}" for kind in meal]
        baskets.append((f"c{customer}", items + ["bag"] * (rng.random() < 0.8)))
    return shop(*baskets)


def text(values):
    distinct, codes = np.unique(values, return_inverse=True)
    return TextAttribute(codes.astype(np.int32), tuple(distinct.tolist()))


def with_table(unsold, headers=("a", "b", "c")):
    """The columns are the maker, the kind and the aisle."""
    ids = [f"{kind} {number}" for kind in KINDS for number in range(3)] + unsold
    kinds = [id.split()[0] for id in ids]
    columns = [id[-1] for id in ids], kinds, [str(KINDS.index(kind) // 4) for kind in kinds]
    attributes = dict(zip(headers, map(text, columns), strict=True))
    return replace(ORDERS, item_table=ItemTable(Ids(ids), None, attributes))


def kinds_of(top):
    return {item.split()[0] for item in top}


ORDERS = orders()


@pytest.fixture(scope="module")
def ranker():
    old = [f"kibble old{number}" for number in range(30)]
    return fr.BasketRanker().fit(with_table(["pasta new", "sauce new", *old]))


@pytest.mark.parametrize("kind", MODELS)
def test_what_goes_with_an_item_is_not_the_best_seller(kind, tmp_path):
    kind().fit(ORDERS).save(tmp_path / "model")
    model = fr.load(tmp_path / "model")
    assert model.bought_with("pasta 2", 99).items == ["sauce 2", "bag"]
    assert model.bought_with("pasta 2", candidates=["tea 0", "bag"]).items == ["bag"]
    assert model.bought_with("stamp").items == []


@pytest.mark.parametrize("kind", MODELS)
def test_nothing_is_like_an_item_that_is_always_bought_alone(kind):
    model = kind().fit(ORDERS)
    assert model.similar_items("stamp").items == []
    assert "stamp" not in model.similar_items("pasta 0", 99).items


@pytest.mark.parametrize("seed", range(5))
def test_affinities_follow_their_formula(seed):
    rows = (np.random.default_rng(seed).random((60, 9)) < 0.3) * (np.arange(9) < 7.0)
    sizes = rows.sum(axis=1)
    weights = np.maximum(sizes - 1, 1) ** -0.25 * (sizes > 1)
    weights /= np.average(weights[sizes > 1], weights=sizes[sizes > 1])
    seen = rows.T * weights @ rows
    own = seen.diagonal() + 10
    np.fill_diagonal(seen, 0)
    expected = np.outer(seen.sum(axis=0), seen.sum(axis=0)) / seen.sum()
    penalty = 1 + (3 * expected / np.maximum(seen, 1e-9)) ** 4
    wanted = seen / np.sqrt(np.outer(own, own)) * seen / (seen * penalty + 3)
    counted = pairs.Pairs(as_csr(rows))
    np.testing.assert_allclose([*map(counted.affinities, range(9))], wanted, rtol=1e-4)


def test_a_best_seller_is_judged_by_its_last_baskets(monkeypatch):
    monkeypatch.setattr(pairs, "_READ_ENTRIES", 10)
    counted = pairs.Pairs(as_csr(np.array([[1, 1, 0]] * 20 + [[1, 0, 1]] * 20)))
    np.testing.assert_allclose(counted.counts(0), [0, 0, 40])


def test_only_the_latest_baskets_of_a_very_large_shop_are_kept(monkeypatch):
    monkeypatch.setattr(kept_baskets, "_MOST_ENTRIES", 5)
    monkeypatch.setattr(kept_baskets, "_ENTRIES_AN_ITEM", 1)
    model = fr.Popularity().fit(shop(*[(None, "ab")] * 3, *[(None, "ac")] * 2))
    assert model.catalogue.baskets.sizes.tolist() == [2, 2]
    assert model.bought_with("a").items == ["c"]


@pytest.mark.parametrize("kind", MODELS[3:])
def test_a_file_without_baskets_or_customers_uses_what_the_model_learned(kind):
    guests = shop(*[(None, [f"a{at % 6}", f"b{at % 6}"]) for at in range(300)])
    model = kind().fit(guests)
    model._install(replace(model.catalogue, baskets=None), model._state.learned)
    assert model.bought_with("a3", 1).items == ["b3"]


@pytest.mark.parametrize("kind", [fr.BoughtTogether, fr.AssociationRules, fr.BasketRanker])
def test_saved_cosines_are_not_led_by_a_best_seller(kind):
    """Each item is always with the bag, and in one basket of four with its partner."""
    carts = [[f"{side}{at}" for side in sides] for at in range(8) for sides in ["ab", *"ab" * 3]]
    model = kind().fit(shop(*[(None, [*items, "bag"]) for items in carts * 12]))
    assert model.bought_with("a3").items == ["b3", "bag"]
    model._install(replace(model.catalogue, baskets=None), model._state.learned)
    assert model.bought_with("a3").items == ["b3", "bag"]


def test_a_ranker_of_the_first_release_gives_alternatives():
    model = fr.load(Path(__file__).parent / "saved" / "1-large" / "LargeRanker.fastrec")
    similar, partners = model.similar_items(model.items[9]), model.bought_with(model.items[9])
    assert len(similar) and len(partners) and similar.items != partners.items


def test_sales_alone_tell_an_alternative_from_a_partner():
    model = fr.BasketRanker().fit(ORDERS)
    assert all(model.similar_items(f"{kind} 0", 1).items == [f"{kind} 1"] for kind in KINDS)


def test_alternatives_are_of_one_kind_in_the_order_of_who_buys_them(ranker):
    assert ranker.similar_items("pasta 0", 3).items == ["pasta 1", "pasta 2", "pasta new"]
    for kind in KINDS:
        assert ranker.similar_items(f"{kind} 1", 2).items == [f"{kind} 0", f"{kind} 2"]


def test_a_brand_is_not_taken_for_the_kind():
    table = with_table([], ("brand", "x", "y")).item_table
    brands = replace(ORDERS, item_table=replace(table, attributes={"brand": table.attributes["x"]}))
    assert fr.BasketRanker().fit(brands).similar_items("tea 0").scores.max() < 1


def test_an_unsold_item_has_both_lists_and_follows_proven_items_in_them(ranker):
    assert kinds_of(ranker.similar_items("pasta new", 3)) == {"pasta"}
    assert kinds_of(ranker.bought_with("pasta new", 3)) == {"sauce"}
    assert ranker.bought_with("pasta 2", 99).items == ["sauce 2", "bag", "sauce new"]


def test_discontinued_items_follow_the_whole_family(ranker):
    items = ranker.similar_items("kibble 0", 99).items
    assert not any("old" in item for item in items[:11])
    assert "old" in items[11]


def test_rules_narrow_both_lists(ranker):
    assert kinds_of(ranker.similar_items("pasta 0", where={"b": "chew"})) == {"chew"}
    assert ranker.bought_with("pasta 0", where={"b": "tea"}).items == []
    for ask in ranker.similar_items, ranker.bought_with:
        top = ask("pasta 0", 99, max_per={"b": 1}, where_not={"b": "jam"})
        assert len(top) == len(kinds_of(top) - {"jam"}) and top.scores.min() > 0


def test_names_are_evidence():
    names = {"pasta 0": "Spaghetti fine", "pasta new": "Spaghetti whole", "mystery": "Zzz"}
    table = ItemTable(Ids([*names]), np.array([*names.values()], object))
    model = fr.BasketRanker().fit(replace(ORDERS, item_table=table))
    assert model.similar_items("pasta new").items == ["pasta 0"]
    assert kinds_of(model.bought_with("pasta new", 2)) == {"sauce"}
    assert "pasta new" in model.similar_items("pasta 0", 99).items[1:]
    assert model.bought_with("sauce 0", 99).items[-1] == "pasta new"
    assert model.similar_items("mystery").items == model.bought_with("mystery").items == []


def test_the_lists_outlive_pickling_and_new_customers(ranker):
    before = ranker.similar_items("pasta 0", 3).items, ranker.bought_with("pasta 0", 3).items
    grown = ranker.with_history(shop(("zoe", ["pasta new", "kibble old3"])))
    for model in pickle.loads(pickle.dumps(ranker)), grown:
        assert model.similar_items("pasta 0", 3).items == before[0]
        assert model.bought_with("pasta 0", 3).items == before[1]
