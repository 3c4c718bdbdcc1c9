"""The CPU interface of the `implicit` package on fastrec's engine."""

from fastrec.implicit import (
    als,
    ann,
    approximate_als,
    bpr,
    cpu,
    evaluation,
    gpu,
    lmf,
    nearest_neighbours,
    recommender_base,
    utils,
)

# Programs test this to choose between the interface's generations.
__version__ = "0.7.3"

__all__ = [
    "__version__",
    "als",
    "ann",
    "approximate_als",
    "bpr",
    "cpu",
    "evaluation",
    "gpu",
    "lmf",
    "nearest_neighbours",
    "recommender_base",
    "utils",
]
