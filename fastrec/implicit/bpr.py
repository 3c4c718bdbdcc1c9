"""Makes BPR models."""

import numpy as np
from numpy.typing import DTypeLike

from fastrec.implicit._types import Seed
from fastrec.implicit._uncovered import NotCoveredError, not_covered
from fastrec.implicit.cpu import bpr


def BayesianPersonalizedRanking(
    factors: int = 100,
    learning_rate: float = 0.01,
    regularization: float = 0.01,
    dtype: DTypeLike = np.float32,
    iterations: int = 100,
    use_gpu: bool = False,
    num_threads: int = 0,
    verify_negative_samples: bool = True,
    random_state: Seed = None,
) -> bpr.BayesianPersonalizedRanking:
    """A new model of Bayesian personalized ranking.

    Parameters
    ----------
    factors, learning_rate, regularization, dtype, iterations
        As for `cpu.bpr.BayesianPersonalizedRanking`.
    use_gpu : bool
        Must be false.
    num_threads, verify_negative_samples, random_state
        As for that class.

    Returns
    -------
    cpu.bpr.BayesianPersonalizedRanking
        The model, not yet fitted.

    Examples
    --------
    >>> BayesianPersonalizedRanking(factors=64).factors
    64
    """
    if use_gpu:
        raise NotCoveredError(not_covered("the GPU"))
    return bpr.BayesianPersonalizedRanking(
        factors, learning_rate, regularization, dtype, iterations,
        num_threads, verify_negative_samples, random_state,
    )  # fmt: skip
