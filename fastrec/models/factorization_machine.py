"""Rendle's (2010) factorization machine, as scikit-learn estimators on any matrix."""

from __future__ import annotations

from functools import partial
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from fastrec._kernels import native
from fastrec.engine import fm
from fastrec.engine.fm_batches import Examples, deal
from fastrec.engine.fm_scaling import Scaling
from fastrec.engine.progress import steps
from fastrec.engine.sparse import Csr, as_csr, column_counts
from fastrec.engine.threads import MAX_THREADS
from fastrec.options import check_number, check_whole

Rows: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix

_START_SCALE = 0.06


class _Estimator(BaseEstimator):
    """What the classifier and the regressor share."""

    # `parameters_` is for rows after this scaling, and for targets of mean 0 and variance 1.
    _scaling: Scaling | None = None
    _target_mean, _target_spread = 0.0, 1.0

    def __init__(
        self,
        factors: int = 8,
        epochs: int = 10,
        learning_rate: float = 0.1,
        regularization: float = 0.002,
        *,
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        self.factors, self.epochs = factors, epochs
        self.learning_rate, self.regularization = learning_rate, regularization
        self.threads, self.seed = threads, seed

    @property
    def intercept_(self) -> float:
        """The bias b.

        Examples
        --------
        >>> FactorizationMachine().fit([[1, 0], [0, 1], [1, 1]], [0, 1, 1]).intercept_ > 0
        True
        """
        return float(self._in_given_units()[-1, -1]) + self._target_mean

    @property
    def coef_(self) -> np.ndarray:
        """The linear weight w of each column.

        Examples
        --------
        >>> FactorizationMachine().fit([[1, 0], [0, 1], [1, 1]], [0, 1, 1]).coef_.shape
        (2,)
        """
        return self._in_given_units()[:-1, -1]

    @property
    def vectors_(self) -> np.ndarray:
        """The vector v of each column, as a row.

        Examples
        --------
        >>> FactorizationMachine().fit([[1, 0], [0, 1], [1, 1]], [0, 1, 1]).vectors_.shape
        (2, 8)
        """
        return self._in_given_units()[:-1, :-1]

    def _in_given_units(self) -> np.ndarray:
        check_is_fitted(self)
        rows = self._scaling.undo(self.parameters_) if self._scaling else self.parameters_
        spread = self._target_spread
        return np.column_stack([spread**0.5 * rows[:, :-1], spread * rows[:, -1]])

    def _examples(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None) -> Examples:
        """The checked arguments of `fit`."""
        check_whole("factors", self.factors, 1, fm.MAX_FACTORS)
        check_whole("epochs", self.epochs, 1, 100_000)
        check_number("learning_rate", self.learning_rate, 1e-9, 1e6)
        check_number("regularization", self.regularization, 0, 1e3)
        check_whole("seed", self.seed, 0, 2**63 - 1)
        if self.threads is not None:
            check_whole("threads", self.threads, 1, MAX_THREADS)
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        rows, labels = self._rows(X), column_or_1d(y, warn=True)
        if len(labels) != rows.height or not rows.height:
            raise ValueError(f"X has {rows.height} rows, and y has {len(labels)}")
        return Examples(rows, labels, _weights(sample_weight, rows.height))

    def _train(self, X: Rows, examples: Examples, squared: bool) -> None:
        rows, _, weights = examples
        counts = column_counts(rows, self.threads)
        if scaling := Scaling.of(rows, counts, weights, self.threads):
            examples = examples._replace(rows=scaling.apply(rows, self.threads))
        fields = fm.Fields([rows.width], [self.learning_rate], [self.regularization])
        new_shard = partial(native.PlainShard, squared=squared)
        machine = fm.Machine(fields, self.factors, self.threads, new_shard)
        machine.randomize(self.seed, _START_SCALE)
        # With many rows, vectors that start more slowly than the linear weights overfit far less.
        vector_sum = min(max(rows.height / 1e5, fm.INITIAL_SUM), 10)
        machine.start_sums(fm.INITIAL_SUM, vector_sum, 1 if weights is None else weights.max())
        # Rows are shuffled once and read in order after that; each epoch shuffles whole batches.
        batches = deal(examples, counts, self.seed, self.threads)
        generator = np.random.default_rng(self.seed)
        for _ in steps(range(self.epochs), "FM epochs"):
            generator.shuffle(batches)
            machine.epoch(len(batches), lambda index, _: batches[index], rows.height)
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.fromiter(X.columns, "O")
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.n_features_in_, self._scaling = rows.width, scaling
        self.parameters_: np.ndarray = machine.parameters

    def _scores(self, X: Rows) -> np.ndarray:
        check_is_fitted(self)
        rows = self._rows(X)
        if rows.width != self.n_features_in_:
            raise ValueError(
                f"X has {rows.width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            _check_names(list(X.columns), self.feature_names_in_.tolist())
        if self._scaling:
            rows = self._scaling.apply(rows, self.threads)
        scores = fm.score(self.parameters_, rows, self.threads)
        if not np.isfinite(scores).all():
            raise FloatingPointError("a score overflowed: the values are far beyond the fit's")
        return scores

    def _rows(self, X: Rows) -> Csr:
        if not sparse.issparse(X):
            X = check_array(X, "csr", dtype=np.float32, ensure_min_samples=0, estimator=self)
        rows = as_csr(X, self.threads)
        is_present = rows.values != 0  # a stored zero would count in the scaling and the penalty
        return rows if is_present.all() else rows.where(is_present, self.threads)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class FactorizationMachine(ClassifierMixin, _Estimator):
    """A classifier of two classes, which learns how every pair of columns interacts.

    The log odds of a row x are F(x) = b + Σ w_i x_i + Σ_{i<j} (v_i · v_j) x_i x_j. They are fitted
    to the logistic loss by Adagrad, with a step for each row and one step size for each vector.

    Columns need no scaling. One that most rows have, and that holds more than 0 and 1, is
    standardised inside the model. Any other is resized if it is very small or goes beyond ±1, and
    all are shrunk if rows have many entries. Values are read as float32, which keeps seven digits:
    subtract the start from timestamps that span less than a day.
    Keep a fitted model by pickling it.

    Parameters
    ----------
    factors : int
        The length of each column's vector, from 1 to 1,024.
    epochs : int
        How many times to pass over the rows.
    learning_rate : float
        Adagrad's rate.
    regularization : float
        The L2 penalty, which a column's parameters pay in each row that has the column.
    threads : int, optional
        How many threads to use; by default, one for each core. It does not change the model.
    seed : int
        Decides the starting vectors and the order of the rows.

    Attributes
    ----------
    classes_ : ndarray
        The two labels, in order.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray
        After a fit on a frame, its columns. Later frames must have the same, in the same order.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = FactorizationMachine().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        X : sparse matrix, array or frame
            A row for each example. Columns hold numbers or booleans.
        y : array
            A label for each row, of two kinds in all.
        sample_weight : array, optional
            How much each row counts. A weight of 2 counts as two such rows: exactly, if all
            weights are whole and add up to 65,536 or less, and otherwise by a larger step.

        Returns
        -------
        FactorizationMachine
            This model.

        Examples
        --------
        >>> FactorizationMachine().fit([[1, 0], [0, 1]], ["no", "yes"], [1, 3]).classes_.tolist()
        ['no', 'yes']
        """
        examples = self._examples(X, y, sample_weight)
        classes = _two_classes(examples.labels)
        signs = 2 * (examples.labels == classes[1]).astype(np.float32) - 1
        self._train(X, examples._replace(labels=signs).evened(), squared=False)
        self.classes_ = classes
        return self

    def decision_function(self, X: Rows) -> np.ndarray:
        """The log odds of `classes_[1]`.

        Parameters
        ----------
        X : sparse matrix, array or frame
            Rows with the columns of the fit.

        Returns
        -------
        ndarray
            F(x) for each row.

        Examples
        --------
        >>> model = FactorizationMachine().fit([[1, 0], [0, 1]], ["no", "yes"])
        >>> model.decision_function([[1, 0], [0, 1]]) > 0
        array([False,  True])
        """
        return self._scores(X)

    def predict_proba(self, X: Rows) -> np.ndarray:
        """The probability of each class.

        Parameters
        ----------
        X : sparse matrix, array or frame
            Rows with the columns of the fit.

        Returns
        -------
        ndarray
            A row for each row, and a column for each of `classes_`.

        Examples
        --------
        >>> FactorizationMachine().fit([[1, 0], [0, 1]], [0, 1]).predict_proba([[0, 1]]).shape
        (1, 2)
        """
        scores = self._scores(X).astype(np.float64)
        return np.exp(-np.logaddexp(0, np.column_stack([scores, -scores])))

    def predict(self, X: Rows) -> np.ndarray:
        """The likelier class.

        Parameters
        ----------
        X : sparse matrix, array or frame
            Rows with the columns of the fit.

        Returns
        -------
        ndarray
            One of `classes_` for each row.

        Examples
        --------
        >>> FactorizationMachine().fit([[1, 0], [0, 1]], [0, 1]).predict([[0, 1]])
        array([1])
        """
        is_second = self._scores(X) > 0
        return self.classes_[is_second.astype(np.intp)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class FactorizationMachineRegressor(RegressorMixin, _Estimator):
    """Predicts a number by the F(x) of `FactorizationMachine`, fitted to the squared error.

    Neither the columns nor the target need scaling.

    Parameters
    ----------
    factors, epochs, learning_rate, regularization, threads, seed
        As for `FactorizationMachine`. The rate and the penalty apply to the standardised target.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, scaled=False)
    >>> model = FactorizationMachineRegressor().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.35
    True
    """

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from rows and their targets.

        Parameters
        ----------
        X, sample_weight
            As for `FactorizationMachine.fit`.
        y : array
            A number for each row.

        Returns
        -------
        FactorizationMachineRegressor
            This model.

        Examples
        --------
        >>> FactorizationMachineRegressor().fit([[1, 0], [0, 1]], [10, 20]).n_features_in_
        2
        """
        examples = self._examples(X, y, sample_weight)
        targets = check_array(examples.labels, ensure_2d=False, dtype=np.float64, input_name="y")
        rows, targets, weights = examples._replace(labels=targets).evened()
        mean = float(np.average(targets, weights=weights))
        spread = float(np.average((targets - mean) ** 2, weights=weights)) ** 0.5
        standardised = ((targets - mean) / (spread or 1)).astype(np.float32)
        self._train(X, Examples(rows, standardised, weights), squared=True)
        self._target_mean, self._target_spread = mean, spread
        return self

    def predict(self, X: Rows) -> np.ndarray:
        """The predicted targets.

        Parameters
        ----------
        X : sparse matrix, array or frame
            Rows with the columns of the fit.

        Returns
        -------
        ndarray
            F(x) for each row.

        Examples
        --------
        >>> model = FactorizationMachineRegressor(epochs=100).fit([[1, 0], [0, 1]], [10, 20])
        >>> model.predict([[1, 0], [0, 1]]).round()
        array([10., 20.])
        """
        return self._target_mean + self._target_spread * self._scores(X).astype(np.float64)


def _two_classes(labels: np.ndarray) -> np.ndarray:
    """The labels' two values, in order. Any others are only sorted to word the refusal."""
    assert_all_finite(labels, input_name="y")
    is_other = labels != labels[0]
    classes = np.unique(labels[[0, is_other.argmax()]])
    if len(classes) == 2 and np.array_equal(is_other, labels == labels[is_other.argmax()]):
        return classes
    check_classification_targets(labels)
    count = len(np.unique(labels))
    raise ValueError(
        f"Only binary classification is supported. y must hold two classes, not {count} "
        f"class{'es' * (count > 1)}"
    )


def _weights(sample_weight: ArrayLike | None, rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"X has {rows} rows, but sample_weight has the shape {weights.shape}")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must hold no negative weight, and not be all zero")
    return weights


def _check_names(given: list[object], fitted: list[object]) -> None:
    """A frame made from an array has only numbers for names, which say nothing against others."""
    numbers = list(range(len(given)))
    if given != fitted and (set(given) == set(fitted) or numbers not in (given, fitted)):
        ours, theirs = next(pair for pair in zip(given, fitted, strict=True) if pair[0] != pair[1])
        raise ValueError(
            f"X has the column {ours!r:.60} where fit saw {theirs!r:.60}: "
            "pass X[model.feature_names_in_], which has the same columns in the same order"
        )
