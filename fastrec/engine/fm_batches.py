"""How a factorization machine's tuples fall into batches, and how many shards take them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import Csr, members_of, offsets_from, take_rows
from fastrec.engine.threads import cut, run

BATCH_TUPLES = 65_536
# A batch still holds at least this many independent groups of rows.
_GROUPS = 64
_LONGEST_WINDOW = 1024


class Examples(NamedTuple):
    rows: Csr
    labels: np.ndarray
    weights: np.ndarray | None = None

    def evened(self) -> Examples:
        """The same lesson, with no weight of 0 and a mean weight of 1.

        The order of steps shows in a model of few rows. So those are put in an order of their own,
        and whole weights become copies: equal data then give equal models, however they were given.
        """
        rows, labels, weights = self
        if weights is None and rows.height > BATCH_TUPLES:
            return self
        weights = np.ones(rows.height) if weights is None else weights
        if weights.sum() <= BATCH_TUPLES and (weights % 1 == 0).all():
            order = np.lexsort((labels, native.row_digests(native.Lists(rows))))
            kept = order.repeat(weights[order].astype(np.intp))
            return Examples(take_rows(rows, kept), labels[kept])
        if not weights.all():
            kept = np.flatnonzero(weights)
            rows, labels, weights = take_rows(rows, kept), labels[kept], weights[kept]
        return Examples(rows, labels, (weights / weights.mean()).astype(np.float32))


def shard_count(batches: int) -> int:
    """As many shards as leave an epoch enough rounds to learn as one thread would."""
    return next(shards for shards in (16, 8, 4, 2, 1) if batches >= 2 * shards * (shards - 1))


def batch_count(tuples: int, entries: int) -> int:
    batches = max(tuples // BATCH_TUPLES, entries // (16 * BATCH_TUPLES), 1)
    return batches - batches % shard_count(batches)


def batch_bounds(offsets: np.ndarray, tuples: int) -> list[int]:
    """Cut rows, which hold this many tuples in all, into batches with like numbers of entries."""
    entries = int(offsets[-1])
    batches = batch_count(tuples, entries)
    inner = offsets.searchsorted(np.arange(1, batches) * (entries / batches))
    return sorted({0, *inner.tolist(), len(offsets) - 1})


def deal(
    examples: Examples, counts: np.ndarray, seed: int, threads: int | None
) -> list[native.Batch]:
    """Copy the rows into random batches, in an order that trains fast.

    The rows of a rare feature, such as a customer, share a batch, so that its record is fetched
    once an epoch and not merged; `counts` say how many rows have each feature. Within short windows
    rows go by length, so that the processor foresees where each one ends.
    """
    tuples, labels, weights = examples
    count = batch_count(tuples.height, len(tuples.columns))
    members = _members(tuples, counts, count, seed, threads)
    seeds = np.random.default_rng([seed, 1]).integers(2**63, size=count).tolist()

    lists = native.Lists(tuples)
    rows_of = np.split(members.columns, members.offsets[1:-1])

    def shuffle(batch: int, _: int) -> np.ndarray:
        window = min(len(rows_of[batch]) // _GROUPS + 1, _LONGEST_WINDOW)
        return native.shuffle_rows(lists, rows_of[batch], window, seeds[batch])

    offsets_of = run(shuffle, range(count + 1), threads)
    starts = offsets_from([offsets[-1] for offsets in offsets_of])
    # Arrays for all the batches at once are large enough to get huge pages.
    columns, values = np.empty_like(tuples.columns), np.empty_like(tuples.values)

    def copy(batch: int, after: int) -> native.Batch:
        rows, own = rows_of[batch], slice(starts[batch], starts[after])
        copied = Csr(offsets_of[batch], columns[own], values[own], tuples.width)
        native.copy_lists(native.Lists(tuples, rows), 0, len(rows), *copied[:3])
        return native.Batch(
            copied, labels.take(rows), None if weights is None else weights.take(rows)
        )

    return run(copy, range(count + 1), threads)


def _members(tuples: Csr, counts: np.ndarray, batches: int, seed: int, threads: int | None) -> Csr:
    """Batches × the rows that each one has."""
    lists = native.Lists(tuples)
    rare = tuples.height // (batches * _GROUPS)
    salt = int(np.random.default_rng(seed).integers(2**62))
    chosen = np.empty(tuples.height, np.int32)
    run(
        lambda start, stop: native.deal_rows(
            lists, counts, rare, salt, batches, start, stop, chosen
        ),
        cut(tuples.offsets, row_ns=10, entry_ns=1),
        threads,
    )
    return members_of(chosen, batches, threads)
