"""Logistic matrix factorization (Johnson 2014) by alternating steps of Adagrad.

Each row's gradient is Σ c (1 − σ(x·y)) y over its entries c, less Σ σ(x·y) y over a sample of
negatives, less λx. Rows have their own random numbers, so threads do not change the model.
"""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.dense import aligned_zeros, padded
from fastrec.engine.sparse import Csr, transpose
from fastrec.engine.threads import cut, run

_INITIAL_SUM = 1e-6


class _Side:
    def __init__(self, liked: Csr, columns: int, constant: int) -> None:
        self.liked, self.constant = liked, constant
        self.factors = aligned_zeros(liked.height, padded(columns))
        self.sums = np.full_like(self.factors, _INITIAL_SUM)


class Trainer:
    """Holds `customers` and `items`, the factors, which start as zeros and may be written to.

    The last two columns make the biases: an item's last factor and a customer's last but one are 1.
    """

    def __init__(self, liked: Csr, columns: int, seed: int, threads: int | None) -> None:
        self._columns, self._threads = columns, threads
        self._generator = np.random.default_rng(seed)
        self._sides = (
            _Side(liked, columns, columns - 2),
            _Side(transpose(liked, threads), columns, columns - 1),
        )
        self.customers, self.items = (side.factors[:, :columns] for side in self._sides)

    def epoch(self, rate: float, penalty: float, negatives: int) -> None:
        """A row draws `negatives` for each entry, by popularity, up to its number of columns."""
        for side, fixed in (self._sides, self._sides[::-1]):
            self._step(side, fixed, rate, penalty, min(negatives, self._columns))

    def _step(self, side: _Side, fixed: _Side, rate: float, penalty: float, negatives: int) -> None:
        lists = native.Lists(side.liked)
        settings = rate, penalty, negatives, self._columns, int(self._generator.integers(2**63))

        def step(start: int, stop: int) -> None:
            native.lmf_step(lists, fixed.factors, side.factors, side.sums, *settings, start, stop)
            side.factors[start:stop, side.constant] = 1

        entry_ns = 2 + self._columns / 10
        bounds = cut(side.liked.offsets, row_ns=entry_ns * self._columns, entry_ns=entry_ns)
        run(step, bounds, self._threads)
