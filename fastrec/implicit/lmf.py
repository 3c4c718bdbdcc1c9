"""Makes LMF models."""

import numpy as np
from numpy.typing import DTypeLike

from fastrec.implicit._types import Seed
from fastrec.implicit._uncovered import NotCoveredError, not_covered
from fastrec.implicit.cpu import lmf


def LogisticMatrixFactorization(
    factors: int = 30,
    learning_rate: float = 1.0,
    regularization: float = 0.6,
    dtype: DTypeLike = np.float32,
    iterations: int = 30,
    neg_prop: int = 30,
    use_gpu: bool = False,
    num_threads: int = 0,
    random_state: Seed = None,
) -> lmf.LogisticMatrixFactorization:
    """A new model of logistic matrix factorization.

    Parameters
    ----------
    factors, learning_rate, regularization, dtype, iterations, neg_prop
        As for `cpu.lmf.LogisticMatrixFactorization`.
    use_gpu : bool
        Must be false.
    num_threads, random_state
        As for that class.

    Returns
    -------
    cpu.lmf.LogisticMatrixFactorization
        The model, not yet fitted.

    Examples
    --------
    >>> LogisticMatrixFactorization(factors=64).factors
    64
    """
    if use_gpu:
        raise NotCoveredError(not_covered("the GPU"))
    return lmf.LogisticMatrixFactorization(
        factors, learning_rate, regularization, dtype, iterations,
        neg_prop, num_threads, random_state,
    )  # fmt: skip
