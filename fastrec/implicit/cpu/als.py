"""Implicit ALS (Hu, Koren and Volinsky 2008)."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from fastrec.engine.sparse import MAX_SIDE, as_csr
from fastrec.implicit import _archive, _training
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
from fastrec.implicit._fixed_side import FixedSide
from fastrec.implicit._progress import progress_bar
from fastrec.implicit._uncovered import NotCoveredError, not_covered
from fastrec.implicit.cpu.matrix_factorization_base import MatrixFactorizationBase
from fastrec.implicit.recommender_base import ModelFitError
from fastrec.implicit.utils import warn_unless_csr

_SAVED = (
    "user_factors", "item_factors", "factors", "regularization", "alpha", "use_native", "use_cg",
    "cg_steps", "iterations", "calculate_training_loss", "num_threads", "random_state",
)  # fmt: skip


class AlternatingLeastSquares(MatrixFactorizationBase):
    """Minimises Σ |c| (p − x·y)² + regularization × (‖X‖² + ‖Y‖²) over all users and items.

    A stored value v has the confidence c = alpha × v, with p = 1 if that is positive and p = 0 if
    not. Every other cell has c = 1 and p = 0.

    `dtype` is float32 or float64. With `use_cg` each row takes `cg_steps` steps of conjugate
    gradients in an iteration; without, it is solved to convergence. `use_native` has no effect.
    `random_state` is None, an int, a `RandomState` or a `Generator`.
    """

    def __init__(
        self,
        factors: int = 100,
        regularization: float = 0.01,
        alpha: float = 1.0,
        dtype: Any = np.float32,
        use_native: bool = True,
        use_cg: bool = True,
        iterations: int = 15,
        calculate_training_loss: bool = False,
        num_threads: int = 0,
        random_state: Any = None,
    ) -> None:
        super().__init__(num_threads)
        self.factors, self.regularization, self.alpha = factors, regularization, alpha
        self.dtype, self.use_native, self.use_cg = np.dtype(dtype), use_native, use_cg
        self.iterations, self.calculate_training_loss = iterations, calculate_training_loss
        self.random_state, self.cg_steps = random_state, 3
        self.fit_callback: Any = None
        self._fixed_sides: dict[str, FixedSide] = {}

    def fit(self, user_items: Any, show_progress: bool = True, callback: Any = None) -> None:
        """Set `user_factors` and `item_factors`, starting from them if they are set already.

        `callback(iteration, seconds, loss)` follows each iteration. The loss is None without
        `calculate_training_loss`.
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

    def recalculate_user(self, userid: Any, user_items: Any) -> np.ndarray:
        """The factors that fit these rows, one for each id. The model is not changed."""
        return self._recalculate(userid, user_items, "user_items", "item_factors")

    def recalculate_item(self, itemid: Any, item_users: Any) -> np.ndarray:
        """The factors that fit these rows, one for each id. The model is not changed."""
        return self._recalculate(itemid, item_users, "item_users", "user_factors")

    def partial_fit_users(self, userids: Any, user_items: Any) -> None:
        """Recalculate these users and keep the result. New ids add rows."""
        ids = id_array(userids, "userids")
        self._store("user_factors", ids, self.recalculate_user(ids, user_items))

    def partial_fit_items(self, itemids: Any, item_users: Any) -> None:
        """Recalculate these items and keep the result. New ids add rows."""
        ids = id_array(itemids, "itemids")
        self._store("item_factors", ids, self.recalculate_item(ids, item_users))

    def explain(
        self, userid: int, user_items: Any, itemid: int, user_weights: Any = None, N: int = 10
    ) -> tuple[float, list[tuple[Any, Any]], Any]:
        """Split an item's score for a recalculated user among the items that the user likes.

        Here `user_items` is the whole matrix. Returns the score, its N largest parts as
        (item, part), and weights that speed up the next call for this user as `user_weights`.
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
        return self._fixed_side("item_factors").gram.copy()

    @property
    def XtX(self) -> np.ndarray:
        return self._fixed_side("user_factors").gram.copy()

    @property
    def solver(self) -> Callable[..., None]:
        return least_squares

    def to_gpu(self) -> NoReturn:
        raise NotCoveredError(not_covered("the GPU"))

    def save(self, fileobj_or_path: Any) -> None:
        fields = {name: getattr(self, name) for name in _SAVED}
        _archive.write(fileobj_or_path, fields | {"dtype": np.dtype(self.dtype).name})

    def _restore(self, fields: dict[str, Any]) -> None:
        if "factors" not in fields:
            raise ValueError("the file holds no ALS model: load it with the class that saved it")
        super()._restore(fields)
        self.dtype = np.dtype(self.dtype)
        if self.dtype.kind != "f":
            raise ValueError(f"dtype must be a kind of float, not {self.dtype}")
        for name in ("factors", "iterations", "cg_steps", "num_threads"):
            whole_number(getattr(self, name), name)
        finite_number(self.regularization, "regularization", 0)
        finite_number(self.alpha, "alpha")
        if self.random_state is not None and not hasattr(self.random_state, "random"):
            np.random.SeedSequence(self.random_state)
        sides = [name for name in ("user_factors", "item_factors") if name in fields]
        for name in sides:
            if not np.isfinite(factor_array(fields[name], name)).all():
                raise ValueError(f"the file's {name} hold NaN or infinity: fit the model again")
        if len({fields[name].shape[1] for name in sides}) > 1:
            raise ValueError("users and items differ in their number of factors")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fixed_sides": {}}

    def _fixed_side(self, name: str) -> FixedSide:
        factors = factor_array(getattr(self, name), name)
        factors = np.ascontiguousarray(factors, _training.precision(self.dtype))
        regularization = finite_number(self.regularization, "regularization", 0)
        side = self._fixed_sides.get(name)
        if side is None or not side.matches(factors, regularization):
            side = FixedSide(factors, regularization, threads_of(self.num_threads))
            self._fixed_sides[name] = side
        return side

    def _recalculate(self, ids: Any, matrix: Any, name: str, fixed_name: str) -> np.ndarray:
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
        factors[ids] = solved
        setattr(self, name, factors)


def calculate_loss(Cui: Any, X: Any, Y: Any, regularization: float, num_threads: int = 0) -> float:
    """The objective for confidences Cui, users X and items Y, over the sum of all confidences."""
    users, items, threads = factor_array(X, "X"), factor_array(Y, "Y"), threads_of(num_threads)
    confidence = as_csr(Cui, threads, _training.precision(users.dtype))
    penalty = finite_number(regularization, "regularization")
    return _training.mean_loss(confidence, users, items, penalty, threads)


def least_squares(Cui: Any, X: Any, Y: Any, regularization: float, num_threads: int = 0) -> None:
    """Overwrite X with the factors that best fit the confidences Cui, given Y."""
    model = AlternatingLeastSquares(0, regularization, dtype=X.dtype, num_threads=num_threads)
    model.item_factors = Y
    X[:] = model.recalculate_user(range(len(X)), Cui)
