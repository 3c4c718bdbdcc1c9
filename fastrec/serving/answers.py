"""The path of every request: ids to codes, codes to a job for the engine, and the best items.

One query takes microseconds, so each call and allocation on its way counts.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from fastrec._kernels import native
from fastrec.data.ids import Id
from fastrec.engine import ranking
from fastrec.engine.sparse import offsets_from
from fastrec.engine.threads import cut
from fastrec.options import check_whole
from fastrec.serving.boosts import bonus_of
from fastrec.serving.filters import UNRESTRICTED, Restrictions, Unknown, is_short, restrictions_of
from fastrec.serving.item_sets import ItemSet
from fastrec.serving.request import Request
from fastrec.serving.results import Recommendations

if TYPE_CHECKING:
    from fastrec.models.catalogue import Catalogue
    from fastrec.models.queries import Queries

# Rough nanoseconds, which size a batch's chunks.
_QUERY_NS, _CART_ITEM_NS, _SHORTEST_CHUNK_NS = 500, 30, 2_000_000
# Item vectors are read once for a tile of queries: a large one, if that leaves enough chunks.
_SMALL_TILE, _LARGE_TILE, _FEWEST_LARGE_TILES = 6, 48, 8


def encode(catalogue: Catalogue, request: Request) -> tuple[Queries, Restrictions, list[Id]]:
    """A request in the catalogue's codes, and those of its ids that match nothing."""
    if type(request.n) is not int or request.n < 1:
        check_whole("n", request.n, 1)
    queries, unknown = catalogue.queries(request.baskets, request.customers)
    _, _, _, exclude, candidates, repeats, days, where, where_not, max_per, boost = request
    if repeats == "allow" and exclude is days is where is where_not is max_per is boost is None:
        if candidates is None:
            return queries, UNRESTRICTED, unknown
        if type(candidates) is ItemSet:
            stock = candidates.coded(catalogue)
            if not is_short(len(stock.codes), catalogue):
                return queries, Restrictions((), None, stock.only_these), unknown
    unmatched: Unknown = {}
    restrictions = restrictions_of(request, catalogue, queries.customers, unmatched)
    if boost is not None:
        unmatched.update(dict.fromkeys(bonus_of(catalogue, boost).unknown))
    unmatched.pop(None, None)  # a gap in a list of items is no id
    return queries, restrictions, [*dict.fromkeys(unknown) | unmatched]


def answer(
    catalogue: Catalogue, request: Request, job: Callable[[Queries, Request], ranking.Job]
) -> Recommendations:
    """The list for a request of one query, which `job` scores."""
    queries, restrictions, unknown = encode(catalogue, request)
    codes, scores = ranking.top_n(job(queries, request), request.n, restrictions.filter(queries))
    codes, scores = codes[0], scores[0]
    if codes.item(-1) < 0:  # too few items qualify
        codes, scores = codes[codes >= 0], scores[codes >= 0]
    names = None if catalogue.names is None else catalogue.names.take(codes).tolist()
    return Recommendations(catalogue.items.values.take(codes).tolist(), scores, names, unknown)


def scoring_job(
    scorer: Callable[[Queries], native.Scores],
    queries: Queries,
    width: int,
    item_ns: float,
    fallback: np.ndarray | None,
) -> ranking.Job:
    """Queries in chunks for the threads. A guest's empty cart scores any `fallback`."""
    count = len(queries.rows)
    if count == 1 and (fallback is None or queries.sizes.item() or queries.customers.item() >= 0):
        return ranking.Job(lambda start, stop: scorer(queries), [0, 1], width)

    def part(start: int, stop: int) -> native.Scores:
        some = queries.part(start, stop)
        if fallback is None:
            return scorer(some)
        is_empty = (some.sizes == 0) & (some.customers < 0)
        return native.Patched(scorer(some), is_empty.view(np.uint8), fallback)

    if count == 1:
        return ranking.Job(part, [0, 1], width)
    bounds = cut(
        offsets_from(queries.sizes),
        row_ns=_QUERY_NS + width * item_ns,
        entry_ns=_CART_ITEM_NS,
        shortest_ns=_SHORTEST_CHUNK_NS,
        multiple=_LARGE_TILE if count >= _FEWEST_LARGE_TILES * _LARGE_TILE else _SMALL_TILE,
    )
    return ranking.Job(part, bounds, width)
