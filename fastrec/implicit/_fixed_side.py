"""What recalculating rows needs of the other side's factors."""

from functools import cached_property

import numpy as np

from fastrec.engine import als
from fastrec.engine.blas import serial_blas
from fastrec.engine.dense import matmul
from fastrec.engine.sparse import Csr


class FixedSide:
    """A snapshot of factors, and what is derived from it.

    Deriving costs rows × k² and comparing with the live array rows × k, so a model keeps one of
    these for as long as it `matches`. The comparison is spared while the array keeps its `stamp`.
    """

    def __init__(self, factors: np.ndarray, regularization: float, threads: int | None) -> None:
        self.regularization, self.threads = regularization, threads
        self.stamp: object | None = None
        self._bytes = bytearray(factors.data)
        self.factors = np.frombuffer(self._bytes, factors.dtype).reshape(factors.shape)

    def matches(self, factors: np.ndarray, regularization: float, stamp: object | None) -> bool:
        """`factors` must be contiguous."""
        own = self.factors.shape, self.factors.dtype, self.regularization
        if own != (factors.shape, factors.dtype, regularization):
            return False
        return (stamp is not None and stamp is self.stamp) or self._bytes == factors.data

    @cached_property
    def gram(self) -> np.ndarray:
        with serial_blas():
            return self.factors.T @ self.factors

    @cached_property
    def _fold_in(self) -> als.FoldIn:
        return als.FoldIn.of(self.factors, self.regularization, self.threads)

    def solve(self, confidence: Csr, threads: int | None) -> np.ndarray:
        """The exact factors of new rows."""
        solved = self._fold_in.solve(confidence, threads)
        if len(solved) == 1:
            return solved @ self._fold_in.basis
        return matmul(solved, self._fold_in.basis, threads)

    def system(self, row: Csr) -> np.ndarray:
        """YᵀY + λI + Σ (|c| − 1) y yᵀ over one row's entries."""
        k, liked = len(self.gram), self.factors[row.columns].astype(np.float64)
        # λ never falls below the Gram matrix's rounding, or λ = 0 could be singular.
        floor = np.finfo(self.gram.dtype).eps * self.gram.trace() or 1.0
        extra = (liked.T * (np.abs(row.values) - 1)) @ liked
        return self.gram + max(self.regularization, floor) * np.eye(k) + extra
