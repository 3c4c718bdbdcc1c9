"""Makes ALS models."""

from typing import Any

import numpy as np

from fastrec.implicit._uncovered import NotCoveredError, not_covered
from fastrec.implicit.cpu import als


def AlternatingLeastSquares(
    factors: int = 100,
    regularization: float = 0.01,
    alpha: float = 1.0,
    dtype: Any = np.float32,
    use_native: bool = True,
    use_cg: bool = True,
    use_gpu: bool = False,
    iterations: int = 15,
    calculate_training_loss: bool = False,
    num_threads: int = 0,
    random_state: Any = None,
) -> als.AlternatingLeastSquares:
    """A new `cpu.als.AlternatingLeastSquares`, which see. `use_gpu` must be false."""
    if use_gpu:
        raise NotCoveredError(not_covered("the GPU"))
    return als.AlternatingLeastSquares(
        factors, regularization, alpha, dtype, use_native, use_cg,
        iterations, calculate_training_loss, num_threads, random_state,
    )  # fmt: skip
