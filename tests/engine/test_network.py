"""The ranker's kernels: its signals, both stages, its rivals and its gradient."""

import numpy as np
import pytest
import references

from fastrec._kernels import native
from fastrec.engine import ranking
from fastrec.engine.sparse import as_csr
from fastrec.models.ranker import learning
from fastrec.models.ranker.examples import TARGETS, Examples

LINKS, ITEM_SIGNALS, QUERIES, GROUPS = 3, 3, 6, 2
OWN = slice(LINKS, LINKS + len(native.OWN_SIGNALS))
OF_ITEM = slice(OWN.stop, OWN.stop + ITEM_SIGNALS)
CUSTOMERS = np.array([-1, 1, 2, 2, 2, 0], np.int32)  # query 1 has an empty cart
KEEP = 120


def rough_log(x):
    fraction, exponent = np.frexp(x)
    return exponent + 2 * fraction - 2


def squashed(x):
    return np.sign(x) * rough_log(1 + np.abs(x))


def floats(array):
    return np.ascontiguousarray(array, np.float32)


class Case:
    """Random inputs. The links are over the cart, over the history, and between groups."""

    def __init__(self, width, units=7, density=0.5):
        rng, self.width = np.random.default_rng(width), width
        self.items = -rng.random((width, ITEM_SIGNALS), np.float32)
        self.lines = rng.integers(1, 5, (3, width)) * (rng.random((3, width)) < density)
        self.masks = rng.integers(0, 8, self.lines.shape) * (self.lines > 0)
        self.ages = np.full((3, native.REMEMBERED_VISITS), -1, np.float32)
        self.ages[:, :3] = 2, 30, 60
        self.carts = rng.random((QUERIES, width)) < density / 2
        self.carts[1] = False
        self.tables = floats(rng.random((2, width, width)) * (rng.random((width, width)) < density))
        self.groups = rng.integers(GROUPS, size=width, dtype=np.int32)
        self.group_table = floats(rng.normal(size=(GROUPS, GROUPS)))
        history, self.lists = as_csr(self.lines), native.Lists(as_csr(self.carts))
        masks = history.with_values(floats(self.masks[self.lines > 0]))
        long_run = history.with_values(history.values / 3)
        self.histories = native.Histories(
            history, masks, long_run, self.ages, floats(self.items[:, 0])
        )
        self.links = [
            native.Link(native.Table(as_csr(self.tables[0]))),
            native.Link(native.Table(as_csr(self.tables[1])), history),
            native.Link(native.Table(self.group_table), None, self.groups),
        ]
        self.shop = native.SignalSources(self.histories, self.links, self.items)

        padded = -(-(units + 1) // native.NETWORK_UNIT_MULTIPLE) * native.NETWORK_UNIT_MULTIPLE
        self.weights = floats(
            rng.normal(0, 0.2, (OF_ITEM.stop + len(native.QUERY_SIGNALS), padded))
        )
        self.floor = floats(np.where(np.arange(padded) == units, -np.inf, 0))
        self.output = floats(rng.normal(0, 0.3, padded) * (np.arange(padded) <= units))
        others = np.delete(self.weights, OF_ITEM, axis=0)
        self.network = native.PackedNetwork(
            others, self.items @ self.weights[OF_ITEM], self.floor, self.output
        )
        self.bonus = floats(rng.normal(0, 0.1, width))
        self.prior, self.slopes = floats(rng.integers(0, 64, width) / 16), floats([1, 0.5, 0])
        order = np.argsort(-self.prior, kind="stable").astype(np.int32)
        self.first_stage = lambda pool: native.Shortlister(
            self.prior, order, self.slopes, KEEP, pool
        )

    def reader(self, start=0, stop=QUERIES):
        carts = native.Lists(as_csr(self.carts[start:stop]))
        return native.QueryReader(self.shop, carts, CUSTOMERS[start:stop])

    def job(self, first_stage=None, bounds=(0, QUERIES)):
        def part(start, stop):
            reader = self.reader(start, stop)
            return native.NetworkScores(reader, lambda _: (self.network, first_stage), self.bonus)

        return ranking.Job(part, [*bounds], self.width)

    def signals(self):
        reader = self.reader()
        return np.array(
            [[reader.signals_of(q, j) for j in range(self.width)] for q in range(QUERIES)]
        )

    def is_own(self):
        return (self.lines[CUSTOMERS] > 0) & (CUSTOMERS >= 0)[:, None]


@pytest.mark.parametrize("width", [1, 3, 15, 16, 17, 63, 64, 65, 130])
@pytest.mark.parametrize("units", [0, 7, 64])
def test_scores_are_the_network_of_the_signals(width, units):
    case = Case(width, units)
    expected = np.maximum(case.signals() @ case.weights, case.floor) @ case.output + case.bonus
    np.testing.assert_allclose(ranking.all_scores(case.job(), 1), expected, atol=1e-4)


def test_signals_follow_their_definitions():
    case = Case(70)
    signals, sizes = case.signals(), np.sqrt(case.carts.sum(axis=1, keepdims=True).clip(1))
    between_groups = case.group_table[case.groups][:, case.groups]
    links = [
        case.carts @ case.tables[0] / sizes,
        (case.lines[CUSTOMERS] * case.is_own()) @ case.tables[1],
        case.carts @ between_groups / sizes,
    ]
    np.testing.assert_allclose(signals[..., :LINKS], squashed(np.dstack(links)), atol=1e-5)
    np.testing.assert_array_equal(signals[2, :, OF_ITEM], case.items)
    assert not signals[~case.is_own()][:, OWN].any()

    lines, cart = case.lines[2], case.carts[2]
    visits = case.masks[2][:, None] >> np.arange(3) & 1  # items × visits
    count, ages, rarity = visits.sum(axis=1), case.ages[2, :3], 1 - case.items[:, 0]
    last, first = visits.argmax(axis=1), 2 - visits[:, ::-1].argmax(axis=1)
    smallness = visits.sum(axis=0) ** -0.5
    likeness = (rarity * cart) @ visits / rarity[cart].mean() * smallness / np.sqrt(cart.sum())
    own = {
        "bought before": np.ones(70),
        "own lines": squashed(lines),
        "own visits": squashed(count),
        "share of own visits": count / 4,
        "own small baskets": squashed(4 * visits @ smallness),
        "own visits by order": squashed(2 * visits @ [1, 0.75, 0.5]),
        "own visits by age": squashed(4 * visits @ [1 - 1 / 30, 0.5, 0.25]),
        "days since bought": squashed(ages[last]),
        "visits since bought": squashed(last),
        "days between purchases": squashed((ages[first] - ages[last]) / np.maximum(count - 1, 1)),
        "share of own baskets like the cart": visits @ likeness**2 / (likeness @ likeness + 0.05),
        "own basket most like the cart": (visits * likeness).max(axis=1),
        "own visits in the long run": squashed(8 * lines / 3),
    }
    for name, found in zip(native.OWN_SIGNALS, signals[2, :, OWN].T, strict=True):
        np.testing.assert_allclose(found[count > 0], own[name][count > 0], atol=1e-5, err_msg=name)
    query = {
        "constant": 1,
        "cart size": squashed(cart.sum()),
        "empty cart": 0,
        "guest": 0,
        "visits": squashed(3),
        "history size": squashed((lines > 0).sum()),
        "days since last visit": squashed(2),
        "repeats in history": (count.sum() - (count > 0).sum()) / (count.sum() + 1),
        "repeats in cart": (count[cart] > 0).sum() / (cart.sum() + 1),
        "likeness to an own basket": likeness.max(),
        "rarity of cart": rarity[cart].mean(),
    }
    found = dict(zip(native.QUERY_SIGNALS, signals[2, 0, OF_ITEM.stop :], strict=True))
    assert found == pytest.approx(query, abs=1e-5)


@pytest.fixture(scope="module")
def large():
    case = Case(1500, density=0.01)
    return case, case.signals(), ranking.all_scores(case.job(), 1)


def two_stage_order(case, signals, scores, allowed, query):
    """The best of the shortlist, and then all the rest."""
    first = case.prior + signals[query, :, 0] + np.float32(0.5) * signals[query, :, 1]
    others = allowed & ~case.is_own()[query]
    considered = others & signals[query, :, :2].any(axis=1)
    considered[references.order(np.where(others, case.prior, -np.inf))[: KEEP + 1]] = True
    lowest = np.sort(first[considered])[::-1][:KEEP].min(initial=np.inf)
    listed = allowed & (~others | (considered & (first >= lowest)))
    head = references.order(np.where(listed, scores[query], -np.inf))[: native.SHORTLIST_PLACES]
    rest = references.order(np.where(allowed, scores[query], -np.inf))
    return np.append(head, rest[~np.isin(rest, head)])


@pytest.mark.parametrize("share", [0, 0.03, 0.085, 0.3, 1])
@pytest.mark.parametrize("form", ["mask", "only", "excluded"])
def test_two_stages_rank_the_shortlist_of_what_the_filter_allows(large, share, form):
    case, signals, scores = large
    stock = np.random.default_rng(0).random(case.width) < share
    rows = native.Lists(as_csr([stock if form == "only" else ~stock]), np.zeros(QUERIES, "i4"))
    filter = {
        "mask": native.Filter([case.lists], None, floats(np.where(stock, np.inf, -np.inf))),
        "only": native.Filter([case.lists], rows),
        "excluded": native.Filter([case.lists, rows]),
    }[form]
    job, alone = (
        case.job(case.first_stage(0), each) for each in ([0, QUERIES], range(QUERIES + 1))
    )
    everything = (
        np.arange(QUERIES + 1) * case.width,
        np.tile(np.arange(case.width, dtype="i4"), QUERIES),
    )
    no_lists = np.full(QUERIES, -1, np.int32), np.empty((0, 0), np.int32)
    ranks = ranking.ranks(job, filter, everything, *no_lists).reshape(QUERIES, -1)
    for n in (5, 100, 101, 9999):
        ids, values = ranking.top_n(job, n, filter)
        assert np.array_equal(ranking.top_n(alone, n, filter, 2), (ids, values))
        for q in range(QUERIES):
            order = two_stage_order(case, signals, scores, stock & ~case.carts[q], q)
            assert ids[q][ids[q] >= 0].tolist() == order[:n].tolist()
            assert (np.diff(values[q][ids[q] >= 0]) <= 0).all()
            head = order[: min(n, native.SHORTLIST_PLACES)]
            assert np.array_equal(values[q, : len(head)], scores[q, head])
            assert ranks[q, order].tolist() == list(range(1, len(order) + 1))
    if share == 1:
        assert not np.array_equal(ids[:, :10], ranking.top_n(case.job(), 10, filter)[0])


@pytest.mark.parametrize("share", [0.1, 0.2, 0.6])
def test_a_list_and_a_mask_give_one_shortlist_when_groups_are_linked(large, share, monkeypatch):
    case = large[0]
    monkeypatch.setattr(case, "slopes", floats([1, 0.5, 3]))
    stock = np.random.default_rng(0).random(case.width) < share
    only = native.Lists(as_csr([stock]), np.zeros(QUERIES, np.int32))
    filters = native.Filter([], only), native.Filter(mask=floats(np.where(stock, np.inf, -np.inf)))
    first, second = (ranking.top_n(case.job(case.first_stage(300)), 100, each) for each in filters)
    assert np.array_equal(first, second)


@pytest.mark.parametrize("limit", [1, 30])
def test_caps_go_down_the_two_stage_ranking(large, limit):
    case = large[0]
    job, groups = case.job(case.first_stage(0)), (np.arange(case.width) % 150).astype(np.int32)
    caps = native.Filter(caps=native.Caps(groups[None], np.full(150, limit, np.int32)))
    for order, found in zip(
        ranking.top_n(job, 9999)[0], ranking.top_n(job, 95, caps)[0], strict=True
    ):
        earlier = np.array([(groups[order[:at]] == groups[order[at]]).sum() for at in range(600)])
        assert found.tolist() == order[:600][earlier < limit][:95].tolist()


@pytest.mark.parametrize(
    ("width", "two_stage"), [(5, False), (17, False), (130, False), (300, True)]
)
def test_rivals_are_drawn_as_often_as_their_chances_say(width, two_stage):
    case, rivals, draws = Case(width, density=0.1), 12, 500
    on_sale = np.arange(width) != 3
    filter = native.Filter(mask=floats(np.where(on_sale, np.inf, -np.inf)))
    scores = case.job(case.first_stage(0) if two_stage else None).part(0, QUERIES)
    sampler = native.RivalSampler(
        scores, filter, case.lists, 3, 4, on_sale.cumsum() / on_sale.sum()
    )
    signals, everything = np.empty((QUERIES, 2 + rivals, OF_ITEM.stop), "f4"), case.signals()
    contexts = np.empty((QUERIES, len(native.QUERY_SIGNALS)), np.float32)
    chances, queries = np.empty(signals.shape[:2], np.float32), np.arange(QUERIES)[:, None]
    drawn, stated = np.zeros((2, QUERIES, width))
    target = np.flatnonzero(on_sale & ~case.carts.any(axis=0))[-1]
    for start in (np.arange(draws) + 0.5) / draws:
        items = np.full(chances.shape, -1, np.int32)
        items[:, 0] = target
        sampler.draw(0, np.full(QUERIES, start, np.float32), 2, items, signals, contexts, chances)
        query, slot = np.nonzero(chances[:, 2:])
        np.add.at(drawn, (query, items[query, 2 + slot]), 1 / draws)
        stated[query, items[query, 2 + slot]] = chances[query, 2 + slot]
    np.testing.assert_allclose(drawn, stated, atol=2 / draws)
    np.testing.assert_allclose(drawn[:, target], chances[:, 0], atol=2 / draws)
    assert not drawn[case.carts | ~on_sale].any()
    assert not chances[:, 1].any()
    expected = everything[queries, items, : OF_ITEM.stop]
    np.testing.assert_array_equal(signals[chances > 0], expected[chances > 0])
    np.testing.assert_array_equal(contexts, everything[:, 0, OF_ITEM.stop :])


def test_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    examples = Examples.empty(("a", "bought before", "unsold", *native.QUERY_SIGNALS), 6)
    for array in examples.arrays:
        array[:] = rng.random(array.shape)
    examples.signals[..., 1:] = np.eye(3)[rng.integers(3, size=examples.chances.shape), 1:]
    examples.chances[:3, 1:TARGETS] = examples.chances[:, -1] = 0
    weights, output = rng.normal(0, 0.3, (len(examples.names), 16)), rng.normal(size=15)
    batch = np.array([4, 0, 2, 2])

    def loss():
        total = 0
        for own, context, chances, shares in zip(*examples.take(batch).arrays, strict=True):
            units = np.hstack([own, np.tile(context, (len(own), 1))]) @ weights
            odds = np.exp(np.maximum(units[:, :-1], 0) @ output + units[:, -1])
            odds = np.divide(odds, chances, out=np.zeros_like(odds), where=chances > 0)
            for target in np.flatnonzero(chances[:TARGETS]):
                alike = odds[TARGETS:] @ (own[TARGETS:, 1:] == own[target, 1:]).all(axis=1)
                within = np.log1p(alike / odds[target])
                of_kind = np.log1p(odds[TARGETS:].sum() / odds[target]) - within
                total += shares[target] @ [of_kind, within]
        return total

    slopes, base = learning.gradient(examples, batch, floats(weights), floats(output)), loss()
    for array, slope in zip((weights, output), slopes, strict=True):
        for at in np.ndindex(array.shape):
            array[at] += 1e-7
            assert (loss() - base) / 1e-7 == pytest.approx(slope[at], abs=1e-3)
            array[at] -= 1e-7


def test_parts_that_do_not_match_are_refused():
    case = Case(9)
    fewer = native.SignalSources(case.histories, case.links[:1], case.items)
    with pytest.raises(ValueError, match="does not match its signals"):
        native.NetworkScores(
            native.QueryReader(fewer, case.lists, CUSTOMERS), lambda _: (case.network, None)
        )
    with pytest.raises(ValueError, match="differs from the items"):
        native.SignalSources(
            case.histories, [native.Link(native.Table(case.group_table))], case.items
        )
    with pytest.raises(ValueError, match="no such group"):
        native.Link(native.Table(case.group_table), None, case.groups + 1)
