"""Array routines for rows of integer codes laid end to end."""

from __future__ import annotations

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import offsets_from

_ROWS_AT_ONCE = 1 << 16
_TABLE_ENTRIES = 1 << 23  # a table beats hashing while it is this small, or near the keys' size


def run_starts(values: np.ndarray) -> np.ndarray:
    """True where a value differs from the one before it."""
    starts = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def group_pairs(
    rows: np.ndarray, columns: np.ndarray, n_rows: int, n_columns: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's distinct columns, ascending, and how often each came: offsets, columns, counts.

    A pair is packed into one integer, since NumPy sorts those in place with vector instructions.
    """
    bits = int(n_columns).bit_length()
    dtype: type[np.unsignedinteger] = np.uint32 if int(n_rows) << bits < 2**32 else np.uint64
    keys = rows.astype(dtype)
    keys <<= dtype(bits)
    np.bitwise_or(keys, columns, out=keys, dtype=dtype, casting="unsafe")
    keys.sort()
    return native.unpack_pairs(keys, bits, n_rows)


def gather_rows(
    offsets: np.ndarray, rows: np.ndarray, *arrays: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The offsets and entries of the given rows, without an index as long as the result."""
    sizes = np.diff(offsets)[rows]
    new = offsets_from(sizes)
    gathered = [np.empty(new[-1], dtype=array.dtype) for array in arrays]
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        stop = min(start + _ROWS_AT_ONCE, len(rows))
        at = np.repeat(offsets[rows[start:stop]] - new[start:stop], sizes[start:stop])
        at += np.arange(new[start], new[stop])
        for array, out in zip(arrays, gathered, strict=True):
            out[new[start] : new[stop]] = array[at]
    return new, gathered


def compact(codes: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Renumber codes to those that occur, keeping their order and -1. Also the mask of these."""
    used = np.zeros(n + 1, dtype=bool)
    used[codes] = True
    if used[:n].all():
        return codes, used[:n]
    renumbered = np.cumsum(used, dtype=np.int32) - np.int32(1)
    renumbered[n] = -1
    return renumbered[codes], used[:n]


def first_of(groups: np.ndarray, n: int) -> np.ndarray:
    """Where each of n groups first occurs, or `len(groups)`. The group -1 is ignored."""
    first = np.full(n + 1, len(groups), dtype=np.int32)
    np.minimum.at(first, groups, np.arange(len(groups), dtype=np.int32))
    return first[:n]


def factorize(keys: np.ndarray) -> tuple[np.ndarray, int]:
    """A code for each integer, in order of first appearance, and the number of codes."""
    low, high = (int(keys.min()), int(keys.max())) if len(keys) else (0, 0)
    if high - low < max(8 * len(keys), min(64 * len(keys), _TABLE_ENTRIES)):
        return native.number_keys(np.ascontiguousarray(keys, np.int64), low, high - low + 1)
    import pyarrow as pa

    encoded = pa.array(keys).dictionary_encode()
    return encoded.indices.to_numpy(), len(encoded.dictionary)


def factorize_pairs(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, int]:
    """The same for pairs of codes, either of which may be -1."""
    return factorize(a.astype(np.int64) * (int(b.max(initial=0)) + 2) + b)


def places_in_runs(values: np.ndarray) -> np.ndarray:
    """For each value, how many equal ones come right before it."""
    at = np.arange(len(values))
    return at - np.maximum.accumulate(at * run_starts(values))
