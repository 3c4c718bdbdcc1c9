from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from mlxtend import frequent_patterns
from references import random_matrix

from fastrec._kernels import mining, native
from fastrec.engine import rules as engine
from fastrec.engine.ranking import as_array
from fastrec.engine.sparse import as_csr


def counted(matrix, support, length):
    counts = Counter(
        frozenset(itemset)
        for row in matrix
        for size in range(1, length + 1)
        for itemset in combinations(np.flatnonzero(row).tolist(), size)
    )
    return {itemset: count for itemset, count in counts.items() if count >= support}


def listed(itemsets):
    pairs = [
        (frozenset(row), support)
        for level in itemsets
        for row, support in zip(level.items.tolist(), level.supports.tolist(), strict=True)
    ]
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


def rule_count(itemsets):
    return sum(len(itemset) for itemset in itemsets if len(itemset) > 1)


def mined_rules(matrix, support, depth):
    itemsets = engine.frequent_itemsets(as_csr(matrix), support, depth + 1)
    return engine.association_rules(itemsets, matrix.shape[1], None)


@pytest.fixture(params=[4_000_000, 400], ids=["one step", "many steps"])
def steps(request, monkeypatch):
    monkeypatch.setattr(engine, "_STEP_NS", request.param)


@pytest.mark.usefixtures("steps")
@pytest.mark.parametrize("length", [1, 2, 3, 5])
@pytest.mark.parametrize(
    ("shape", "density", "support"),
    [
        ((0, 3), 1, 1),
        ((1, 1), 1, 1),
        ((1, 7), 1, 1),
        ((9, 4), 0, 1),
        ((60, 12), 0.5, 4),
        ((60, 12), 0.5, 61),
        ((40, 300), 0.02, 1),
        ((300, 200), 0.03, 2),
    ],
)
def test_itemsets_are_those_counted_one_by_one(shape, density, support, length):
    matrix = random_matrix(*shape, density)
    found = engine.frequent_itemsets(as_csr(matrix), support, length, threads=3)
    assert listed(found) == counted(matrix, support, length)
    assert [level.items.shape[1] for level in found] == [*range(1, length + 1)]
    assert all(level.items.tolist() == sorted(level.items.tolist()) for level in found)


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_itemsets_and_rules_agree_with_mlxtend(depth):
    matrix = np.random.default_rng(1).random((256, 25)) < 0.7 / np.arange(1, 26) ** 0.5
    theirs = frequent_patterns.fpgrowth(pd.DataFrame(matrix), 4 / 256, max_len=depth + 1)
    found = engine.frequent_itemsets(as_csr(matrix), 4, depth + 1)
    assert len(found[-1].items)
    assert listed(found) == dict(zip(theirs.itemsets, theirs.support * 256, strict=True))

    expected = {
        (rule.antecedents, *rule.consequents): (rule.support * 256, rule.confidence)
        for rule in frequent_patterns.association_rules(theirs, min_threshold=0).itertuples()
        if len(rule.consequents) == 1
    }
    rules = engine.association_rules(found, 25, None)
    _, targets, confidences, _ = rules.confidences
    members = rules.antecedents(rules.confidences.row_of_entries(), depth).tolist()
    keys = [(frozenset(row) - {-1}, target) for row, target in zip(members, targets, strict=True)]
    assert len(keys) == len(expected) and set(keys) == set(expected)
    ours = np.column_stack([rules.supports, confidences])
    np.testing.assert_allclose(ours, [expected[key] for key in keys], rtol=1e-6)


@pytest.mark.usefixtures("steps")
@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("budget", [0, 2, 50, 700, 3000, 10**6])
def test_the_support_is_the_lowest_within_the_budget(budget, threads):
    matrix = random_matrix(120, 16, 0.4)
    everything = counted(matrix, 2, 4)
    lowest = next(
        support
        for support in range(2, 122)
        if rule_count(key for key, count in everything.items() if count >= support) <= budget
    )
    support, found = engine.itemsets_within(budget, as_csr(matrix), 2, 4, threads)
    assert support == lowest
    assert listed(found) == counted(matrix, lowest, 4)


def test_a_budget_may_be_met_exactly():
    baskets = as_csr(np.ones((5, 4)))
    assert engine.itemsets_within(12, baskets, 1, 2)[0] == 1
    assert engine.itemsets_within(11, baskets, 1, 2)[0] == 6


def test_billions_of_itemsets_are_given_up_early():
    support, found = engine.itemsets_within(10_000, as_csr(np.ones((10, 256))), 10, 5)
    assert (support, listed(found)) == (11, {})


@pytest.mark.usefixtures("steps")
def test_only_a_support_past_the_limit_is_refused_and_one_that_works_is_named(monkeypatch):
    monkeypatch.setattr(engine, "MAX_RULES", 900)
    monkeypatch.setattr(engine, "AUTO_RULES", 200)
    baskets = as_csr(random_matrix(120, 16, 0.4))
    lowest, named = (engine.itemsets_within(rules, baskets, 1, 3)[0] for rules in (900, 200))
    for support in (1, lowest - 1):
        with pytest.raises(ValueError, match=f"={support} gives .* such as min_support={named}$"):
            engine.frequent_itemsets(baskets, support, 3)
    assert 200 < rule_count(listed(engine.frequent_itemsets(baskets, lowest, 3))) <= 900


def test_an_interrupt_stops_the_other_threads_within_their_chunks(monkeypatch):
    calls, extend = [], mining.extend

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == 20:
            raise KeyboardInterrupt
        return extend(*arguments)

    monkeypatch.setattr(engine, "_STEP_NS", 400)
    monkeypatch.setattr(mining, "extend", interrupted)
    with pytest.raises(KeyboardInterrupt):
        engine.frequent_itemsets(as_csr(np.ones((10, 40))), 10, 5, threads=2)
    assert len(calls) < 500


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
@pytest.mark.parametrize("shuffled", [False, True])
def test_scores_are_the_best_confidences_with_or_without_a_dropped_item(depth, shuffled):
    width, rng = 19, np.random.default_rng(depth)
    matrix = random_matrix(80, width, 0.4)
    supports = counted(matrix, 3, depth + 1)
    triples = [
        (np.isin(range(width), [*itemset - {item}]), item, count / supports[itemset - {item}])
        for itemset, count in supports.items()
        for item in itemset
        if len(itemset) > 1
    ]
    needs, targets, confidences = map(np.array, zip(*triples, strict=True))
    carts = rng.random((5, width)) < np.array([[0], [0.2], [0.6], [0.9], [1]])
    histories = rng.random((2, width)) < np.array([[0.5], [0.9]])
    queries = np.array(
        [(r, h, d) for r in range(5) for h in (-1, 0, 1) for d in range(width, -2, -1)]
    )
    queries = queries[queries[:, 2] < width].astype(np.int32)
    if shuffled:
        queries = rng.permutation(queries)
    expected = np.zeros((len(queries), width), np.float32)
    for scores, (row, history, dropped) in zip(expected, queries, strict=True):
        has = carts[row] & (np.arange(width) != dropped) & (history < 0 or histories[history])
        applies = ~needs[:, ~has].any(axis=1)
        np.maximum.at(scores, targets[applies], confidences[applies])

    rows, customers, dropped = queries.T.copy()
    rules = mined_rules(matrix, 3, depth)
    scores = native.Confidences(
        native.Lists(as_csr(carts), rows, dropped),
        native.Lists(as_csr(histories), customers),
        native.Lists(rules.children),
        native.Lists(rules.confidences),
        depth,
    )
    np.testing.assert_array_equal(as_array(scores), expected)
