import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fastrec as fr
from fastrec.engine import rules as engine
from fastrec.models import rules, storage

ORDERS = [
    ("ann", "pasta sauce cheese"),
    ("ann", "pasta sauce cheese"),
    ("bob", "pasta milk"),
    ("bob", "pasta milk"),
    ("bob", "pasta"),
    ("cy", "sauce"),
]


def shop(orders, **columns):
    lines = [
        (basket, customer, item, str(item).title())
        for basket, (customer, items) in enumerate(orders)
        for item in (items.split() if isinstance(items, str) else items)
    ]
    frame = pd.DataFrame(lines, columns=["basket", "customer", "item", "name"])
    return fr.read(frame, basket="basket", customer="customer", item="item", **columns)


@pytest.fixture(scope="module")
def model():
    return fr.AssociationRules(min_support=2).fit(shop(ORDERS))


@pytest.mark.parametrize(
    ("cart", "customer", "cheese", "milk"),
    [
        (["pasta"], None, 2 / 5, 2 / 5),
        (["pasta", "sauce"], None, 1, 2 / 5),
        (["pasta", "sauce"], "a stranger", 1, 2 / 5),
        (["pasta", "sauce"], "ann", 1, 2 / 5),
        (["pasta", "sauce"], "bob", 2 / 5, 2 / 5),
        (["pasta", "sauce"], "cy", 2 / 3, 0),
        (["pasta"], "cy", 0, 0),
        ([], "cy", 2 / 3, 0),
        ([], "ann", 1, 2 / 5),
    ],
)
def test_a_rule_needs_its_antecedent_in_the_cart_and_the_history(
    model, cart, customer, cheese, milk
):
    scores = dict(zip(model.items, model.score([cart], [customer])[0], strict=True))
    assert (scores["cheese"], scores["milk"]) == pytest.approx((cheese, milk))


def test_rules_are_listed_in_the_shops_ids_and_names(model):
    listed = model.rules()
    assert len(listed) == model.n_rules == 11
    by_rule = {(rule.antecedent, rule.item): rule[3:] for rule in listed.itertuples()}
    assert by_rule[("pasta", "sauce"), "cheese"] == (2, 1, 3, ("Pasta", "Sauce"), "Cheese")
    assert by_rule[("pasta",), "sauce"] == (2, 0.4, 0.8, ("Pasta",), "Sauce")


@pytest.mark.parametrize("by", rules.MEASURES)
def test_the_best_rules_are_the_start_of_the_whole_list(by):
    model = fr.AssociationRules().fit(fr.datasets.synthetic())
    whole = model.rules(by=by)
    assert whole[by].is_monotonic_decreasing
    for n in (1, 37, 10**6):
        pd.testing.assert_frame_equal(model.rules(n, by), whole.head(n))


def test_auto_rises_from_ten_only_as_far_as_it_must(monkeypatch):
    baskets = fr.datasets.synthetic()
    assert fr.AssociationRules().fit(baskets).support == 10
    monkeypatch.setattr(rules, "AUTO_RULES", 500)
    auto = fr.AssociationRules().fit(baskets)
    assert auto.n_rules <= 500 < fr.AssociationRules(auto.support - 1).fit(baskets).n_rules
    same = fr.AssociationRules(auto.support).fit(baskets)
    pd.testing.assert_frame_equal(auto.rules(), same.rules())


def test_too_low_a_support_is_refused(monkeypatch):
    monkeypatch.setattr(engine, "MAX_RULES", 20)
    monkeypatch.setattr(engine, "AUTO_RULES", 10)
    with pytest.raises(ValueError, match="such as min_support=3"):
        fr.AssociationRules(min_support=1).fit(shop(ORDERS + [("cy", "a b c d")] * 2))


@pytest.mark.parametrize("orders", [ORDERS, [("ann", "milk")], [("ann", "milk tea")]])
def test_without_any_rule_the_best_sellers_are_offered(orders, tmp_path):
    fr.AssociationRules().fit(shop(orders)).save(tmp_path / "model")
    model = fr.load(tmp_path / "model")
    assert model.rules().empty and model.rules(3, "lift").empty
    assert model.recommend(["milk"]).items == [item for item in model.items if item != "milk"]


def test_a_large_basket_is_sampled_for_mining_and_served_whole():
    model = fr.AssociationRules(1, max_antecedent=1).fit(shop([("ann", range(300))]))
    assert model.n_rules == 256 * 255
    assert model.score([range(300)]).sum() == 256


@pytest.mark.parametrize(
    "settings",
    [{"min_support": value} for value in (0, 0.01, "10", None, True)]
    + [{"max_antecedent": value} for value in (0, 5, 2.0)],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        fr.AssociationRules(**settings)


@pytest.mark.parametrize("options", [{"n": 0}, {"by": "luck"}])
def test_bad_listing_options_are_named(model, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        model.rules(**options)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("children", lambda matrix: matrix.rows(0, 2)),
        ("children", lambda matrix: matrix._replace(width=99)),
        ("children", list),
        ("confidences", lambda matrix: matrix.rows(0, matrix.height - 1)),
        ("confidences", lambda matrix: matrix._replace(width=99)),
        ("confidences", lambda matrix: matrix._replace(columns=matrix.columns + 9)),
        ("supports", lambda array: array[1:]),
        ("node_supports", lambda array: array[1:]),
    ],
)
def test_a_file_whose_parts_disagree_is_refused(model, name, damage, tmp_path):
    learned = vars(model._state.learned)
    storage.save(tmp_path / "m", model, model.catalogue, learned | {name: damage(learned[name])})
    with pytest.raises(ValueError, match="damaged"):
        fr.load(tmp_path / "m")


def test_a_loaded_model_serves_and_lists_without_numba(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = fr.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.rules(), model.rules())
    np.testing.assert_array_equal(loaded.score([["sauce"]]), model.score([["sauce"]]))
    program = (
        "import sys, fastrec; model = fastrec.load(sys.argv[1]); model.rules();"
        "print(model.recommend(['pasta', 'sauce'], n=1).items, 'numba' in sys.modules)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program, tmp_path / "model"], text=True
    )
    assert printed.strip() == "['cheese'] False"
