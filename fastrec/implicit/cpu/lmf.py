"""Logistic matrix factorization (Johnson 2014)."""

import numpy as np
from numpy.typing import DTypeLike

from fastrec.engine import lmf
from fastrec.engine.dense import fill_normal
from fastrec.implicit._arguments import threads_of, whole_number
from fastrec.implicit._descent import GradientModel
from fastrec.implicit._types import Callback, Seed, Sparse


class LogisticMatrixFactorization(GradientModel[lmf.Trainer]):
    """Learns the log odds x·y that a user likes an item.

    A stored value is the weight of that like. An iteration takes one step of Adagrad for each user
    and then for each item. The factors have two more columns than `factors`, which make a bias for
    users and one for items. One seed gives one model on any number of threads.

    Parameters
    ----------
    factors : int
        The length of a user's or an item's vector.
    learning_rate : float
        Adagrad's rate.
    regularization : float
        The L2 penalty on each vector.
    dtype : float32 or float64
        The type of the fitted factors. Training is in float32.
    iterations : int
        How many steps each vector takes.
    neg_prop : int
        How many negatives to draw for each like, in proportion to popularity. As in `implicit`,
        a step draws no more than `factors + 2` in all.
    num_threads : int
        How many threads to use, or 0 for every core.
    random_state : int, RandomState or Generator, optional
        Decides the starting factors and the draws.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> model = LogisticMatrixFactorization(factors=8, random_state=0)
    >>> model.fit(likes)
    >>> model.item_factors.shape
    (3, 10)
    """

    _trainer, _bias_columns, _constant_user_column = lmf.Trainer, 2, -2
    _saved = (*GradientModel._saved, "learning_rate", "neg_prop")

    def __init__(
        self,
        factors: int = 30,
        learning_rate: float = 1.0,
        regularization: float = 0.6,
        dtype: DTypeLike = np.float32,
        iterations: int = 30,
        neg_prop: int = 30,
        num_threads: int = 0,
        random_state: Seed = None,
    ) -> None:
        super().__init__(num_threads)
        self.factors, self.iterations, self.dtype = factors, iterations, np.dtype(dtype)
        self.learning_rate, self.regularization = learning_rate, regularization
        self.neg_prop, self.random_state = neg_prop, random_state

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
            `callback(iteration, seconds)` follows each iteration.

        Examples
        --------
        >>> from scipy.sparse import identity
        >>> model = LogisticMatrixFactorization(iterations=2)
        >>> model.fit(identity(3, format="csr"), callback=lambda iteration, _: print(iteration))
        0
        1
        """
        self._descend(user_items, show_progress, callback)

    def _randomize(self, factors: np.ndarray, of_users: bool, seed: int) -> None:
        fill_normal(factors, 1, seed, threads_of(self.num_threads))
        if not of_users:
            factors[:, -1] = 1

    def _epoch(self, trainer: lmf.Trainer, rate: float, penalty: float) -> tuple[int, ...]:
        trainer.epoch(rate, penalty, whole_number(self.neg_prop, "neg_prop"))
        return ()
