"""Not covered."""

from fastrec.implicit.bpr import BayesianPersonalizedRanking

__all__ = ["BayesianPersonalizedRanking"]
