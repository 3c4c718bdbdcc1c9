"""Implicit ALS (Hu, Koren and Volinsky 2008)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastrec.engine.sparse import MAX_SIDE, as_csr
from fastrec.implicit import _training
from fastrec.implicit._arguments import (
    count_of,
    factor_array,
    finite_number,
    fitted_to,
    id_array,
    ids_within,
    is_single,
    one_row,
    threads_of,
    whole_number,
)
from fastrec.implicit._factor_model import FactorModel
from fastrec.implicit._factors import Factors
from fastrec.implicit._fixed_side import FixedSide
from fastrec.implicit._progress import progress_bar
from fastrec.implicit._types import Callback, Ids, Seed, Sparse
from fastrec.implicit.recommender_base import ModelFitError
from fastrec.implicit.utils import warn_unless_csr

Weights = tuple[np.ndarray, bool]  # a Cholesky factor, as SciPy gives it


class AlternatingLeastSquares(FactorModel):
    """Minimises ``Σ |c| (p − x·y)² + regularization × (‖X‖² + ‖Y‖²)`` over all users and items.

    A stored value v has the confidence c = alpha × v, with p = 1 if that is positive and p = 0 if
    not. Every other cell has c = 1 and p = 0.

    Parameters
    ----------
    factors : int
        The length of a user's or an item's vector.
    regularization : float
        The L2 penalty.
    alpha : float
        Multiplies the stored values.
    dtype : float32 or float64
        The precision of training and of the factors.
    use_native : bool
        Has no effect.
    use_cg : bool
        Whether each row takes up to `cg_steps` steps of conjugate gradients in an iteration (3,
        unless that attribute is set), and is not solved to convergence.
    iterations : int
        How many times to solve the users and then the items.
    calculate_training_loss : bool
        Whether to log the loss after each iteration, and pass it to the callback.
    num_threads : int
        How many threads to use, or 0 for every core.
    random_state : int, RandomState or Generator, optional
        Decides the starting factors.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> model = AlternatingLeastSquares(factors=2, random_state=0)
    >>> model.fit(likes)
    >>> model.recommend(2, likes[2], N=1)[0].tolist()
    [1]
    """

    _saved = (
        *FactorModel._saved, "alpha", "use_native", "calculate_training_loss", "cg_steps", "use_cg",
    )  # fmt: skip

    def __init__(
        self,
        factors: int = 100,
        regularization: float = 0.01,
        alpha: float = 1.0,
        dtype: DTypeLike = np.float32,
        use_native: bool = True,
        use_cg: bool = True,
        iterations: int = 15,
        calculate_training_loss: bool = False,
        num_threads: int = 0,
        random_state: Seed = None,
    ) -> None:
        super().__init__(num_threads)
        self.factors, self.regularization, self.alpha = factors, regularization, alpha
        self.dtype, self.use_native, self.use_cg = np.dtype(dtype), use_native, use_cg
        self.iterations, self.calculate_training_loss = iterations, calculate_training_loss
        self.random_state, self.cg_steps = random_state, 3
        self.fit_callback: Callback | None = None
        self._fixed_sides: dict[str, FixedSide] = {}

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
            `callback(iteration, seconds, loss)` follows each iteration. The loss is None without
            `calculate_training_loss`.

        Examples
        --------
        >>> from scipy.sparse import csr_matrix
        >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
        >>> model = AlternatingLeastSquares(factors=2, random_state=0)
        >>> model.fit(likes)
        >>> model.user_factors.shape
        (4, 2)
        """
        warn_unless_csr(user_items)
        threads = threads_of(self.num_threads)
        try:
            confidence = _training.confidences(user_items, self.alpha, self.dtype, threads)
        except ValueError as error:
            raise ModelFitError(str(error)) from None
        self._fixed_sides = {}
        try:
            with progress_bar(_training.LABEL, show_progress):
                _training.train(self, confidence, callback or self.fit_callback)
        except FloatingPointError as error:
            raise ModelFitError(str(error)) from error

    def recalculate_user(self, userid: Ids, user_items: Sparse) -> np.ndarray:
        """The factors that best fit some users' rows. The model is not changed.

        Parameters
        ----------
        userid : int or array of int
            One user or several, which may be new to the model.
        user_items : csr_matrix
            A row of items for each id.

        Returns
        -------
        ndarray
            A vector for one id, or a row for each of several.

        Examples
        --------
        >>> from scipy.sparse import csr_matrix
        >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
        >>> model = AlternatingLeastSquares(factors=2, random_state=0)
        >>> model.fit(likes)
        >>> model.recalculate_user(0, likes[:1]).shape
        (2,)
        """
        return self._recalculate(userid, user_items, "user_items", "item_factors")

    def recalculate_item(self, itemid: Ids, item_users: Sparse) -> np.ndarray:
        """The factors that best fit some items' rows. The model is not changed.

        Parameters
        ----------
        itemid : int or array of int
            One item or several, which may be new to the model.
        item_users : csr_matrix
            A row of users for each id.

        Returns
        -------
        ndarray
            A vector for one id, or a row for each of several.

        Examples
        --------
        >>> from scipy.sparse import csr_matrix
        >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
        >>> model = AlternatingLeastSquares(factors=2, random_state=0)
        >>> model.fit(likes)
        >>> model.recalculate_item(0, likes.T.tocsr()[:1]).shape
        (2,)
        """
        return self._recalculate(itemid, item_users, "item_users", "user_factors")

    def partial_fit_users(self, userids: Ids, user_items: Sparse) -> None:
        """Recalculate these users and keep the result. New ids add rows.

        Parameters
        ----------
        userids : int or array of int
            One user or several, which may be new to the model.
        user_items : csr_matrix
            A row of items for each id.

        Examples
        --------
        >>> from scipy.sparse import csr_matrix
        >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
        >>> model = AlternatingLeastSquares(factors=2, random_state=0)
        >>> model.fit(likes)
        >>> model.partial_fit_users([4], likes[:1])
        >>> model.user_factors.shape
        (5, 2)
        """
        ids = id_array(userids, "userids")
        self._store("user_factors", ids, self.recalculate_user(ids, user_items))

    def partial_fit_items(self, itemids: Ids, item_users: Sparse) -> None:
        """Recalculate these items and keep the result. New ids add rows.

        Parameters
        ----------
        itemids : int or array of int
            One item or several, which may be new to the model.
        item_users : csr_matrix
            A row of users for each id.

        Examples
        --------
        >>> from scipy.sparse import csr_matrix
        >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
        >>> model = AlternatingLeastSquares(factors=2, random_state=0)
        >>> model.fit(likes)
        >>> model.partial_fit_items([3], likes.T.tocsr()[:1])
        >>> model.item_factors.shape
        (4, 2)
        """
        ids = id_array(itemids, "itemids")
        self._store("item_factors", ids, self.recalculate_item(ids, item_users))

    def explain(
        self,
        userid: int,
        user_items: Sparse,
        itemid: int,
        user_weights: Weights | None = None,
        N: int = 10,
    ) -> tuple[float, list[tuple[np.integer, np.floating]], Weights]:
        """Split an item's score for a recalculated user among the items that the user likes.

        Parameters
        ----------
        userid, itemid : int
            The user and the item.
        user_items : csr_matrix
            The whole matrix of users × items.
        user_weights : optional
            What an earlier call returned for this user, to save time.
        N : int
            The most parts to return.

        Returns
        -------
        score : float
        parts : list of (item, part)
            The largest first.
        user_weights
            For the next call for this user.

        Examples
        --------
        >>> from scipy.sparse import csr_matrix
        >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
        >>> model = AlternatingLeastSquares(factors=2, random_state=0)
        >>> model.fit(likes)
        >>> score, parts, _ = model.explain(2, likes, 1)
        >>> [int(item) for item, _ in parts]
        [0]
        """
        from scipy.linalg import cho_factor, cho_solve

        warn_unless_csr(user_items)
        n, fixed = whole_number(N, "N"), self._fixed_side("item_factors")
        (item,) = ids_within(itemid, "itemid", len(fixed.factors))
        row = _training.confidences(one_row(user_items, userid), self.alpha, np.float64, 1)
        row = fitted_to(row, 1, len(fixed.factors), "user_items")
        if user_weights is None:
            user_weights = cho_factor(fixed.system(row))
        liked = row.where(row.values > 0)
        weighted_item = cho_solve(user_weights, fixed.factors[item])
        parts = liked.values * (fixed.factors[liked.columns] @ weighted_item)
        top = np.argsort(-parts, kind="stable")[:n]
        return parts.sum(), list(zip(liked.columns[top], parts[top], strict=True)), user_weights

    @property
    def YtY(self) -> np.ndarray:
        """The Gram matrix of the items' factors."""
        return self._fixed_side("item_factors").gram.copy()

    @property
    def XtX(self) -> np.ndarray:
        """The Gram matrix of the users' factors."""
        return self._fixed_side("user_factors").gram.copy()

    @property
    def solver(self) -> Callable[..., None]:
        """The function `least_squares`."""
        return least_squares

    def _restore(self, fields: dict[str, Any]) -> None:
        super()._restore(fields)
        whole_number(self.cg_steps, "cg_steps")
        finite_number(self.alpha, "alpha")

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_fixed_sides": {}}

    def _fixed_side(self, name: str) -> FixedSide:
        held = self._items if name == "item_factors" else self._users
        stamp, factors = held.stamp, factor_array(held.array, name)
        factors = np.ascontiguousarray(factors, _training.precision(self.dtype))
        regularization = finite_number(self.regularization, "regularization", 0)
        side = self._fixed_sides.get(name)
        if side is None or not side.matches(factors, regularization, stamp):
            side = FixedSide(factors, regularization, threads_of(self.num_threads))
            self._fixed_sides[name] = side
        side.stamp = stamp
        return side

    def _recalculate(self, ids: Ids, matrix: Sparse, name: str, fixed_name: str) -> np.ndarray:
        fixed, threads = self._fixed_side(fixed_name), threads_of(self.num_threads)
        rows = _training.confidences(matrix, self.alpha, self.dtype, threads)
        if np.ndim(matrix) == 2:
            warn_unless_csr(matrix)
        solved = fixed.solve(fitted_to(rows, count_of(ids), len(fixed.factors), name), threads)
        return solved[0] if is_single(ids) else solved

    def _store(self, name: str, ids: np.ndarray, solved: np.ndarray) -> None:
        factors = getattr(self, name)
        factors = solved[:0] if factors is None else factor_array(factors, name)
        count = max(len(factors), int(ids.max(initial=-1)) + 1)
        if count > MAX_SIDE:
            raise IndexError(f"ids must be below {MAX_SIDE:,}, not {count - 1}")
        if count > len(factors) or not factors.flags.writeable:
            factors = np.pad(factors, ((0, count - len(factors)), (0, 0)))
            factors[ids] = solved  # before another thread can index them
            grown = Factors(factors, own=True)
            setattr(self, "_users" if name == "user_factors" else "_items", grown)
            return
        if not isinstance(getattr(self, name), np.ndarray):
            setattr(self, name, factors)
        factors[ids] = solved


def calculate_loss(
    Cui: Sparse, X: np.ndarray, Y: np.ndarray, regularization: float, num_threads: int = 0
) -> float:
    """The objective for confidences Cui, users X and items Y, over the sum of all confidences.

    Parameters
    ----------
    Cui : csr_matrix
        Users × items.
    X, Y : ndarray
        The users' and the items' factors.
    regularization, num_threads
        As for `AlternatingLeastSquares`.

    Returns
    -------
    float

    Examples
    --------
    >>> from scipy.sparse import identity
    >>> calculate_loss(identity(2, format="csr"), np.eye(2), np.eye(2), 0)
    0.0
    """
    users, items, threads = factor_array(X, "X"), factor_array(Y, "Y"), threads_of(num_threads)
    confidence = as_csr(Cui, threads, _training.precision(users.dtype))
    penalty = finite_number(regularization, "regularization")
    return _training.mean_loss(confidence, users, items, penalty, threads)


def least_squares(
    Cui: Sparse, X: np.ndarray, Y: np.ndarray, regularization: float, num_threads: int = 0
) -> None:
    """Overwrite X with the factors that best fit the confidences Cui, given Y.

    Parameters
    ----------
    Cui, X, Y, regularization, num_threads
        As for `calculate_loss`.

    Examples
    --------
    >>> from scipy.sparse import identity
    >>> X = np.zeros((2, 2))
    >>> least_squares(identity(2, format="csr"), X, np.eye(2), 1)
    >>> X.diagonal().round(2).tolist()
    [0.5, 0.5]
    """
    model = AlternatingLeastSquares(0, regularization, dtype=X.dtype, num_threads=num_threads)
    model.item_factors = Y
    X[:] = model.recalculate_user(range(len(X)), Cui)
