"""Not covered."""

from fastrec.implicit._uncovered import refusing_class

BayesianPersonalizedRanking = refusing_class("BayesianPersonalizedRanking", "the GPU")
