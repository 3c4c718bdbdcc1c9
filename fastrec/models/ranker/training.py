"""Where the training data is cut, how much is asked at each cut, and what is learned from it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastrec.engine.progress import steps
from fastrec.engine.sparse import column_counts
from fastrec.models.ranker.examples import Examples
from fastrec.models.ranker.first_stage import SMALL_CATALOGUE, FirstStage
from fastrec.models.ranker.items import UNSOLD
from fastrec.models.ranker.learning import train
from fastrec.models.ranker.network import Network
from fastrec.models.ranker.products import ProductFacts
from fastrec.models.ranker.rivals import Ranker, write_examples
from fastrec.models.ranker.signals import Signals
from fastrec.models.ranker.statistics import Statistics, link_tables
from fastrec.models.visits import Visits

NETWORKS = 4
_QUERIES = 60_000
# From few cuts, the network would learn the luck of their periods.
_CUTS, _CUTS_A_TABLE = 8, 1
_FIRST_CUT, _LAST_CUT = 0.6, 0.96  # shares of the baskets
# So many baskets after a cut are asked about, if that is within these shares of all.
_HORIZON, _SHORTEST_HORIZON, _LONGEST_HORIZON = 9000, 0.08, 0.25


def learn(visits: Visits, products: ProductFacts, seed: int) -> Ranker:
    """The network, and for a large catalogue the first stage."""
    examples = gather_examples(visits, products, seed)
    network = train(examples, NETWORKS, seed, visits.threads)
    if products.describe_unsold():
        network = network.shifted(UNSOLD, np.log(_share_launched(visits)))
    return Ranker(network, _first_stage(visits, network, examples))


def gather_examples(visits: Visits, products: ProductFacts, seed: int) -> Examples:
    cuts, written = _cuts(visits), 0
    # Unsold items are learned from only if they go on to sell: the rest may be long discontinued.
    ever_sold = _is_sold(visits)
    for number, at in enumerate(steps(cuts, "signals")):
        past, future = _around(visits, at)
        if number % _CUTS_A_TABLE == 0:
            tables = link_tables(past, products, seed)
        signals = Signals(Statistics.of(past, products, tables), past.history, visits.threads)
        if number == 0:
            examples = Examples.empty(signals.names, _QUERIES)
            is_large = visits.n_items > SMALL_CATALOGUE
            first_stage = FirstStage.common_sense(signals) if is_large else None
            sampler = Ranker(Network.common_sense(signals.names), first_stage)
        is_known = np.append(past.history.lengths > 0, False)[future.customers]
        written += write_examples(
            future.sampled(seed).baskets,
            np.where(is_known, future.customers, np.int32(-1)),
            signals,
            ever_sold if products.describe_unsold() else signals.is_sold,
            sampler,
            np.random.default_rng([seed, at]),
            examples.take(slice(written, written + _QUERIES // len(cuts))),
            visits.threads,
        )
        if number == 0:  # a first network finds harder rivals for the other cuts
            network = train(examples.take(slice(written)), 1, seed, visits.threads)
            sampler = Ranker(network, _first_stage(visits, network, examples.take(slice(written))))
    return examples.take(slice(written))


def _first_stage(visits: Visits, network: Network, examples: Examples) -> FirstStage | None:
    return FirstStage.imitating(network, examples) if visits.n_items > SMALL_CATALOGUE else None


def _is_sold(visits: Visits) -> np.ndarray:
    return column_counts(visits.baskets, visits.threads) > 0


def _share_launched(visits: Visits) -> float:
    """Of the items that had not sold by the middle cut, the share that sold after it."""
    cuts = _cuts(visits)
    past, _ = _around(visits, cuts[len(cuts) // 2])
    unsold = ~_is_sold(past)
    return (np.count_nonzero(unsold & _is_sold(visits)) + 1) / (np.count_nonzero(unsold) + 1)


def _cuts(visits: Visits) -> list[int]:
    shares = _FIRST_CUT + (_LAST_CUT - _FIRST_CUT) * (np.arange(_CUTS) + 0.5) / _CUTS
    return sorted({max(int(share * visits.baskets.height), 1) for share in shares})


def _around(visits: Visits, at: int) -> Iterator[Visits]:
    """The baskets before a cut, and those within the horizon after it."""
    height = visits.baskets.height
    horizon = int(np.clip(_HORIZON, _SHORTEST_HORIZON * height, _LONGEST_HORIZON * height)) + 1
    for start, stop in (0, at), (at, min(at + horizon, height)):
        days = None if visits.days is None else visits.days[start:stop]
        baskets, customers = visits.baskets.rows(start, stop), visits.customers[start:stop]
        yield replace(visits, baskets=baskets, customers=customers, days=days)
