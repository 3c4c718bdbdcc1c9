"""Every metric and protocol against obvious loops over `model.score`."""

from collections import Counter, defaultdict
from math import inf, log2

import numpy as np
import pandas as pd
import pytest

import fastrec as fr
from fastrec.evaluation.plan import TIMES
from fastrec.evaluation.protocols import TestSet

MODELS = [fr.Popularity, fr.PersonalFrequency, fr.BoughtTogether, fr.ItemCF, fr.RandomWalk]
SEGMENTS = ["all", "repeat items", "new items", "known customers", "guests"]


def listed(baskets, mask=None):
    """Each basket's (customer, items), or only the items under a mask over its entries."""
    items, customers = baskets.items[baskets.item_codes], [*baskets.customer_ids, None]
    mask = np.ones(len(items), bool) if mask is None else mask
    bounds = zip(baskets.customer_codes, baskets.offsets, baskets.offsets[1:], strict=False)
    return [(customers[code], items[a:b][mask[a:b]].tolist()) for code, a, b in bounds]


def mean(values):
    return 100 * np.mean(values) if len(values) else np.nan


class Loops:
    def __init__(self, model, train, test):
        self.model, self.test, self.draws = model, test, TestSet(train, test, seed=0)
        self.lines, self.bought, self.offers = Counter(), defaultdict(set), {}
        for line in train.to_frame().itertuples(name=None):
            _, _, customer, item, _, count = line
            self.lines[item] += count
            if not pd.isna(customer):
                self.bought[customer].add(item)

    def offered(self, customer, items, hidden):
        cart = tuple(item for item in items if item not in hidden)
        if (customer, cart) not in self.offers:
            scores = self.model.score([cart], [customer])[0]
            ordered = self.model.items[np.argsort(-scores, kind="stable")].tolist()
            self.offers[customer, cart] = [item for item in ordered if item not in cart]
        return self.offers[customer, cart]

    def rank(self, target, *query):
        offered = self.offered(*query)
        return offered.index(target) + 1 if target in offered else inf

    def within(self, segment, customer, items):
        history = self.bought.get(customer, ())
        tests = {
            "all": lambda item: True,
            "repeat items": lambda item: item in history,
            "new items": lambda item: item not in history,
            "known customers": lambda item: bool(history),
            "guests": lambda item: not history,
        }
        return list(filter(tests[segment], items))

    def with_hidden(self, hidden):
        pairs = zip(listed(self.test), listed(self.test, hidden.targets), strict=True)
        return [(customer, items, targets) for (customer, items), (_, targets) in pairs]

    def list_metrics(self, ranks, weight, n, together):
        def average(worth):
            each = [[worth(rank) for rank in basket] for basket in ranks]
            by_item = [value for basket in each for value in basket]
            return mean([np.mean(basket) for basket in each] if weight == "basket" else by_item)

        def gain(rank):
            return 1 / log2(1 + rank) if rank <= n else 0

        ndcg = [sum(map(gain, r)) / sum(map(gain, range(1, len(r) + 1))) for r in ranks]
        return {
            "HLU": average(lambda rank: 2 ** ((1 - rank) / 4)),
            f"R@{n}": average(lambda rank: rank <= n),
            f"NDCG@{n}": mean(ndcg) if together else average(gain),
            "baskets": len(ranks),
            "hidden": sum(map(len, ranks)),
        }

    def coverage(self, queries, n):
        shown = {item for query in queries for item in self.offered(*query)[:n]}
        return {f"coverage@{n}": 100 * len(shown) / len(self.model.items)}

    def basket_hit_rate(self, queries, segment):
        return [
            any(self.rank(target, customer, items, hidden) <= 3 for target in targets)
            for customer, items, hidden in queries
            if (targets := self.within(segment, customer, hidden))
        ]

    def leave_one_out(self, segment, weight, n):
        ranks, weighted, macro, asked = [], [], [], []
        for customer, items, one in self.with_hidden(self.draws.random_one()):
            if len(items) > 1 and (targets := self.within(segment, customer, items)):
                ranks.append([self.rank(target, customer, items, [target]) for target in targets])
                rarity = [1 - self.lines[target] / self.lines.total() for target in targets]
                hits = np.dot(rarity, np.equal(ranks[-1], 1))
                weighted.append(hits / sum(rarity))
                macro.append(hits / len(targets))
                asked.append((customer, items, one))
        rarest = [
            (customer, items, sorted(items, key=lambda item: (self.lines[item], -item))[:3])
            for customer, items in listed(self.test)
            if len(items) >= 4
        ]
        random = self.basket_hit_rate(self.with_hidden(self.draws.random_three()), segment)
        return {
            "bHR(pop)": mean(self.basket_hit_rate(rarest, segment)),
            "bHR(rnd)": mean(random),
            "bHR baskets": len(random),
            "wHR(loo)": mean(weighted),
            "macroHR(loo)": mean(macro),
            **self.list_metrics(ranks, weight or "item", n, together=False),
            **self.coverage(asked, n),
        }

    def cart_of(self, size, segment, weight, n):
        ranks, asked = [], []
        for query in self.with_hidden(self.draws.cart_of(size)):
            if targets := self.within(segment, query[0], query[2]):
                ranks.append([self.rank(target, *query) for target in targets])
                asked.append(query)
        metrics = self.list_metrics(ranks, weight or "basket", n, together=True)
        return metrics | self.coverage(asked, n)


def assert_row(row, expected):
    assert row[list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)


def test_the_shop_has_the_awkward_cases(shop):
    train, test = shop
    assert (train.item_ids.codes(test.item_ids) < 0).any()
    assert (train.customer_ids.codes(test.customer_ids) < 0).any()
    assert (test.customer_codes < 0).any()
    assert {1, 2, 3, 4} <= set(test.sizes)


@pytest.mark.parametrize("weight", [None, "basket", "item"])
@pytest.mark.parametrize("kind", MODELS)
def test_all_metrics_agree_with_loops(shop, kind, weight):
    options = {"cart_size": [None, 0, 1, 3], "at": [1, 5], "by": ["item", "customer"]}
    frame = fr.evaluate(kind(), *shop, weight=weight, **options)
    loops = Loops(kind().fit(shop[0]), *shop)
    assert list(frame.index.unique("segment")) == SEGMENTS
    for (size, segment, _), row in frame.iterrows():
        for n in options["at"]:
            if size == "all but one":
                assert_row(row, loops.leave_one_out(segment, weight, n))
            else:
                assert_row(row, loops.cart_of(size, segment, weight, n))


@pytest.mark.parametrize("kind", [fr.ItemCF, fr.ALS, fr.BSFM])
@pytest.mark.parametrize("known", [40, 400])
def test_a_fitted_model_is_taken_as_it_is(shop, kind, known, fits):
    """Its catalogue is smaller or larger than the training baskets' own."""
    model = kind().fit(fr.datasets.synthetic(150, known, 3000, seed=9))
    frame = fr.evaluate(model, *shop, fit=False, cart_size=[None, 2])
    loops = Loops(model, *shop)
    assert_row(frame.iloc[0], loops.leave_one_out("all", None, 10))
    assert_row(frame.iloc[1], loops.cart_of(2, "all", None, 10))
    assert len(fits) == 1
    assert frame["fit (s)"].isna().all()


def test_the_callers_model_is_left_unfitted(shop):
    fr.evaluate(model := fr.Popularity(), *shop)
    with pytest.raises(ValueError, match="not fitted"):
        fr.evaluate(model, *shop, fit=False)


def test_random_protocols_hide_the_right_number_evenly(baskets_of):
    test = baskets_of([(None, "abcde"[: 1 + n % 5]) for n in range(5000)])
    draws, sizes = TestSet(test, test, seed=1), test.sizes
    for hidden, expected in [
        (draws.random_three(), 3 * (sizes >= 4)),
        (draws.random_one(), 1 * (sizes >= 2)),
        (draws.cart_of(2), np.maximum(sizes - 2, 0)),
    ]:
        assert np.array_equal(np.bincount(draws.basket_of, hidden.targets), expected)
        of_five = hidden.targets[(sizes == 5)[draws.basket_of]].reshape(-1, 5)
        assert of_five.mean(axis=0) == pytest.approx([expected[sizes == 5][0] / 5] * 5, abs=0.06)


def test_a_case_worked_by_hand(baskets_of):
    train = baskets_of([("ann", "abc"), ("bob", "ab"), ("cy", "ad")])
    row = fr.evaluate(fr.Popularity(), train, baskets_of([("ann", "acz")]), at=2).iloc[0]
    # a comes first; c comes second, after b; z was never sold.
    assert row["R@2"] == pytest.approx(200 / 3)
    assert row["HLU"] == pytest.approx(100 * (1 + 2**-0.25) / 3)
    assert row["wHR(loo)"] == pytest.approx(100 * 4 / (4 + 6 + 7))
    assert row["macroHR(loo)"] == pytest.approx(100 * 4 / 7 / 3)
    assert row[["bHR(pop)", "bHR(rnd)", "HLU low"]].isna().all()


def test_protocols_and_segments_without_baskets_are_blank(baskets_of):
    train, test = baskets_of([("ann", "ab")]), baskets_of([("ann", "a"), ("ann", "z")])
    frame = fr.evaluate(fr.ItemCF(), train, test, cart_size=[0, 5, None], by="customer")
    empty = frame["baskets"] == 0
    assert list(frame.loc[~empty, "R@10"]) == [50, 50]
    assert frame.loc[empty, ["HLU", "R@10 low", "coverage@10"]].isna().all(axis=None)


def test_test_baskets_of_only_unknown_items_are_all_missed(baskets_of):
    train, test = baskets_of([("ann", "ab")]), baskets_of([("ann", "wxyz"), (None, "xy")])
    frame = fr.evaluate([kind() for kind in MODELS], train, test, cart_size=[None, 1])
    assert (frame[["HLU", "R@10"]] == 0).all(axis=None)


def test_named_metrics_are_the_same_as_in_the_whole_table(shop):
    whole = fr.evaluate(fr.ItemCF(), *shop, at=7)
    some = fr.evaluate(fr.ItemCF(), *shop, metrics=["R@7", "bHR(rnd)"])
    assert list(some.columns[:3]) == ["R@7", "bHR(rnd)", "baskets"]
    some = some.drop(columns=list(TIMES))
    pd.testing.assert_frame_equal(some, whole[some.columns])


def test_a_seed_gives_one_result_at_any_thread_count(shop):
    def table(threads, seed):
        frame = fr.evaluate({"cf": fr.ItemCF(threads=threads)}, *shop, seed=seed)
        return frame.drop(columns=list(TIMES))

    assert table(1, seed=5).equals(table(3, seed=5))
    assert not table(1, seed=5).equals(table(1, seed=6))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cart_size": -1}, "cart_size must be"),
        ({"cart_size": [0, False]}, "cart_size must be"),
        ({"cart_size": []}, "cart_size is empty"),
        ({"cart_size": 500}, "no test basket has more items"),
        ({"at": 0}, "at must be"),
        ({"at": [[5]]}, "at must be"),
        ({"by": "day"}, "by must be one of"),
        ({"weight": "line"}, "weight must be one of"),
        ({"confidence": 95}, "confidence must be"),
        ({"fit": "no"}, "fit must be True or False"),
        ({"seed": -1}, "seed must be"),
        ({"metrics": "R@0"}, "there is no metric 'R@0'"),
        ({"metrics": "wHR(loo)", "cart_size": 2}, "leave out cart_size"),
    ],
)
def test_bad_options_are_refused_before_fitting(shop, fits, options, message):
    with pytest.raises(ValueError, match=message):
        fr.evaluate(fr.Popularity(), *shop, **options)
    assert not fits


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([], "no model"),
        (fr.Popularity, "expected a model"),
        ("bsfm", "expected a model"),
        ([fr.Popularity(), fr.Popularity()], "name them in a dict"),
    ],
)
def test_bad_models_are_refused(shop, models, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fr.evaluate(models, *shop)
