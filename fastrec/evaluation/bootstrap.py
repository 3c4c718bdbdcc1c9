"""How much a metric would vary with another sample of customers.

A customer's baskets are alike, so the customer is the unit, and a guest's basket is its own. Units
are dealt at random into at most `GROUPS` groups, which are as independent as the units are.
Resampling the groups estimates the same spread, at a cost that does not grow with the shop.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.engine.blas import serial_blas
from fastrec.evaluation.metrics import Ratio

GROUPS = 1024
RESAMPLES = 2000
SWAPS = 3999


def deal(test: Baskets, seed: int) -> np.ndarray:
    """Each basket's group."""
    guests = test.customer_codes < 0
    units = np.where(guests, test.n_customers - 1 + np.cumsum(guests), test.customer_codes)
    return (np.random.default_rng([seed, 1]).permutation(units.max() + 1) % GROUPS)[units]


def pooled(ratio: Ratio, groups: np.ndarray) -> Ratio:
    return Ratio(np.bincount(groups, ratio.numerator), np.bincount(groups, ratio.denominator))


def intervals(ratios: Sequence[Ratio], confidence: float, seed: int) -> np.ndarray:
    """A row of (low, high) in percent for each pooled ratio; NaN where under two groups count."""
    numerators, denominators = np.array(ratios).swapaxes(0, 1)
    weights = _resamples(numerators.shape[1], seed)
    usable = np.count_nonzero(denominators, axis=1) > 1
    bounds = np.full((len(numerators), 2), np.nan)
    if usable.any():
        with serial_blas(), np.errstate(invalid="ignore"):  # a resample may miss a small segment
            drawn = 100 * (numerators[usable] @ weights) / (denominators[usable] @ weights)
        tail = (1 - confidence) / 2
        bounds[usable] = np.nanquantile(drawn, [tail, 1 - tail], axis=1).T
    return bounds


@lru_cache(maxsize=1)
def _resamples(groups: int, seed: int) -> np.ndarray:
    """Groups × resamples: how often each was drawn."""
    drawn = np.random.default_rng([seed, 2]).integers(groups, size=(groups, RESAMPLES))
    cells = drawn * RESAMPLES + np.arange(RESAMPLES)
    return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape).astype(float)


def p_values(differences: Sequence[Ratio], seed: int) -> np.ndarray:
    """Two-sided, by swapping the two models within random groups; NaN where no basket counts.

    Unlike the bootstrap's tails, this keeps its level when only a few customers tell them apart.
    """
    gaps, denominators = np.array(differences).swapaxes(0, 1)
    signs = np.random.default_rng([seed, 3]).choice([-1.0, 1.0], (gaps.shape[1], SWAPS))
    seen = np.maximum(np.abs(gaps.sum(axis=1)) - 1e-9, 0)  # so that rounding breaks no tie
    with serial_blas():
        counted = (1 + (np.abs(gaps @ signs) >= seen[:, None]).sum(axis=1)) / (1 + SWAPS)
    # Hoeffding's bound on the same chance goes below 1 / SWAPS, as many comparisons need.
    bound = 2 * np.exp(-(seen**2) / np.maximum(2 * (gaps**2).sum(axis=1), 1e-30))
    return np.where(denominators.any(axis=1), np.minimum(counted, bound), np.nan)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's correction for making all these comparisons. A NaN is no comparison."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected
