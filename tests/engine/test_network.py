import numpy as np
import pytest

from fastrec._kernels import native
from fastrec.engine.dense import pad
from fastrec.engine.ranking import as_array
from fastrec.engine.sparse import as_csr
from fastrec.models.ranker.signals import PAIR_SIGNALS, QUERY_SIGNALS, Weights

SUMS, ITEM_SIGNALS, QUERIES = 2, 3, 5
OWN = SUMS + ITEM_SIGNALS + len(PAIR_SIGNALS)


def rough_log(x):
    fraction, exponent = np.frexp(x)
    return exponent + 2 * fraction - 2


def squashed(x):
    return np.sign(x) * rough_log(1 + np.abs(x))


class Case:
    """Random inputs. Query 0 is a guest's, and query 1 has an empty cart."""

    def __init__(self, width, units=7, long_tail=0.0):
        rng = np.random.default_rng(width)
        self.items = -rng.random((ITEM_SIGNALS, width), np.float32)
        self.lines = rng.integers(1, 5, (QUERIES, width)) * (rng.random((QUERIES, width)) < 0.7)
        self.masks = rng.integers(0, 8, self.lines.shape) * (self.lines > 0)
        self.ages = np.full((QUERIES, native.REMEMBERED_VISITS), -1, np.float32)
        self.ages[:, :3] = 2, 30, 60
        self.carts = rng.random((QUERIES, width)) < 0.2
        self.carts[1] = False
        self.tables = rng.normal(size=(SUMS, width, width)).astype(np.float32)
        shapes = (units + 1, OWN + len(QUERY_SIGNALS)), units
        self.weights = Weights(*(rng.normal(0, 0.2, each).astype(np.float32) for each in shapes))
        self.lists = native.Lists(as_csr(self.carts))
        self.customers = np.array([-1, *range(1, QUERIES)], np.int32)
        self.shop = native.Shop(pad(self.items), as_csr(self.lines), as_csr(self.masks), self.ages)
        self.sums = [native.Sums(self.lists, native.Table(table)) for table in self.tables]
        self.network = native.Network(
            self.shop, self.lists, self.customers, self.sums, 1, *self.weights, long_tail
        )

    def signals(self):
        width = self.network.width
        return np.array(
            [[self.network.signals(q, j) for j in range(width)] for q in range(QUERIES)]
        )


@pytest.mark.parametrize("width", [1, 3, 15, 16, 17, 63, 64, 65, 130])
@pytest.mark.parametrize("units", [0, 1, 7, 64])
def test_scores_are_the_network_of_the_signals(width, units):
    case = Case(width, units, long_tail=0.5)
    expected = case.weights.scores(case.signals()) - 0.5 * case.items[0]
    np.testing.assert_allclose(as_array(case.network), expected, atol=1e-4)


def test_signals_follow_their_definitions():
    case = Case(70)
    signals, sizes = case.signals(), case.carts.sum(axis=1, keepdims=True)
    over_cart = case.carts @ case.tables[0] / np.sqrt(np.maximum(sizes, 1))
    np.testing.assert_allclose(signals[..., 0], squashed(over_cart), atol=1e-5)
    np.testing.assert_allclose(signals[..., 1], squashed(case.carts @ case.tables[1]), atol=1e-5)
    np.testing.assert_array_equal(signals[2, :, SUMS : SUMS + ITEM_SIGNALS], case.items.T)
    assert not signals[0, :, SUMS + ITEM_SIGNALS : OWN].any()

    lines, cart = case.lines[2], case.carts[2]
    visits = case.masks[2][:, None] >> np.arange(3) & 1  # items × visits
    count, ages, rarity = visits.sum(axis=1), case.ages[2, :3], 1 - case.items[0]
    last, first = visits.argmax(axis=1), 2 - visits[:, ::-1].argmax(axis=1)
    smallness = visits.sum(axis=0) ** -0.5
    likeness = (rarity * cart) @ visits / rarity[cart].mean() * smallness / np.sqrt(cart.sum())
    pair = [
        np.ones(70),
        squashed(lines),
        squashed(count),
        count / 4,
        squashed(4 * visits @ smallness),
        squashed(2 * visits @ [1, 0.75, 0.5]),
        squashed(4 * visits @ [1 - 1 / 30, 0.5, 0.25]),
        squashed(ages[last]),
        squashed(last),
        squashed((ages[first] - ages[last]) / np.maximum(count - 1, 1)),
        visits @ likeness**2 / (likeness @ likeness + 0.05),
        (visits * likeness).max(axis=1),
    ]
    found = signals[2, :, SUMS + ITEM_SIGNALS : OWN]
    np.testing.assert_allclose(found[count > 0], np.transpose(pair)[count > 0], atol=1e-5)
    assert not found[lines == 0].any()
    query = [
        *(1, squashed(cart.sum()), 0, 0, squashed(3), squashed((lines > 0).sum()), squashed(2)),
        (count.sum() - (count > 0).sum()) / (count.sum() + 1),
        (count[cart] > 0).sum() / (cart.sum() + 1),
        likeness.max(),
        rarity[cart].mean(),
    ]
    np.testing.assert_allclose(signals[2, 0, OWN:], query, atol=1e-5)


@pytest.mark.parametrize("width", [5, 17, 130])
def test_rivals_are_drawn_as_often_as_their_chances_say(width):
    case, rivals, draws = Case(width), 8, 400
    ceiling = np.where(np.arange(width) == 3, -np.inf, np.inf).astype(np.float32)
    signals, everything = np.empty((QUERIES, 2 + rivals, OWN), np.float32), case.signals()
    contexts = np.empty((QUERIES, len(QUERY_SIGNALS)), np.float32)
    chances, queries = np.empty(signals.shape[:2], np.float32), np.arange(QUERIES)[:, None]
    drawn, stated = np.zeros((2, QUERIES, width))
    for start in (np.arange(draws) + 0.5) / draws:
        items = np.full(chances.shape, -1, np.int32)
        items[:, 0] = 0
        starts = np.full(QUERIES, start, np.float32)
        case.network.examples(case.lists, ceiling, starts, 2, items, signals, contexts, chances)
        np.add.at(drawn, (queries, items[:, 2:]), 1 / draws)
        stated[queries, items[:, 2:]] = chances[:, 2:]
    np.testing.assert_allclose(drawn, stated, atol=2 / draws)
    assert not drawn[case.carts | (ceiling < 0)].any()
    assert (chances[:, 0] > 0).all()
    assert not chances[:, 1].any()
    np.testing.assert_array_equal(signals[items >= 0], everything[queries, items, :OWN][items >= 0])
    np.testing.assert_array_equal(contexts, everything[:, 0, OWN:])


def test_parts_that_do_not_match_are_refused():
    case = Case(9)
    with pytest.raises(ValueError, match="does not match its signals"):
        native.Network(case.shop, case.lists, case.customers, case.sums[:1], 1, *case.weights, 0)
    with pytest.raises(ValueError, match="differ in size"):
        native.Shop(pad(case.items), as_csr(case.lines), as_csr(case.masks[1:]), case.ages)
