"""How the Numba kernels are compiled, and their random numbers.

Importing Numba takes long, so only fitting may import this module or one that uses it.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def kernel(function: Kernel) -> Kernel:
    """Compile on first use, without the GIL, and keep the result on disk where that can be done."""
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # Numba found no folder to write to
        return numba.njit(nogil=True, error_model="numpy")(function)


@kernel
def random_below(state: np.ndarray, limit: int) -> int:
    """A number in [0, limit), for limit < 2³², by SplitMix64. `state` is one uint64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]
