"""The types of the arguments that `implicit`'s interface takes."""

import os
from collections.abc import Callable, Sequence, Set
from typing import IO, TypeAlias

import numpy as np
from scipy.sparse import sparray, spmatrix

Sparse: TypeAlias = spmatrix | sparray
# One id, or several.
Ids: TypeAlias = int | np.integer | Sequence[int] | np.ndarray
# Ids whose order does not matter.
IdSet: TypeAlias = Sequence[int] | Set[int] | np.ndarray
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
File: TypeAlias = str | os.PathLike[str] | IO[bytes]
# Called after each iteration, with arguments that depend on the model.
Callback: TypeAlias = Callable[..., object]
