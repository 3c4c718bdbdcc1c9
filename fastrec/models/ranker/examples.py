"""Training examples: later baskets asked about with signals counted on earlier ones."""

from typing import NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import Csr, column_counts, take_rows
from fastrec.engine.threads import cut, run
from fastrec.models.queries import Queries
from fastrec.models.ranker.signals import CANDIDATE_SIGNALS, QUERY_SIGNALS, Signals, Weights, count
from fastrec.models.visits import Visits

TARGETS = 4  # at most this many hidden items of a basket are learned from at once
RIVALS = 28
_EMPTY, _SHORT, _GUESTS = 0.15, 0.3, 0.1  # shares of the queries
_ASKED_AT_MOST = 4  # queries a basket, on average


class Examples(NamedTuple):
    """For each query, its TARGETS slots and then its RIVALS. An unused slot's chance is 0."""

    signals: np.ndarray  # queries × slots × CANDIDATE_SIGNALS
    contexts: np.ndarray  # queries × QUERY_SIGNALS
    chances: np.ndarray  # queries × slots: how often the item is drawn as a rival, on average

    @classmethod
    def empty(cls, queries: int) -> "Examples":
        slots = TARGETS + RIVALS
        shapes = (slots, len(CANDIDATE_SIGNALS)), (len(QUERY_SIGNALS),), (slots,)
        return cls(*(np.zeros((queries, *shape), np.float32) for shape in shapes))

    def take(self, which: slice | np.ndarray) -> "Examples":
        return Examples(*(array[which] for array in self))


def write_examples(past: Visits, future: Visits, sampler: Weights, seed: int, out: Examples) -> int:
    """Write examples to the start of `out`, and say how many. Signals see `past` alone, and
    rivals are drawn by the scores of `sampler`."""
    threads, generator = past.threads, np.random.default_rng([seed, past.baskets.height])
    on_sale = column_counts(past.baskets, threads) > 0
    baskets = future.sampled(seed).baskets
    baskets = baskets.where(on_sale.take(baskets.columns), threads).ones(threads)
    if not len(baskets.columns):
        return 0
    is_known = np.append(past.history.lengths > 0, False)[future.customers]
    customers = np.where(is_known, future.customers, np.int32(-1))
    rows, queries, items = draw_queries(baskets, customers, len(out.chances), generator)
    signals = Signals(count(past, seed), past.history, threads)
    ceiling = np.where(on_sale, np.float32(np.inf), np.float32(-np.inf))
    starts = generator.random(len(rows), np.float32)

    def write(start: int, stop: int) -> None:
        at = slice(start, stop)
        signals.network(queries.part(start, stop), sampler).examples(
            native.Lists(baskets, rows[at]), ceiling, starts[at], TARGETS, items[at], *out.take(at)
        )

    if len(rows):
        run(write, cut(len(rows), 5000 + 20 * past.n_items), threads)
    return len(rows)


def draw_queries(
    baskets: Csr, customers: np.ndarray, most: int, generator: np.random.Generator
) -> tuple[np.ndarray, Queries, np.ndarray]:
    """Empty, short and nearly full carts: the baskets that they come from, the queries, and
    slots that start with the targets and are otherwise −1."""
    n = min(most, _ASKED_AT_MOST * baskets.height)
    # Between counting baskets equally and counting their items equally.
    ends = np.sqrt(baskets.lengths).cumsum()
    rows = ends.searchsorted((np.arange(n) + 0.5) * (ends[-1] / n)).astype(np.int32)
    rows = rows[np.argsort(customers[rows], kind="stable")]  # neighbours share their history's sums
    sizes, kind, few = baskets.lengths[rows], generator.random(n), generator.integers(1, 4, n)
    in_cart = np.where(kind < _EMPTY + _SHORT, few, np.maximum(sizes - few - sizes // 16, 1))
    in_cart = np.where(kind < _EMPTY, 0, np.minimum(in_cart, sizes - 1))
    asking = np.where(generator.random(n) < _GUESTS, np.int32(-1), customers[rows])
    served = (in_cart > 0) | (asking >= 0)  # with neither, a model is not asked
    rows, in_cart, asking = rows[served], in_cart[served], asking[served]

    whole = take_rows(baskets, rows)
    query = whole.row_of_entries()
    place = np.empty(len(query), np.int64)
    place[np.argsort(query + generator.random(len(query)))] = np.arange(len(query))
    place -= (whole.offsets[:-1] + in_cart)[query]
    items = np.full((len(rows), TARGETS + RIVALS), -1, np.int32)
    is_target = (place >= 0) & (place < TARGETS)
    items[query[is_target], place[is_target]] = whole.columns[is_target]
    return rows, Queries.of(whole.where(place < 0), asking), items
