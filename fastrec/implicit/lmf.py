"""Not covered."""

from fastrec.implicit._uncovered import refusing_class

LogisticMatrixFactorization = refusing_class("LogisticMatrixFactorization", "LMF")
