"""What BPR and LMF share: a fit by epochs of gradient steps."""

from __future__ import annotations

import time
from abc import abstractmethod
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from fastrec.engine import bpr, lmf
from fastrec.engine.als import MAX_FACTORS
from fastrec.engine.progress import steps
from fastrec.engine.sparse import as_csr, column_counts
from fastrec.implicit import _training
from fastrec.implicit._arguments import finite_number, threads_of, whole_number
from fastrec.implicit._factor_model import FactorModel
from fastrec.implicit._progress import progress_bar
from fastrec.implicit._types import Callback, Sparse
from fastrec.implicit.recommender_base import ModelFitError
from fastrec.implicit.utils import check_random_state, warn_unless_csr

Trainer = TypeVar("Trainer", bpr.Trainer, lmf.Trainer)


class GradientModel(FactorModel, Generic[Trainer]):
    learning_rate: float
    _trainer: type[Trainer]
    # The last columns of the factors make biases. This one of a user's is always 1.
    _bias_columns: ClassVar[int]
    _constant_user_column: ClassVar[int]

    @abstractmethod
    def _randomize(self, factors: np.ndarray, of_users: bool, seed: int) -> None:
        """Fill in the starting factors of one side."""

    @abstractmethod
    def _epoch(self, trainer: Trainer, rate: float, penalty: float) -> tuple[int, ...]:
        """Train once over the matrix. Returns the callback's further arguments."""

    def _descend(self, user_items: Sparse, show_progress: bool, callback: Callback | None) -> None:
        warn_unless_csr(user_items)
        iterations, trainer = whole_number(self.iterations, "iterations"), self._start(user_items)
        with progress_bar(_training.LABEL, show_progress):
            for epoch in steps(range(iterations), _training.LABEL):
                started = time.perf_counter()
                rate = finite_number(self.learning_rate, "learning_rate")
                penalty = finite_number(self.regularization, "regularization", 0)
                counts = self._epoch(trainer, rate, penalty)
                if callback:
                    self._publish(trainer)
                    callback(epoch, time.perf_counter() - started, *counts)
                    self._take_up_factors(trainer)  # go on from the callback's changes
        self._publish(trainer)

    def _start(self, user_items: Sparse) -> Trainer:
        threads = threads_of(self.num_threads)
        _training.precision(self.dtype)
        try:
            liked = as_csr(user_items, threads)
        except ValueError as error:
            raise ModelFitError(str(error)) from None
        given = [each.array for each in (self._users, self._items) if each.array is not None]
        factors = whole_number(self.factors, "factors", 1)
        columns = np.shape(given[0])[-1] if given else factors + self._bias_columns
        if not self._bias_columns < columns <= MAX_FACTORS + self._bias_columns:
            raise ValueError(f"factors must be from 1 to {MAX_FACTORS}")
        seeds = check_random_state(self.random_state).integers(2**63, size=3).tolist()
        trainer = self._trainer(liked, columns, seeds[0], threads)
        self._randomize(trainer.customers, True, seeds[1])
        self._randomize(trainer.items, False, seeds[2])
        trainer.customers[liked.lengths == 0] = 0
        trainer.items[column_counts(liked, threads) == 0] = 0
        trainer.customers[:, self._constant_user_column] = 1
        self._take_up_factors(trainer)
        return trainer

    def _take_up_factors(self, trainer: Trainer) -> None:
        for name, held, out in (
            ("user_factors", self._users, trainer.customers),
            ("item_factors", self._items, trainer.items),
        ):
            if (start := _training.warm_start(held.array, name, len(out))) is not None:
                if start.shape != out.shape:
                    raise ValueError(f"{name} has {start.shape[1]} columns, not {out.shape[1]}")
                out[:] = start

    def _publish(self, trainer: Trainer) -> None:
        users, items = (np.array(each, self.dtype) for each in (trainer.customers, trainer.items))
        if not (np.isfinite(users).all() and np.isfinite(items).all()):
            raise ModelFitError("the factors overflowed: lower learning_rate")
        self._own_factors(users, items)

    def _restore(self, fields: dict[str, Any]) -> None:
        super()._restore(fields)
        finite_number(self.learning_rate, "learning_rate")
