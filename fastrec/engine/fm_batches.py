"""How a factorization machine's tuples fall into batches, and how many shards take them."""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import Csr, column_counts, lengths_at, members_of, take_rows
from fastrec.engine.threads import cut, run

BATCH_TUPLES = 65_536
# A batch still holds at least this many independent groups of rows.
_GROUPS = 64
_LONGEST_WINDOW = 1024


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


def deal(tuples: Csr, labels: np.ndarray, seed: int, threads: int | None) -> list[native.Batch]:
    """Copy the rows into random batches, in an order that trains fast.

    The rows of a rare feature, such as a customer, share a batch, so that its record is fetched
    once an epoch and not merged. Within short windows rows go by length, so that the processor
    foresees where each one ends.
    """
    count = batch_count(tuples.height, len(tuples.columns))
    members = _members(tuples, count, seed, threads)

    def copy(batch: int, after: int) -> native.Batch:
        rows = members.columns[members.offsets[batch] : members.offsets[after]]
        rows = np.random.default_rng([seed, batch]).permutation(rows)
        window = min(len(rows) // _GROUPS + 1, _LONGEST_WINDOW)
        lengths = np.minimum(lengths_at(tuples, rows), 255)
        keys = np.arange(len(rows)) // window << 8 | lengths
        rows = rows[np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")]
        return native.Batch(take_rows(tuples, rows), labels[rows])

    return run(copy, range(count + 1), threads)


def _members(tuples: Csr, batches: int, seed: int, threads: int | None) -> Csr:
    """Batches × the rows that each one has."""
    counts, lists = column_counts(tuples, threads), native.Lists(tuples)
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
