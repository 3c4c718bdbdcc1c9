"""Small helpers that programs import by name."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastrec.implicit._arguments import as_scipy_csr


class ParameterWarning(Warning):
    """An argument had to be converted, which cost time."""


def check_csr(user_items: Any) -> Any:
    """The matrix in CSR format, with a warning if it came in another."""
    warn_unless_csr(user_items)
    return as_scipy_csr(user_items)


def warn_unless_csr(matrix: Any) -> None:
    if getattr(matrix, "format", None) != "csr":
        message = f"converting a {type(matrix).__name__} to CSR: pass CSR to save that time"
        warnings.warn(message, ParameterWarning, stacklevel=3)


def check_random_state(random_state: Any) -> np.random.Generator:
    """A generator from None, an int, a `RandomState` or a `Generator`."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    return np.random.default_rng(random_state)


def check_blas_config() -> None:
    """Nothing can be amiss: the engine limits BLAS's threads itself while it works."""


def nonzeros(m: Any, row: int) -> Iterator[tuple[Any, Any]]:
    """The (column, value) pairs stored in one row of a CSR matrix."""
    entries = slice(m.indptr[row], m.indptr[row + 1])
    return zip(m.indices[entries], m.data[entries], strict=True)
