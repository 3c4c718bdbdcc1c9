"""Signals of an item alone: how it sells, and to whom."""

import numpy as np

from fastrec.engine.sparse import column_counts, row_sums, transpose
from fastrec.models.visits import Visits

HALF_LIVES = (1.5, 6, 24)  # days
TREND_SIGNALS = (*(f"trend over {days:g} days" for days in HALF_LIVES), "days idle", "days on sale")
ITEM_SIGNALS = (
    "share of sales",  # the kernel takes this one to be first
    *TREND_SIGNALS,
    "repurchase rate",
    "size of its baskets",
    "share among guests",
    "lines a basket",
)

_UNTIMED_DAYS = 100
_DOUBT = 2.0  # baskets added to both sides of a ratio, so that a few sales prove little


def basket_ages(visits: Visits) -> np.ndarray:
    """Days before the last basket. Without times, the baskets' order stands in for them."""
    if visits.days is None:
        return np.linspace(_UNTIMED_DAYS, 0, visits.baskets.height)
    return visits.days.max() - visits.days


def decayed(ages: np.ndarray, half_life: float) -> np.ndarray:
    return np.exp2(-np.minimum(ages / half_life, 40))


def item_signals(visits: Visits) -> np.ndarray:
    """ITEM_SIGNALS × items. Most are logs of ratios, which stay alike as the data grows."""
    threads, sizes, ages = visits.threads, visits.baskets.lengths, basket_ages(visits)
    by_item = transpose(visits.baskets, threads)
    lines, by_item = row_sums(by_item, threads), by_item.ones(threads)
    sold = by_item.lengths

    def lift(weights: np.ndarray) -> np.ndarray:
        """Weighted sales against what the item's overall share would give."""
        seen = row_sums(by_item, threads, weights)
        return np.log((seen + _DOUBT) / (sold * seen.sum() / sold.sum() + _DOUBT))

    idle, on_sale = np.zeros((2, visits.n_items))
    starts = by_item.offsets[:-1][sold > 0]
    idle[sold > 0] = ages[by_item.columns[starts + sold[sold > 0] - 1]]
    on_sale[sold > 0] = ages[by_item.columns[starts]]
    known = visits.customers >= 0
    buyers = column_counts(visits.history, threads)
    again = row_sums(by_item, threads, known) - buyers
    usual = (again.sum() + 1) / (buyers.sum() + 1)
    signals = [
        np.log(np.maximum(lines, 1) / lines.sum()),
        *(lift(decayed(ages, days)) for days in HALF_LIVES),
        np.log1p(np.maximum(idle, 0)),
        np.log((np.maximum(on_sale, 0) + 1) / (ages.max() + 1)),
        np.log((again + 20 * usual) / (buyers + 20) / usual),
        lift(np.minimum(4 / np.maximum(sizes, 1), 1)),
        lift(~known),
        np.log((lines + 5) / (sold + 5)),
    ]
    return np.array(signals, np.float32)
