"""Not covered."""

from fastrec.implicit._uncovered import not_covered

raise ImportError(not_covered("implicit.datasets"))
