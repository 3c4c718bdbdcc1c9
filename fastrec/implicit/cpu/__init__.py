"""The factor models' classes."""

from fastrec.implicit.cpu import als, bpr, lmf, matrix_factorization_base

__all__ = ["als", "bpr", "lmf", "matrix_factorization_base"]
