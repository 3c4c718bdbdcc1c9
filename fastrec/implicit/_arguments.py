"""Checks on what callers pass. Kernels trust ids and shapes, so everything comes through here."""

import math
import sys
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fastrec._kernels import native
from fastrec.engine.sparse import BAD_OFFSETS, Csr, as_csr
from fastrec.engine.threads import MAX_THREADS
from fastrec.options import check_whole

INTEGERS = (int, np.integer)


def whole_number(value: Any, name: str, least: int = 0) -> int:
    """`value` as an int. Tuners and data frames hand over whole numbers as floats, such as 5.0."""
    if type(value) is not int or not least <= value <= sys.maxsize:  # spares one query the call
        if isinstance(value, float | np.floating) and value.is_integer():
            value = int(value)
        check_whole(name, value, least, sys.maxsize)
    return int(value)


def finite_number(value: Any, name: str, least: float = -math.inf) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r:.60}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    if value < least:
        raise ValueError(f"{name} must be {least} or more, not {value}")
    return float(value)


def threads_of(num_threads: Any) -> int | None:
    """The engine's form of `num_threads`, in which 0 means every core."""
    if num_threads == 0:
        return None
    return min(whole_number(num_threads, "num_threads"), MAX_THREADS)


def is_single(ids: Any) -> bool:
    return isinstance(ids, INTEGERS) or np.ndim(ids) == 0


def count_of(ids: Any) -> int:
    return 1 if is_single(ids) else len(ids)


def id_array(ids: Any, name: str) -> np.ndarray:
    """One id or several as a 1-D array of signed integers."""
    array = np.asarray(list(ids) if isinstance(ids, set | frozenset) else ids)
    if array.ndim > 1:
        raise ValueError(f"{name} must be one id or a flat list, not of shape {array.shape}")
    if array.dtype.kind == "f" and (array == np.trunc(array)).all():
        array = array.astype(np.float64).clip(-(2**62), 2**62).astype(np.int64)
    if array.size and array.dtype.kind not in "iu":
        raise IndexError(f"{name} must be whole numbers, not {ids!r:.60}")
    if array.dtype == np.uint64:
        array = np.minimum(array, 2**63 - 1)  # stays out of range rather than wrapping into it
    return array.reshape(-1).astype(np.int32 if array.dtype == np.int32 else np.int64, copy=False)


def ids_within(ids: Any, name: str, count: int, from_end: bool = True) -> np.ndarray:
    """Ids from 0 to count − 1. With `from_end`, negative ones count back as in NumPy."""
    array = id_array(ids, name)
    if array.size:
        low, high = int(array.min()), int(array.max())
        if high >= count or low < (-count if from_end else 0):
            wrong = high if high >= count else low
            raise IndexError(f"{name} holds {wrong}, but the model's ids are 0 to {count - 1}")
        if low < 0:
            return array % count
    return array


def candidates(chosen: Any, left_out: Any, name: str, count: int) -> np.ndarray:
    """The sorted, distinct ids of an `items` or `users` argument."""
    if left_out is not None and np.size(left_out):
        raise ValueError(f"pass either {name} or filter_{name}, not both")
    return np.unique(ids_within(chosen, name, count, from_end=False))


def query_rows(matrix: Any, count: int, width: int, threads: int | None, name: str) -> Csr:
    """The rows that go with `count` ids, which must come in CSR format."""
    if count == 1 and (fields := native.plain_rows(matrix, 1, width)):
        return Csr._make(fields)
    if getattr(matrix, "format", None) != "csr" and not is_sparse_row(matrix):
        raise ValueError(f"{name} must be a CSR matrix, not {type(matrix).__name__}")
    return fitted_to(as_csr(matrix, threads), count, width, name)


def one_row(matrix: Any, userid: Any) -> Any:
    """One user's row of a whole matrix. SciPy's own slicing trusts the row offsets."""
    matrix = as_scipy_csr(matrix)
    (row,) = ids_within(userid, "userid", matrix.shape[0])
    offsets = np.asarray(matrix.indptr)
    if not (
        offsets.shape == (matrix.shape[0] + 1,)
        and offsets[0] == 0
        and offsets[-1] == len(matrix.indices) == len(matrix.data)
        and (offsets[:-1] <= offsets[1:]).all()
    ):
        raise ValueError(BAD_OFFSETS)
    entries = slice(int(offsets[row]), int(offsets[row + 1]))
    values, columns = matrix.data[entries], matrix.indices[entries]
    return csr_matrix((values, columns, [0, len(values)]), shape=(1, matrix.shape[-1]))


def as_scipy_csr(matrix: Any) -> Any:
    """A CSR matrix as it is, and any other converted after the checks that SciPy leaves out."""
    if getattr(matrix, "format", None) == "csr":
        return matrix
    dtype = getattr(matrix, "dtype", np.float64)
    return to_csr_matrix(as_csr(matrix, None, dtype), dtype)


def is_sparse_row(matrix: Any) -> bool:
    """Indexing a `csr_array` by one integer gives a 1-D array, which need not be CSR."""
    return hasattr(matrix, "tocsr") and matrix.ndim == 1


def fitted_to(rows: Csr, count: int, width: int, name: str) -> Csr:
    """`rows` with the model's width, which may have grown since the caller's matrix was made."""
    if len(rows.offsets) != count + 1:
        raise ValueError(
            f"{name} has {rows.height} rows for {count} ids: pass one row an id, as in {name}[ids]"
        )
    if rows.width == width:
        return rows
    if rows.width > width and (last := rows.columns.max(initial=-1)) >= width:
        raise IndexError(f"{name} uses column {last}, but the model's ids are 0 to {width - 1}")
    return rows._replace(width=width)


def factor_array(factors: Any, name: str) -> np.ndarray:
    if factors is None:
        raise NotFittedError(f"the model has no {name} yet: call fit first")
    array = np.asarray(factors)
    if array.ndim != 2 or not array.shape[1] or array.dtype.kind not in "fiu":
        raise ValueError(f"{name} must be a 2-D array of numbers, not {array.dtype} {array.shape}")
    return array


def to_csr_matrix(matrix: Csr, dtype: Any) -> Any:
    """A SciPy matrix that shares no memory with `matrix`."""
    arrays = matrix.values.astype(dtype), matrix.columns.copy(), matrix.offsets.copy()
    return csr_matrix(arrays, shape=matrix.shape)


class NotFittedError(ValueError, TypeError, AttributeError):
    """An unfitted `implicit` model fails with either of the last two."""
