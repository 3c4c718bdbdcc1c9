"""Not covered."""

from fastrec.implicit.lmf import LogisticMatrixFactorization

__all__ = ["LogisticMatrixFactorization"]
