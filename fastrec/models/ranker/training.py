"""Where the training data is cut, and how much is asked at each cut."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastrec.engine.progress import steps
from fastrec.models.ranker.examples import Examples, write_examples
from fastrec.models.ranker.network import common_sense, train
from fastrec.models.ranker.signals import Weights
from fastrec.models.ranker.tables import DENSE_ITEMS
from fastrec.models.visits import Visits

_HORIZON = 0.25  # the share of the baskets that are asked about after a cut
NETWORKS = 6
_FEWEST_QUERIES, _MOST_QUERIES = 20_000, 90_000
_SCORES = 2e9  # queries × items: a query scores the whole catalogue, to draw its rivals
_COUNTING = 6e9  # rough nanoseconds for all the cuts


def learn_weights(visits: Visits, seed: int) -> Weights:
    return train(gather_examples(visits, seed), NETWORKS, seed, visits.threads)


def gather_examples(visits: Visits, seed: int) -> Examples:
    most = int(np.clip(_SCORES / visits.n_items, _FEWEST_QUERIES, _MOST_QUERIES))
    examples, written, sampler = Examples.empty(most), 0, common_sense()
    cuts = _cuts(visits)
    for at in steps(cuts, "signals"):
        room = examples.take(slice(written, written + most // len(cuts)))
        past, future = _around(visits, at)
        written += write_examples(past, future, sampler, seed, room)
        if at == cuts[0]:  # a first network finds harder rivals for the other cuts
            sampler = train(examples.take(slice(written)), 1, seed, visits.threads)
    return examples.take(slice(written))


def _cuts(visits: Visits) -> list[int]:
    """As many as are affordable: from one alone, the network would learn that period's luck."""
    items = visits.n_items
    cost = 300 * len(visits.baskets.columns) + (items**3 / 40 if items <= DENSE_ITEMS else 0)
    count = int(np.clip(_COUNTING / cost, 2, 8))
    shares = 0.53 + 0.43 * (np.arange(count) + 0.5) / count
    return sorted({max(int(share * visits.baskets.height), 1) for share in shares})


def _around(visits: Visits, at: int) -> Iterator[Visits]:
    """The baskets before a cut, and those within the horizon after it."""
    height = visits.baskets.height
    for start, stop in (0, at), (at, min(at + int(_HORIZON * height) + 1, height)):
        days = None if visits.days is None else visits.days[start:stop]
        baskets, customers = visits.baskets.rows(start, stop), visits.customers[start:stop]
        yield replace(visits, baskets=baskets, customers=customers, days=days)
