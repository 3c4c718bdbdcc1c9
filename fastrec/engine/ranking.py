"""Scores turned into top-N lists, ranks or arrays, a chunk of queries at a time.

Of two equal scores, the lower column ranks first.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import MAX_SIDE
from fastrec.engine.threads import cut, run

NO_FILTER = native.Filter()


class Job(NamedTuple):
    """Queries to score. `part(start, stop)` is called in the thread that uses its scores."""

    part: Callable[[int, int], native.Scores]
    bounds: list[int]
    width: int


def product_job(vectors: np.ndarray, items: native.Panels, rows: np.ndarray | None = None) -> Job:
    """Query vectors, or the given rows of them, times item vectors."""

    def part(start: int, stop: int) -> native.Scores:
        chosen = vectors[start:stop] if rows is None else vectors[rows[start:stop]]
        return native.Products(np.ascontiguousarray(chosen, np.float32), items)

    count = len(vectors if rows is None else rows)
    cost = 500 + items.width * (items.depth + 8) / 80
    return Job(part, cut(count, row_ns=cost, multiple=48), items.width)


def top_n(
    job: Job, n: int, filter: native.Filter = NO_FILTER, threads: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's best columns and their scores, best first, padded with −1 and −∞."""
    shape = job.bounds[-1], min(n, job.width)
    ids, scores = np.empty(shape, np.int32), np.empty(shape, np.float32)

    if shape[0] == 1:
        native.top_rows(job.part(0, 1), filter, 0, ids, scores)
        return ids, scores

    def select(start: int, stop: int) -> None:
        native.top_rows(job.part(start, stop), filter, start, ids[start:stop], scores[start:stop])

    run(select, job.bounds, threads, "recommending")
    return ids, scores


def ranks(
    job: Job,
    filter: native.Filter,
    targets: tuple[np.ndarray, np.ndarray],
    list_of: np.ndarray,
    lists: np.ndarray,
    threads: int | None = None,
    depth: int = MAX_SIDE,
) -> np.ndarray:
    """For targets given as offsets and columns, their places in the lists of `top_n`, from 1.

    It is 0 for column −1 and for one that the filter leaves out, and may be 0 beyond `depth`. The
    filter's first lists are the carts. Where `list_of` a query is not −1, its best fill that row of
    `lists`.
    """
    out = np.empty(len(targets[1]), np.int32)

    def count(start: int, stop: int) -> None:
        native.rank_rows(job.part(start, stop), filter, start, *targets, out, list_of, lists, depth)

    run(count, job.bounds, threads, "ranking")
    return out


def all_scores(job: Job, threads: int | None, out: np.ndarray | None = None) -> np.ndarray:
    """The whole queries × items array."""
    scores = np.empty((job.bounds[-1], job.width), np.float32) if out is None else out
    run(
        lambda start, stop: native.write_rows(job.part(start, stop), scores[start:stop]),
        job.bounds,
        threads,
    )
    return scores


def as_array(scores: native.Scores) -> np.ndarray:
    """The same for one chunk, on the calling thread."""
    out = np.empty((scores.count, scores.width), np.float32)
    native.write_rows(scores, out)
    return out
