"""What a person wants to see of a model's lists, besides their metrics."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.data.ids import StoredId
from fastrec.data.items import TextAttribute
from fastrec.evaluation.metrics import Ranked
from fastrec.evaluation.protocols import Hidden, TestSet

_SAMPLES = 2


class Sample(NamedTuple):
    """One test basket: the items that were shown, those then offered, and those hidden."""

    cart: list[StoredId]
    offered: list[StoredId]
    hidden: list[StoredId]


class Showcase(NamedTuple):
    """One model at one task. Revenue is 0 without prices."""

    offered: Counter[StoredId]  # the number of lists that held each item
    samples: list[Sample]
    revenue_found: float
    revenue_hidden: float


def showcase_of(
    test: TestSet, ranked: Ranked, hidden: Hidden, lists: np.ndarray, items: np.ndarray
) -> Showcase:
    """`lists` has each basket's offers under `hidden`, as places in `items` padded with −1."""
    baskets, counted = test.baskets, np.flatnonzero(ranked.targets)
    times = np.bincount(lists[counted].ravel() + 1, minlength=len(items) + 1)[1:]
    offered = Counter(dict(zip(items[times > 0].tolist(), times[times > 0].tolist(), strict=True)))
    samples = []
    for basket in np.random.default_rng(test.seed).permutation(counted)[:_SAMPLES]:
        entries, codes = slice(*baskets.offsets[basket : basket + 2]), lists[basket]
        bought, is_hidden = (
            baskets.items[baskets.item_codes[entries]],
            hidden.targets[entries],
        )
        parts = bought[~is_hidden], items[codes[codes >= 0]], bought[is_hidden]
        samples.append(Sample(*(part.tolist() for part in parts)))
    revenue = ranked.value_found(
        _prices(baskets)[baskets.item_codes] * baskets.counts, lists.shape[1]
    )
    return Showcase(offered, samples, revenue.numerator.sum(), revenue.denominator.sum())


def _prices(baskets: Baskets) -> np.ndarray:
    """Each item's price, or 0 where it has none."""
    table = baskets.item_table
    if table is None or isinstance(prices := table.attributes.get("price"), TextAttribute | None):
        return np.zeros(baskets.n_items)
    prices = np.where(np.isfinite(prices) & (prices > 0), prices, 0)
    return np.append(prices, 0)[table.ids.codes(baskets.item_ids)]


def combined(periods: Sequence[Showcase]) -> Showcase:
    """Several periods as one, with the latest samples."""
    return Showcase(
        sum((each.offered for each in periods), Counter()),
        [sample for each in periods for sample in each.samples][-_SAMPLES:],
        sum(each.revenue_found for each in periods),
        sum(each.revenue_hidden for each in periods),
    )
