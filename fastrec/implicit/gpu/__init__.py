"""There is no GPU support: programs that ask take their CPU branch."""

from fastrec.implicit.gpu import als, bpr, matrix_factorization_base

HAS_CUDA = False
HAS_RMM = False

__all__ = ["HAS_CUDA", "HAS_RMM", "als", "bpr", "matrix_factorization_base"]
