"""Not covered."""

from fastrec.implicit._uncovered import refusing_class

AnnoyAlternatingLeastSquares = refusing_class("AnnoyAlternatingLeastSquares")
FaissAlternatingLeastSquares = refusing_class("FaissAlternatingLeastSquares")
NMSLibAlternatingLeastSquares = refusing_class("NMSLibAlternatingLeastSquares")
