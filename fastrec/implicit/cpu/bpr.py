"""Bayesian personalized ranking (Rendle et al. 2009)."""

import numpy as np
from numpy.typing import DTypeLike

from fastrec.engine import bpr
from fastrec.engine.dense import fill_uniform
from fastrec.implicit._arguments import threads_of
from fastrec.implicit._descent import GradientModel
from fastrec.implicit._types import Callback, Seed, Sparse


class BayesianPersonalizedRanking(GradientModel[bpr.Trainer]):
    """Learns to score each item that a user likes above one that the user does not.

    Every stored entry is a like, whatever its value. An iteration takes one gradient step on
    −log σ(x·(y − z)) for each like y, with z drawn in proportion to popularity. The factors have
    one more column than `factors`: the item's bias, which is 1 for users. One seed gives one model
    on any number of threads.

    Parameters
    ----------
    factors : int
        The length of a user's or an item's vector.
    learning_rate : float
        The size of a step.
    regularization : float
        The L2 penalty in each step.
    dtype : float32 or float64
        The type of the fitted factors. Training is in float32.
    iterations : int
        How many times to pass over the likes.
    num_threads : int
        How many threads to use, or 0 for every core.
    verify_negative_samples : bool
        Whether to skip a step whose drawn item the user also likes.
    random_state : int, RandomState or Generator, optional
        Decides the starting factors and the draws.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> model = BayesianPersonalizedRanking(factors=8, random_state=0)
    >>> model.fit(likes)
    >>> model.item_factors.shape
    (3, 9)
    """

    _trainer, _bias_columns, _constant_user_column = bpr.Trainer, 1, -1
    _saved = (*GradientModel._saved, "learning_rate", "verify_negative_samples")

    def __init__(
        self,
        factors: int = 100,
        learning_rate: float = 0.01,
        regularization: float = 0.01,
        dtype: DTypeLike = np.float32,
        iterations: int = 100,
        num_threads: int = 0,
        verify_negative_samples: bool = True,
        random_state: Seed = None,
    ) -> None:
        super().__init__(num_threads)
        self.factors, self.iterations, self.dtype = factors, iterations, np.dtype(dtype)
        self.learning_rate, self.regularization = learning_rate, regularization
        self.verify_negative_samples, self.random_state = verify_negative_samples, random_state

    def fit(
        self, user_items: Sparse, show_progress: bool = True, callback: Callback | None = None
    ) -> None:
        """Set `user_factors` and `item_factors`, starting from them if they are set already.

        Parameters
        ----------
        user_items : csr_matrix
            Users × items. It is left unchanged.
        show_progress : bool
            Whether to show a progress bar, in a terminal or a notebook.
        callback : callable, optional
            `callback(iteration, seconds, correct, skipped)` follows each iteration, with how many
            pairs were already in the right order and how many were skipped.

        Examples
        --------
        >>> from scipy.sparse import identity
        >>> model = BayesianPersonalizedRanking(iterations=2)
        >>> model.fit(identity(3, format="csr"), callback=lambda iteration, *_: print(iteration))
        0
        1
        """
        self._descend(user_items, show_progress, callback)

    def _randomize(self, factors: np.ndarray, of_users: bool, seed: int) -> None:
        scale = 1 / (factors.shape[1] - 1)
        fill_uniform(factors, scale, seed, threads_of(self.num_threads), -scale / 2)

    def _epoch(self, trainer: bpr.Trainer, rate: float, penalty: float) -> tuple[int, ...]:
        return trainer.epoch(rate, penalty, bool(self.verify_negative_samples))
