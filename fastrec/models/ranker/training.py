"""Where the training data is cut, how much is asked at each cut, and what is learned from it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastrec.engine.progress import steps
from fastrec.engine.sparse import column_counts
from fastrec.models.ranker.examples import SMALL_CATALOGUE, Examples
from fastrec.models.ranker.first_stage import FirstStage
from fastrec.models.ranker.items import UNSOLD
from fastrec.models.ranker.learning import train
from fastrec.models.ranker.network import Network
from fastrec.models.ranker.products import ProductFacts
from fastrec.models.ranker.rivals import Ranker, write_examples
from fastrec.models.ranker.signals import Signals
from fastrec.models.ranker.statistics import Statistics, link_tables
from fastrec.models.ranker.tables import REGRESSED_ITEMS, LinkTable
from fastrec.models.visits import Visits

NETWORKS = 4
_QUERIES = 54_000
# From few cuts, the network would learn the luck of their periods. All of them together count about
# so many of the baskets' entries, and a large catalogue's tables are counted at only some.
_FEWEST_CUTS, _MOST_CUTS, _COUNTED_ENTRIES = 2, 8, 16_000_000
_TABLE_COUNTS = 3
_FIRST_CUT, _LAST_CUT = 0.55, 0.96  # shares of the baskets
# So many baskets after a cut are asked about, if that is within these shares of all.
_HORIZON, _SHORTEST_HORIZON, _LONGEST_HORIZON = 6000, 0.08, 0.25


def learn(visits: Visits, products: ProductFacts, seed: int) -> Ranker:
    """The network, and for a large catalogue the first stage."""
    examples = gather_examples(visits, products, seed)
    network = train(examples, NETWORKS, seed, visits.threads)
    if not _is_sold(visits).all():
        network = network.shifted(UNSOLD, np.log(_share_launched(visits)))
    is_large = visits.n_items > SMALL_CATALOGUE
    return Ranker(network, FirstStage.imitating(network, examples) if is_large else None)


def gather_examples(visits: Visits, products: ProductFacts, seed: int) -> Examples:
    # An item is learned from as a launch only if it goes on to sell: others may be discontinued.
    n_sold = int(visits.baskets.columns.max()) + 1
    visits = replace(visits, baskets=visits.baskets._replace(width=n_sold))
    products, cuts, written = products.of_first(n_sold), _cuts(visits), 0
    counted = _counted(visits, products, cuts, seed)
    for number, at in enumerate(steps(cuts, "signals")):
        past, future, signals = next(counted)
        if number == 0:
            examples = Examples.empty(signals.names, _QUERIES)
            # Beyond the size at which every item is regressed, rivals come from a shortlist.
            first_stage = FirstStage.common_sense(signals) if n_sold > REGRESSED_ITEMS else None
            sampler = Ranker(Network.common_sense(signals.names), first_stage)
        is_known = np.append(past.history.lengths > 0, False)[future.customers]
        written += write_examples(
            future.sampled(seed).baskets,
            np.where(is_known, future.customers, np.int32(-1)),
            signals,
            signals.is_sold | products.describe_unsold(),
            sampler,
            np.random.default_rng([seed, at]),
            examples.take(slice(written, written + _QUERIES // len(cuts))),
            visits.threads,
        )
        if number == 0:  # a first network finds harder rivals for the other cuts
            first = examples.take(slice(written))
            network = train(first, 1, seed, visits.threads)
            sampler = Ranker(network, first_stage and FirstStage.imitating(network, first))
        del past, signals  # before the next are counted
    return examples.take(slice(written))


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


def _share_launched(visits: Visits) -> float:
    """Of the items that had not sold by the middle cut, the share that sold after it."""
    cuts = _cuts(visits)
    past, _ = _around(visits, cuts[len(cuts) // 2])
    unsold = ~_is_sold(past)
    return (np.count_nonzero(unsold & _is_sold(visits)) + 1) / (np.count_nonzero(unsold) + 1)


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
