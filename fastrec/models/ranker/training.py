"""Where the training data is cut, how much is asked at each cut, and what is learned from it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastrec.engine.progress import steps
from fastrec.engine.sparse import column_counts
from fastrec.models.ranker.examples import Asking, Examples, Questions
from fastrec.models.ranker.first_stage import SMALL_CATALOGUE, FirstStage
from fastrec.models.ranker.items import SHARE_OF_BASKETS, TREND_OF_BASKETS, UNSOLD, buyers_in_its
from fastrec.models.ranker.learning import train
from fastrec.models.ranker.network import Network
from fastrec.models.ranker.products import ProductFacts
from fastrec.models.ranker.rivals import write_examples
from fastrec.models.ranker.signals import Signals
from fastrec.models.ranker.state import Ranker
from fastrec.models.ranker.statistics import Statistics, link_tables
from fastrec.models.ranker.tables import REGRESSED_ITEMS, LinkTable
from fastrec.models.visits import Visits

NETWORKS = 4
_QUERIES = {Questions.with_carts: 34_000, Questions.without_carts: 22_000}
_TIE_BREAK = 0.01  # a slope that orders the unsold items, and hardly moves the others
# From few cuts, the network would learn the luck of their periods. All of them together count about
# so many of the baskets' entries, and a large catalogue's tables are counted at only some.
_FEWEST_CUTS, _MOST_CUTS, _COUNTED_ENTRIES = 2, 8, 16_000_000
_TABLE_COUNTS = 3
_FIRST_CUT, _LAST_CUT = 0.55, 0.96  # shares of the baskets
# So many baskets after a cut are asked about, if that is within these shares of all.
_HORIZON, _SHORTEST_HORIZON, _LONGEST_HORIZON = 6000, 0.08, 0.25


def learn(visits: Visits, products: ProductFacts, seed: int) -> list[Ranker]:
    """The rankers for carts, for customers without a cart, and for guests without one."""
    is_large, is_sold = visits.n_items > SMALL_CATALOGUE, _is_sold(visits)
    launch_odds = 0 if is_sold.all() else np.log(_share_launched(visits, is_sold))
    lessons = gather_examples(visits, products, seed)
    networks = train(lessons, NETWORKS, seed, visits.threads)
    rankers = [
        _ranker(network.shifted(UNSOLD, launch_odds), examples, is_large)
        for network, examples in zip(networks, lessons, strict=True)
    ]
    # All guests' empty carts are one query, so a network would learn the luck of a few periods.
    slopes = {SHARE_OF_BASKETS: 1.0, TREND_OF_BASKETS: 1.0, UNSOLD: float(launch_odds) - 1}
    slopes |= {buyers_in_its(name): _TIE_BREAK for name in products.groupings}
    return [*rankers, Ranker(Network.of_slopes(slopes), FirstStage(slopes) if is_large else None)]


def gather_examples(visits: Visits, products: ProductFacts, seed: int) -> list[Examples]:
    """Those with a cart, and those without."""
    # An item is learned from as a launch only if it goes on to sell: others may be discontinued.
    n_sold = int(visits.baskets.columns.max()) + 1
    visits = replace(visits, baskets=visits.baskets._replace(width=n_sold))
    products, cuts = products.of_first(n_sold), _cuts(visits)
    counted = _counted(visits, products, cuts, seed)
    gatherers: list[_Gatherer] = []
    for at in steps(cuts, "signals"):
        past, future, signals = next(counted)
        gatherers = gatherers or [
            _Gatherer(ask, queries // len(cuts), len(cuts), signals, seed)
            for ask, queries in _QUERIES.items()
        ]
        is_known = np.append(past.history.lengths > 0, False)[future.customers]
        customers = np.where(is_known, future.customers, np.int32(-1))
        later = replace(future.sampled(seed), customers=customers)
        for gatherer in gatherers:
            gatherer.add(later, signals, signals.is_sold | products.describe_unsold(), at)
        del past, signals  # before the next are counted
    return [gatherer.examples for gatherer in gatherers]


class _Gatherer:
    """The examples for one network, cut by cut."""

    def __init__(self, ask: Asking, a_cut: int, cuts: int, signals: Signals, seed: int) -> None:
        self._ask, self._a_cut, self._seed = ask, a_cut, seed
        self._room, self._written = Examples.empty(signals.names, a_cut * cuts), 0
        # Beyond the size at which every item is regressed, rivals come from a shortlist.
        self._is_large = len(signals.items) > REGRESSED_ITEMS
        first_stage = FirstStage.common_sense(signals) if self._is_large else None
        self._sampler = Ranker(Network.common_sense(signals.names), first_stage)

    @property
    def examples(self) -> Examples:
        return self._room.take(slice(self._written))

    def add(self, later: Visits, signals: Signals, on_sale: np.ndarray, at: int) -> None:
        is_first = self._written == 0
        self._written += write_examples(
            self._ask,
            later.baskets,
            later.customers,
            signals,
            on_sale,
            self._sampler,
            np.random.default_rng([self._seed, at]),
            self._room.take(slice(self._written, self._written + self._a_cut)),
            later.threads,
        )
        if is_first and self._written:  # a first network finds harder rivals for the other cuts
            (network,) = train([self.examples], 1, self._seed, later.threads)
            self._sampler = _ranker(network, self.examples, self._is_large)


def _ranker(network: Network, examples: Examples, is_large: bool) -> Ranker:
    return Ranker(network, FirstStage.imitating(network, examples) if is_large else None)


def _counted(
    visits: Visits, products: ProductFacts, cuts: list[int], seed: int
) -> Iterator[tuple[Visits, Visits, Signals]]:
    """For each cut, the baskets before it, those after it, and the signals of those before."""
    cuts_a_table = 1 if visits.n_items <= REGRESSED_ITEMS else -(-len(cuts) // _TABLE_COUNTS)
    tables: dict[str, LinkTable] = {}
    for number, at in enumerate(cuts):
        past, future = _around(visits, at)
        if number % cuts_a_table == 0:
            tables.clear()
            tables = link_tables(past, products, seed)
        yield (
            past,
            future,
            Signals(Statistics.of(past, products, tables), past.history, past.threads),
        )


def _is_sold(visits: Visits) -> np.ndarray:
    return column_counts(visits.baskets, visits.threads) > 0


def _share_launched(visits: Visits, is_sold: np.ndarray) -> float:
    """Of the items that had not sold by the middle cut, the share that sold after it."""
    cuts = _cuts(visits)
    past, _ = _around(visits, cuts[len(cuts) // 2])
    unsold = ~_is_sold(past)
    return (np.count_nonzero(unsold & is_sold) + 1) / (np.count_nonzero(unsold) + 1)


def _cuts(visits: Visits) -> list[int]:
    count = int(np.clip(_COUNTED_ENTRIES / len(visits.baskets.columns), _FEWEST_CUTS, _MOST_CUTS))
    shares = _FIRST_CUT + (_LAST_CUT - _FIRST_CUT) * (np.arange(count) + 0.5) / count
    return sorted({max(int(share * visits.baskets.height), 1) for share in shares})


def _around(visits: Visits, at: int) -> Iterator[Visits]:
    """The baskets before a cut, and those within the horizon after it."""
    height = visits.baskets.height
    horizon = int(np.clip(_HORIZON, _SHORTEST_HORIZON * height, _LONGEST_HORIZON * height)) + 1
    for start, stop in (0, at), (at, min(at + horizon, height)):
        days = None if visits.days is None else visits.days[start:stop]
        baskets, customers = visits.baskets.rows(start, stop), visits.customers[start:stop]
        yield replace(visits, baskets=baskets, customers=customers, days=days)
