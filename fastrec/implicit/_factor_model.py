"""The settings and the file that the built-in factor models share."""

from typing import Any, ClassVar, NoReturn

import numpy as np

from fastrec.implicit import _archive
from fastrec.implicit._arguments import finite_number, whole_number
from fastrec.implicit._types import File, Seed
from fastrec.implicit._uncovered import NotCoveredError, not_covered
from fastrec.implicit.cpu.matrix_factorization_base import MatrixFactorizationBase


class FactorModel(MatrixFactorizationBase):
    factors: int
    regularization: float
    iterations: int
    dtype: np.dtype
    random_state: Seed

    # The settings in a model's file, beside its factors and their dtype.
    _saved: ClassVar[tuple[str, ...]] = (
        "factors", "regularization", "iterations", "num_threads", "random_state",
    )  # fmt: skip

    def save(self, fileobj_or_path: File) -> None:
        factors = {"user_factors": self._users.array, "item_factors": self._items.array}
        settings = {name: getattr(self, name) for name in self._saved}
        _archive.write(fileobj_or_path, factors | settings | {"dtype": np.dtype(self.dtype).name})

    def to_gpu(self) -> NoReturn:
        """Refused: fastrec has no GPU code."""
        raise NotCoveredError(not_covered("the GPU"))

    def _restore(self, fields: dict[str, Any]) -> None:
        # The last of the settings is one that no other model has.
        if self._saved[-1] not in fields:
            name = type(self).__name__
            raise ValueError(f"the file holds no {name}: load it with the class that saved it")
        super()._restore(fields)
        self.dtype = np.dtype(self.dtype)
        if self.dtype.kind != "f":
            raise ValueError(f"dtype must be a kind of float, not {self.dtype}")
        for name in ("factors", "iterations", "num_threads"):
            whole_number(getattr(self, name), name)
        finite_number(self.regularization, "regularization", 0)
        if self.random_state is not None and not hasattr(self.random_state, "random"):
            np.random.SeedSequence(self.random_state)
