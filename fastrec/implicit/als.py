"""Makes ALS models."""

import numpy as np
from numpy.typing import DTypeLike

from fastrec.implicit._types import Seed
from fastrec.implicit._uncovered import refuse_gpu
from fastrec.implicit.cpu import als


def AlternatingLeastSquares(
    factors: int = 100,
    regularization: float = 0.01,
    alpha: float = 1.0,
    dtype: DTypeLike = np.float32,
    use_native: bool = True,
    use_cg: bool = True,
    use_gpu: bool = False,
    iterations: int = 15,
    calculate_training_loss: bool = False,
    num_threads: int = 0,
    random_state: Seed = None,
) -> als.AlternatingLeastSquares:
    """A new model that fits factors by alternating least squares (Hu, Koren and Volinsky 2008).

    Parameters
    ----------
    factors : int
        How many numbers describe each user and each item, at most 1,024.
    regularization : float
        The weight of the penalty on the factors' squares.
    alpha : float
        A stored value times `alpha` is the confidence in it. A negative value is a dislike.
    dtype : float32 or float64
        The precision of the factors.
    use_native : bool
        Has no effect.
    use_cg : bool
        Whether a row takes three steps of conjugate gradients in an iteration, or is solved to
        convergence.
    use_gpu : bool
        Must be false.
    iterations : int
        How many times to solve for all users and all items.
    calculate_training_loss : bool
        Whether to compute the loss after each iteration, for `fit`'s callback.
    num_threads : int
        How many threads to use, or 0 for every core.
    random_state : int, RandomState, Generator or None
        The seed of the starting factors.

    Returns
    -------
    cpu.als.AlternatingLeastSquares
        The model, not yet fitted.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> model = AlternatingLeastSquares(factors=2, random_state=0)
    >>> model.fit(likes)
    >>> ids, scores = model.recommend(2, likes[2], N=1)
    >>> ids.tolist()
    [1]
    """
    refuse_gpu(use_gpu)
    return als.AlternatingLeastSquares(
        factors, regularization, alpha, dtype, use_native, use_cg,
        iterations, calculate_training_loss, num_threads, random_state,
    )  # fmt: skip
