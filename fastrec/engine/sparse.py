"""The engine's sparse matrix, the door through which others become one, and passes over it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.engine.threads import cut, run, thread_count

MAX_SIDE = 2**31 - 1
BAD_OFFSETS = "the matrix's row offsets must rise from 0 to its number of entries"
_OFFSET_FAULT, _COLUMN_FAULT, _NOT_FINITE, _UNSORTED = 1, 2, 4, 8

# A `Csr`, or the plain tuple of its fields that a kernel returns.
CsrFields = tuple[np.ndarray, np.ndarray, np.ndarray, int]


class Csr(NamedTuple):
    """Compressed rows: int64 offsets, int32 columns ascending within a row, float32 values.

    Kernels trust it, so one from outside must come through `as_csr` or `check`.
    """

    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    width: int

    @property
    def height(self) -> int:
        return len(self.offsets) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.width

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def with_values(self, values: np.ndarray) -> Csr:
        return Csr(self.offsets, self.columns, values, self.width)

    def ones(self, threads: int | None = 1) -> Csr:
        """The same entries, each with the value 1."""
        ones = np.empty(len(self.columns), np.float32)
        run(lambda start, stop: ones[start:stop].fill(1), cut(len(ones), row_ns=0.5), threads)
        return self.with_values(ones)

    def rows(self, start: int, stop: int) -> Csr:
        """A range of rows, sharing their entries."""
        offsets = self.offsets[start : stop + 1]
        first, last = offsets[0], offsets[-1]
        return Csr(offsets - first, self.columns[first:last], self.values[first:last], self.width)

    def row_of_entries(self) -> np.ndarray:
        return np.repeat(np.arange(self.height, dtype=np.int32), self.lengths)

    def where(self, keep: np.ndarray, threads: int | None = 1) -> Csr:
        """Only the entries that a mask keeps."""
        bounds = cut(self.offsets, row_ns=10, entry_ns=3)
        counts = [np.count_nonzero(keep[slice(*each)]) for each in pairwise(self.offsets[bounds])]
        firsts, offsets = offsets_from(np.array(counts)), np.zeros(len(self.offsets), np.int64)
        columns, values = np.empty(firsts[-1], np.int32), np.empty(firsts[-1], self.values.dtype)

        def copy(chunk: int, after: int) -> None:
            start, stop, to = bounds[chunk], bounds[after], slice(firsts[chunk], firsts[after])
            part, mask = self.rows(start, stop), keep[self.offsets[start] : self.offsets[stop]]
            offsets[start + 1 : stop + 1] = to.start + offsets_from(mask).take(part.offsets[1:])
            columns[to], values[to] = part.columns[mask], part.values[mask]

        run(copy, range(len(bounds)), threads)
        return Csr(offsets, columns, values, self.width)

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.offsets), shape=self.shape)


def offsets_from(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def diagonal(values: np.ndarray) -> Csr:
    n = len(values)
    return Csr(np.arange(n + 1), np.arange(n, dtype=np.int32), values.astype(np.float32), n)


def check(matrix: Csr, threads: int | None = 1) -> bool:
    """Raise unless kernels can safely read the matrix. Says whether its rows are also sorted."""
    offsets, columns, values, width = matrix
    if not len(offsets):
        faults = _OFFSET_FAULT
    elif len(columns) < 200_000 or len(offsets) < 3:
        faults = native.find_faults(offsets, columns, values, width, 0, len(offsets) - 1)
    else:
        found = run(
            lambda start, stop: native.find_faults(offsets, columns, values, width, start, stop),
            cut(matrix.height, row_ns=2 + 0.4 * len(columns) / matrix.height),
            threads,
        )
        faults = int(np.bitwise_or.reduce(found))
    if faults & _OFFSET_FAULT:
        raise ValueError(BAD_OFFSETS)
    if faults & _COLUMN_FAULT:
        column = columns[(columns < 0) | (columns >= width)][0]
        raise ValueError(f"the matrix has {width} columns but an entry in column {column}")
    if faults & _NOT_FINITE:
        raise ValueError("the matrix holds NaN, infinity or a value too large for float32")
    return not faults


def as_csr(matrix: Any, threads: int | None = 1, dtype: Any = np.float32) -> Csr:
    """A checked, canonical form of a SciPy matrix or a 2-D array, which is left unchanged."""
    if getattr(matrix, "format", None) != "csr":
        matrix = _compressed_rows(matrix)
    shape = matrix.shape
    height, width = shape if len(shape) == 2 else (1, shape[0])
    offsets, columns, values = matrix.indptr, matrix.indices, matrix.data
    if height > MAX_SIDE or width > MAX_SIDE:
        raise ValueError(f"a matrix may have {MAX_SIDE:,} rows and columns, not {shape}")
    if not offsets.ndim == columns.ndim == values.ndim == 1:
        raise ValueError("the matrix's indptr, indices and data must be flat arrays")
    if len(offsets) != height + 1:
        raise ValueError(f"a matrix of {height} rows needs {height + 1} offsets: {len(offsets)}")
    if values.dtype.kind not in "fiub":
        raise TypeError(f"the matrix must hold real numbers, not {values.dtype}")
    if columns.dtype != np.int32:
        columns = columns.clip(-1, MAX_SIDE)  # stays out of range rather than wrapping into it
    result = Csr(
        np.ascontiguousarray(offsets, np.int64),
        np.ascontiguousarray(columns, np.int32),
        np.ascontiguousarray(values, np.float32),
        width,
    )
    is_sorted = check(result, threads)
    if dtype is not np.float32:
        result = result.with_values(np.ascontiguousarray(values, dtype))
    if is_sorted:
        return result
    copy = result.to_scipy().copy()
    copy.sum_duplicates()
    return as_csr(copy, threads, dtype)


def _compressed_rows(matrix: Any) -> Any:
    from scipy import sparse

    # SciPy's conversions trust their input, so it is checked first.
    if getattr(matrix, "format", None) == "csc":
        flipped = sparse.csr_array(matrix.shape[::-1])
        flipped.data, flipped.indices, flipped.indptr = matrix.data, matrix.indices, matrix.indptr
        return transpose(as_csr(flipped, dtype=np.float64), 1).to_scipy()
    if getattr(matrix, "format", None) == "coo":
        return sparse.coo_array((matrix.data, matrix.coords), shape=matrix.shape).tocsr()
    if getattr(matrix, "format", None) == "bsr":
        blocks = np.zeros(len(matrix.data), np.float32)
        offsets, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
        check(Csr(offsets, columns, blocks, matrix.shape[1] // matrix.blocksize[1]))
        matrix = sparse.bsr_array((matrix.data, columns, offsets), shape=matrix.shape)
    if not sparse.issparse(matrix) and np.ndim(matrix) != 2:
        raise TypeError(f"expected a sparse matrix or a 2-D array, not {matrix!r:.60}")
    return sparse.csr_array(matrix)


def _counts_in_parts(matrix: Csr, threads: int | None) -> tuple[list[int], np.ndarray]:
    """A range of rows for each thread, and each column's number of entries in each range."""
    offsets, columns, _, width = matrix
    parts = max(min(thread_count(threads), len(columns) // max(2 * width, 50_000)), 1)
    inner = offsets.searchsorted(np.arange(1, parts) * len(columns) // parts)
    bounds = [0, *inner.tolist(), matrix.height]
    counts = np.zeros((parts, width), np.int64)

    def count(part: int, after: int) -> None:
        native.count_columns(columns[offsets[bounds[part]] : offsets[bounds[after]]], counts[part])

    run(count, range(parts + 1), threads)
    return bounds, counts


def column_counts(matrix: Csr, threads: int | None) -> np.ndarray:
    return _counts_in_parts(matrix, threads)[1].sum(axis=0)


def transpose(matrix: Csr, threads: int | None) -> Csr:
    """A counting sort. Its result does not depend on the chunks, so there is one for a thread."""
    offsets, columns, values, _ = matrix
    entries, (bounds, counts) = len(columns), _counts_in_parts(matrix, threads)
    out = Csr(
        offsets_from(counts.sum(axis=0)),
        np.empty(entries, np.int32),
        np.empty(entries, values.dtype),
        matrix.height,
    )
    cursors = counts.cumsum(axis=0) - counts + out.offsets[:-1]

    def move(part: int, after: int) -> None:
        start, stop = bounds[part], bounds[after]
        native.transpose_rows(offsets, columns, values, start, stop, cursors[part], *out[1:3])

    run(move, range(len(bounds)), threads)
    return out


def members_of(labels: np.ndarray, count: int, threads: int | None) -> Csr:
    """Labels × places: 1 where that place has the label. The label −1 is left out."""
    known = labels >= 0
    each = Csr(np.arange(len(labels) + 1), labels, np.ones(len(labels), np.float32), count)
    return transpose(each if known.all() else each.where(known, threads), threads)


def merge(first: native.Lists, second: native.Lists, width: int) -> Csr:
    """The sum of each query's two lists, as a matrix."""
    return Csr(*native.merge_lists(first, second), width)


def lengths_at(matrix: Csr, rows: np.ndarray) -> np.ndarray:
    """The lengths of some rows. Row −1 is empty."""
    return np.maximum(matrix.offsets[rows + 1] - matrix.offsets[rows], 0)


def take_rows(matrix: Csr, rows: np.ndarray, threads: int | None = 1) -> Csr:
    """The given rows, in that order. Row −1 is empty."""
    rows = np.ascontiguousarray(rows, np.int32)
    offsets = offsets_from(lengths_at(matrix, rows))
    columns, values = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
    lists = native.Lists(matrix, rows)

    def copy(start: int, stop: int) -> None:
        native.copy_lists(lists, start, stop, offsets, columns, values)

    run(copy, cut(offsets, row_ns=20, entry_ns=2), threads)
    return Csr(offsets, columns, values, matrix.width)


def add(first: Csr, second: Csr, threads: int | None) -> Csr:
    lists, lengths = (native.Lists(first), native.Lists(second)), np.empty(first.height, np.int64)
    bounds = cut(first.offsets + second.offsets, row_ns=10, entry_ns=2)
    run(lambda start, stop: native.merge_rows(*lists, start, stop, lengths), bounds, threads)
    offsets = offsets_from(lengths)
    out = offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
    run(lambda start, stop: native.merge_rows(*lists, start, stop, *out), bounds, threads)
    return Csr(*out, first.width)


def stack(matrices: Sequence[Csr]) -> Csr:
    """The rows of each matrix in turn."""
    return Csr(
        offsets_from(np.concatenate([matrix.lengths for matrix in matrices])),
        np.concatenate([matrix.columns for matrix in matrices]),
        np.concatenate([matrix.values for matrix in matrices]),
        matrices[0].width,
    )


def row_sums(
    matrix: Csr, threads: int | None, columns: np.ndarray | None = None, squared: bool = False
) -> np.ndarray:
    """matrix @ columns, or the plain sums of the rows, in float64; `squared` squares entries."""
    out, lists = np.empty(matrix.height), native.Lists(matrix)
    scale = None if columns is None else columns.astype(np.float32)
    run(
        lambda start, stop: native.sum_rows(lists, scale, squared, start, stop, out),
        cut(matrix.offsets, row_ns=5, entry_ns=0.7),
        threads,
    )
    return out


def scaled(
    matrix: Csr, rows: np.ndarray | None, columns: np.ndarray | None, threads: int | None
) -> Csr:
    """diag(rows) @ matrix @ diag(columns)."""
    by_row, by_column = (
        np.ones(n, np.float32) if scale is None else scale.astype(np.float32)
        for scale, n in zip((rows, columns), matrix.shape, strict=True)
    )
    out, lists = np.empty(len(matrix.columns), np.float32), native.Lists(matrix)
    run(
        lambda start, stop: native.scale_rows(lists, by_row, by_column, start, stop, out),
        cut(matrix.offsets, row_ns=5, entry_ns=0.7),
        threads,
    )
    return matrix.with_values(out)


def log1p(matrix: Csr, threads: int | None) -> Csr:
    """log(1 + value) for each entry."""
    values, out = matrix.values, np.empty_like(matrix.values)
    run(
        lambda start, stop: np.log1p(values[start:stop], out[start:stop]),
        cut(len(out), row_ns=2),
        threads,
    )
    return matrix.with_values(out)


def inverse_power(values: np.ndarray, power: float = 1) -> np.ndarray:
    """values ** −power, and 0 where a value is 0."""
    return np.power(values, -power, out=np.zeros(len(values)), where=values > 0, dtype=float)
