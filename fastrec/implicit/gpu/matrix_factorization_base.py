"""Not covered."""

from fastrec.implicit._uncovered import refusing_class

MatrixFactorizationBase = refusing_class("MatrixFactorizationBase", "the GPU")
