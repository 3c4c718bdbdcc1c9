"""Signals of an item alone: how it sells, and to whom."""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import Csr, inverse_power, row_sums, transpose
from fastrec.engine.threads import cut, run
from fastrec.models.ranker.ages import basket_ages, decayed
from fastrec.models.visits import Visits

SHARE_OF_SALES = "share of sales"
SHARE_OF_BASKETS, TREND_OF_BASKETS = "share of baskets", "trend of baskets"
UNSOLD = "unsold"
_HALF_LIVES = (1.5, 6, 24)  # days
_GROUP_HALF_LIFE = 28
_BASKET_HALF_LIVES = (3, 14, 56)
_USUAL_BASKETS = 30
_SIZE_POWER = 0.75  # between counting baskets equally and counting their items equally

_SMOOTHING = 2.0  # baskets added to both sides of a ratio, so that a few sales prove little


def item_signals(visits: Visits, groupings: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Most are logs of ratios, which stay alike as the data grows. `groupings` has each item's
    group under some attributes."""
    threads, sizes, ages = visits.threads, visits.baskets.lengths, basket_ages(visits)
    by_item = transpose(visits.baskets, threads)
    lines, by_item = row_sums(by_item, threads), by_item.ones(threads)
    firsts = _first_purchases(by_item, visits)
    sold, buyers = by_item.lengths, row_sums(firsts, threads)

    def lift(purchases: Csr, usual: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Purchases weighted by basket, against what the item's usual share would give."""
        seen = row_sums(purchases, threads, weights)
        expected = usual * seen.sum() / max(usual.sum(), 1)
        return np.log((seen + _SMOOTHING) / (expected + _SMOOTHING))

    idle, on_sale = np.zeros((2, visits.n_items))
    starts = by_item.offsets[:-1][sold > 0]
    idle[sold > 0] = ages[by_item.columns[starts + sold[sold > 0] - 1]]
    on_sale[sold > 0] = ages[by_item.columns[starts]]
    known = visits.customers >= 0
    known_buyers = row_sums(firsts, threads, known)
    again = sold - buyers
    usual = (again.sum() + 1) / (known_buyers.sum() + 1)
    signals = {
        SHARE_OF_SALES: np.log(np.maximum(lines, 1) / lines.sum()),
        "share of buyers": np.log(np.maximum(buyers, 0.5) / buyers.sum()),
        "days idle": np.log1p(np.maximum(idle, 0)),
        "days on sale": np.log((np.maximum(on_sale, 0) + 1) / (ages.max() + 1)),
        "repurchase rate": np.log((again + 20 * usual) / (known_buyers + 20) / usual),
        "size of its baskets": lift(by_item, sold, np.minimum(4 / np.maximum(sizes, 1), 1)),
    }
    for days in _HALF_LIVES:
        weights = decayed(ages, days)
        signals[f"trend over {days:g} days"] = lift(by_item, sold, weights)
        signals[f"new buyers over {days:g} days"] = lift(firsts, buyers, weights)
    signals |= _selling_now(by_item, sizes, ages, threads)
    signals[UNSOLD] = sold == 0
    lately = row_sums(firsts, threads, decayed(ages, _GROUP_HALF_LIFE))
    for name, groups in groupings.items():
        signals[buyers_in_its(name)] = _group_lift(lately, sold > 0, groups)
    return {name: values.astype(np.float32) for name, values in signals.items()}


def buyers_in_its(attribute: str) -> str:
    return f"buyers in its {attribute}"


def _selling_now(
    by_item: Csr, sizes: np.ndarray, ages: np.ndarray, threads: int | None
) -> dict[str, np.ndarray]:
    """Two signals whose sum is the log of the item's recent share of the baskets, as a mean over a
    short, a middle and a long memory. A memory of few baskets leans on the share of all time."""
    weights = inverse_power(sizes, _SIZE_POWER)
    half_a_sale = weights.min(initial=1, where=sizes > 0) / 2
    usual = row_sums(by_item, threads, weights) + half_a_sale
    usual = usual / usual.sum()
    shares = []
    for days in _BASKET_HALF_LIVES:
        seen = row_sums(by_item, threads, weights * decayed(ages, days)) + _USUAL_BASKETS * usual
        shares.append(np.log(seen / seen.sum()))
    return {SHARE_OF_BASKETS: shares[-1], TREND_OF_BASKETS: np.mean(shares, axis=0) - shares[-1]}


def _group_lift(buyers: np.ndarray, counted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each item, how many buyers the other counted items of its group have, against all."""
    buyers = np.sqrt(buyers) * counted  # so that one best seller does not speak for its group
    usual = (buyers.sum() + 1) / (counted.sum() + 1)
    others, count = (np.bincount(groups, each)[groups] - each for each in (buyers, counted))
    return np.log((others / usual + _SMOOTHING) / (count + _SMOOTHING))


def _first_purchases(by_item: Csr, visits: Visits) -> Csr:
    """Items × baskets: 1 where a customer buys the item for the first time, and otherwise 0."""
    is_first, lists = np.empty_like(by_item.values), native.Lists(by_item)
    shoppers = visits.customers, visits.n_customers
    run(
        lambda start, stop: native.mark_first_purchases(lists, *shoppers, start, stop, is_first),
        # Each chunk starts by clearing a number for every customer.
        cut(by_item.offsets, row_ns=5, entry_ns=5, shortest_ns=2e5 + 20 * visits.n_customers),
        visits.threads,
    )
    return by_item.with_values(is_first)
