"""Not covered."""

from fastrec.implicit._uncovered import refusing_class

AlternatingLeastSquares = refusing_class("AlternatingLeastSquares", "the GPU")
