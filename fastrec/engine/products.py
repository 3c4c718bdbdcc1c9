"""Products of sparse matrices: whole, or only each row's best entries."""

import threading
from itertools import pairwise

import numpy as np

from fastrec._kernels import native
from fastrec.engine import cluster
from fastrec.engine.dense import empty_square
from fastrec.engine.ranking import NO_FILTER, Job, all_scores
from fastrec.engine.sparse import Csr, CsrFields, offsets_from, stack
from fastrec.engine.threads import cut, run

Matrix = np.ndarray | Csr

# An items × items matrix takes at most this many bytes, dense or pruned.
MATRIX_BUDGET = 512 * 2**20
_MOST_NEIGHBOURS = 2000
_FEWEST_NEIGHBOURS = 100

_local = threading.local()


def fits_dense(items: int) -> bool:
    return 4 * items * items <= MATRIX_BUDGET


def neighbours_kept(items: int) -> int:
    """How many entries a row of a pruned items × items matrix keeps."""
    return max(min(MATRIX_BUDGET // (8 * items), _MOST_NEIGHBOURS), _FEWEST_NEIGHBOURS)


def item_product(left: Csr, right: Csr, threads: int | None) -> Matrix:
    """left @ right for an items × items result: dense if that fits the budget, or else pruned."""
    if fits_dense(right.width):
        return dense_product(left, right, threads, empty_square(right.width))
    return top_product(left, right, neighbours_kept(right.width), threads)


def dense_product(
    left: Csr, right: Matrix, threads: int | None, out: np.ndarray | None = None
) -> np.ndarray:
    """left @ right as an array."""
    table = native.Table(right)
    entry_ns = _entry_ns(right) if isinstance(right, Csr) else 3 + table.width / 16
    job = Job(
        lambda start, stop: native.Sums(native.Lists(left.rows(start, stop)), table),
        cut(left.offsets, row_ns=10 + table.width / 2, entry_ns=entry_ns),
        table.width,
    )
    return all_scores(job, threads, out)


def top_product(
    left: Csr,
    right: Csr,
    keep: int,
    threads: int | None,
    filter: native.Filter = NO_FILTER,
    ranked: bool = False,
) -> Csr:
    """The `keep` largest non-zero entries in each row of left @ right; ties go to lower columns.

    With `ranked`, a row's entries come best first instead of in column order.
    """
    height, width = left.height, right.width
    keep = min(keep, width)
    counts = np.zeros(height, np.int32)
    bounds = cut(left.offsets, row_ns=500 + width / 32, entry_ns=_entry_ns(right))
    if cluster.active() and filter is NO_FILTER and keep < width and len(bounds) > 2:
        parts = [(left.rows(*part), keep, ranked) for part in pairwise(cluster.parts(bounds))]
        return stack([*cluster.spread(_top_product_part, right, parts)])
    if height * keep < 2**24:
        starts = [bound * keep for bound in bounds]
    else:  # a large `keep` must not cost more memory than the product has entries
        most = np.minimum(left.lengths * right.lengths.max(initial=0), keep)
        starts = offsets_from(most)[bounds].tolist()
    start_of = dict(zip(bounds, starts, strict=True))
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    operands = native.Lists(left), native.Lists(right), keep, filter, ranked

    def multiply(start: int, stop: int) -> None:
        at = start_of[start]
        native.product_rows(
            *operands, _accumulator(width), start, stop, counts, columns[at:], values[at:]
        )

    if keep:
        run(multiply, bounds, threads, "similarity")
    offsets = offsets_from(counts)
    if (targets := offsets[bounds].tolist())[:-1] != starts[:-1]:
        columns = _close_gaps(columns, starts, targets, threads)
        values = _close_gaps(values, starts, targets, threads)
    return Csr(offsets, columns[: offsets[-1]], values[: offsets[-1]], width)


def _close_gaps(
    array: np.ndarray, starts: list[int], targets: list[int], threads: int | None
) -> np.ndarray:
    """A new array in which what began at each of `starts` lies between two of `targets`."""
    out = np.empty(targets[-1], array.dtype)

    def copy(first: int, last: int) -> None:
        for chunk in range(first, last):
            piece = out[targets[chunk] : targets[chunk + 1]]
            piece[:] = array[starts[chunk] : starts[chunk] + len(piece)]

    run(copy, cut(np.array(targets), row_ns=500, entry_ns=0.5), threads)
    return out


def top_of_row(
    row: native.Lists, right: CsrFields, keep: int, filter: native.Filter
) -> tuple[np.ndarray, np.ndarray]:
    """The columns and float64 values of a ranked `top_product` for one row, without its set-up."""
    width = right[3]
    keep = keep if keep < width else width
    return native.ranked_product(row, native.Lists(right), keep, filter, _accumulator(width))


def _top_product_part(right: Csr, left: Csr, keep: int, ranked: bool) -> Csr:
    return top_product(left, right, keep, 1, ranked=ranked)


def _entry_ns(right: Csr) -> float:
    return 10 + 1.5 * len(right.columns) / max(right.height, 1)


def _accumulator(width: int) -> native.Accumulator:
    """This thread's own. It is kept, so that one query costs nothing per item of the catalogue."""
    accumulator = getattr(_local, "accumulator", None)
    if accumulator is None or accumulator.width < width:
        accumulator = _local.accumulator = native.Accumulator(width)
    return accumulator
