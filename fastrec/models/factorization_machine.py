"""Rendle's (2010) factorization machine, as a binary classifier on any sparse matrix."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastrec.engine import fm
from fastrec.engine.fm_batches import deal
from fastrec.engine.progress import steps
from fastrec.engine.sparse import Csr, as_csr
from fastrec.models.settings import Configurable
from fastrec.options import check_number, check_whole


@dataclass(eq=False, repr=False)
class FactorizationMachine(Configurable):
    """F(x) = b + Σ w_i x_i + Σ_{i<j} (v_i · v_j) x_i x_j, fitted to the logistic loss by Adagrad.

    It has scikit-learn's classifier methods. After `fit`, `intercept_`, `coef_` and `vectors_`
    hold b, w and v, and `classes_` the two labels. After a fit on a frame, `feature_names_in_`
    has its columns, and later frames must have the same ones in the same order.
    """

    factors: int = 8
    epochs: int = 10
    learning_rate: float = 0.1
    regularization: float = 0.002

    def _check_settings(self) -> None:
        super()._check_settings()
        check_whole("factors", self.factors, 1, fm.MAX_FACTORS)
        check_whole("epochs", self.epochs, 1, 100_000)
        check_number("learning_rate", self.learning_rate, 1e-9, 1e6)
        check_number("regularization", self.regularization, 0, 1e3)

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows of a sparse matrix or an array, and labels of two kinds."""
        self._check_settings()
        tuples, names = self._rows_and_names(X)
        y = _labels(y, tuples.height)
        classes = np.unique(y)
        if len(classes) != 2 or (classes != classes).any():
            raise ValueError(f"y must hold two classes, not {classes.tolist()!r:.80}")
        # Rows are shuffled once and read in order after that; each epoch shuffles whole batches.
        labels = np.where(y == classes[1], np.float32(1), np.float32(-1))
        batches = deal(tuples, labels, self.seed, self.threads)
        generator = np.random.default_rng(self.seed)
        fields = fm.Fields([tuples.width], [[1]], [self.learning_rate], [self.regularization])
        machine = fm.Machine(fields, self.factors, self.threads)
        # With many rows, vectors that start more slowly than the linear weights overfit far less.
        machine.randomize(self.seed, 0.06, min(max(tuples.height / 1e5, fm.INITIAL_SUM), 10))
        for _ in steps(range(self.epochs), "FM epochs"):
            generator.shuffle(batches)
            machine.epoch(len(batches), lambda index, _: batches[index])
        self._forget()
        if names is not None:
            self.feature_names_in_ = names
        self.classes_, self.n_features_in_ = classes, tuples.width
        self.parameters_ = machine.parameters.copy()
        return self

    @property
    def intercept_(self) -> float:
        return float(self.parameters_[-1, -1])

    @property
    def coef_(self) -> np.ndarray:
        return self.parameters_[:-1, -1]

    @property
    def vectors_(self) -> np.ndarray:
        return self.parameters_[:-1, :-1]

    def decision_function(self, X: Any) -> np.ndarray:
        """F for each row: the log odds of `classes_[1]`."""
        if "parameters_" not in vars(self):
            raise ValueError("this FactorizationMachine is not fitted: call fit(X, y) first")
        tuples, names = self._rows_and_names(X)
        if tuples.width != self.n_features_in_:
            raise ValueError(f"X has {tuples.width} columns, but fit saw {self.n_features_in_}")
        if names is not None and "feature_names_in_" in vars(self):
            _check_names(names.tolist(), self.feature_names_in_.tolist())
        scores = fm.score(self.parameters_, tuples, self.threads)
        if not np.isfinite(scores).all():
            raise FloatingPointError("a score overflowed: scale the features down")
        return scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column of probabilities for each of `classes_`."""
        scores = self.decision_function(X).astype(np.float64)
        return np.exp(-np.logaddexp(0, np.column_stack([scores, -scores])))

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def score(self, X: Any, y: Any) -> float:
        """The share of rows predicted right."""
        predicted = self.predict(X)
        y = _labels(y, len(predicted))
        if len(y) and not any((y == each).any() for each in self.classes_):
            raise ValueError(f"y holds neither of the classes {self.classes_.tolist()!r:.80}")
        return float(np.mean(predicted == y))

    def _rows_and_names(self, X: Any) -> tuple[Csr, np.ndarray | None]:
        if not hasattr(X, "columns"):
            return as_csr(X, self.threads), None
        names = np.fromiter(X.columns, object)
        return as_csr(np.asarray(X, np.float32), self.threads), names

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False),
            input_tags=InputTags(sparse=True),
        )


def _labels(y: Any, rows: int) -> np.ndarray:
    """One label for each row, which may come as a column."""
    labels = np.asarray(y)
    if labels.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"X has {rows} rows, but y has the shape {labels.shape}")
    return labels.reshape(rows)


def _check_names(given: list[object], fitted: list[object]) -> None:
    """A frame made from an array has only numbers for names, which say nothing against others."""
    numbers = list(range(len(given)))
    if given != fitted and (set(given) == set(fitted) or numbers not in (given, fitted)):
        ours, theirs = next(pair for pair in zip(given, fitted, strict=True) if pair[0] != pair[1])
        raise ValueError(
            f"X has the column {ours!r:.60} where fit saw {theirs!r:.60}: "
            "pass X[model.feature_names_in_], which has the same columns in the same order"
        )
