"""With `repeats`, the metrics are those of the lists that `recommend` serves."""

import numpy as np
import pytest

import fastrec as fr
from fastrec.evaluation.protocols import TestSet


def served(model, train, test, cart_size, repeats):
    """R@5, the number of targets and coverage, from one `recommend` a query."""
    lines = test.to_frame()
    lines["hidden"] = TestSet(train, test, 0).cart_of(cart_size or 0).targets
    bought = train.to_frame().groupby("customer")["item"].agg(set).to_dict()
    recalls, count, shown = [], 0, set()
    for _, basket in lines.groupby("basket"):
        customer, items = basket["customer"].iloc[0], set(basket["item"])
        hidden, own = set(basket["item"][basket["hidden"]]), bought.get(customer, set())
        targets = hidden & own if repeats == "only" else hidden - own
        if not targets or (cart_size is None and len(items) < 2):
            continue
        carts = {item: items - (hidden if cart_size is not None else {item}) for item in targets}
        lists = {
            item: model.recommend(cart, customer, 5, repeats=repeats).items
            for item, cart in carts.items()
        }
        recalls.append(np.mean([item in lists[item] for item in targets]))
        count += len(targets)
        shown.update(*lists.values())
    return 100 * np.mean(recalls), count, 100 * len(shown) / len(model.items)


@pytest.mark.parametrize("kind", [fr.Trending, fr.ItemCF, fr.ALS, fr.BasketRanker])
def test_lists_are_judged_as_they_are_served(shop, kind):
    model, sizes, rules = kind().fit(shop[0]), [0, 2, None], ["exclude", "only"]
    options = {"cart_size": sizes, "repeats": rules, "weight": "basket", "at": 5}
    frame = fr.evaluate(model, *shop, fit=False, **options)
    assert frame.index.names == ["cart_size", "repeats", "model"]
    for (size, repeats, _), row in frame.iterrows():
        size = None if size == "all but one" else size
        recall, count, coverage = served(model, *shop, size, repeats)
        assert (row["R@5"], row["hidden"]) == (pytest.approx(recall), count)
        assert size is None or row["coverage@5"] == pytest.approx(coverage)


def test_compare_and_tune_take_the_rule(shop):
    options = {"cart_size": 0, "repeats": "exclude"}
    models = {3: fr.Trending(3), 60: fr.Trending(60)}
    recall = fr.evaluate(models, *shop, **options)["R@10"]
    gap = fr.compare(models, *shop, metrics="R@10", **options)["difference"].item()
    assert gap == pytest.approx(recall[60] - recall[3])
    tried = fr.tune(fr.Trending(), {"days": [3, 60]}, shop[0], metric="R@10", **options).results
    expected = fr.evaluate(models, *shop[0].split(), **options)["R@10"]
    assert tried.set_index("days")["R@10"].to_dict() == expected.to_dict()


def test_a_rule_that_is_wrong_or_leaves_nothing_is_refused(baskets_of):
    guests = baskets_of([(None, "ab")])
    for repeats, message in {"never": "repeats must be one of", "only": "nothing to find"}.items():
        with pytest.raises(ValueError, match=message):
            fr.evaluate(fr.Popularity(), guests, guests, repeats=repeats)
