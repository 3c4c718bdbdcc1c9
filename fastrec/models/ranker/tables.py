"""Tables that link items, or groups of items. A signal sums their rows over a cart or a history.

Entries are on a scale where 1 is a clear link. No item is linked to itself.
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from fastrec.data.shapes import Shape
from fastrec.engine.dense import empty_square
from fastrec.engine.inverse import invert
from fastrec.engine.products import Matrix, dense_product, top_product
from fastrec.engine.sparse import (
    Csr,
    column_counts,
    diagonal,
    inverse_power,
    row_sums,
    scaled,
    take_rows,
    transpose,
)
from fastrec.models.ranker.ages import later_visits
from fastrec.models.ranker.vectors import nearest_others
from fastrec.models.visits import Visits

TOGETHER, COMPLETES, SAME_CUSTOMERS = "together", "completes", "same customers"
FOLLOWS = "follows"
_NEIGHBOURS = 50
REGRESSED_ITEMS = 2048  # the best sellers; an inverse costs the cube of their number
_GAIN, _GROUP_GAIN = 30, 4
_SMOOTHING = 3  # baskets added to an item's own, so that a rare pair proves little
_RIDGE, _RIDGE_SHARE = 3, 0.5  # for every item, and as a share of its own baskets


@dataclass(frozen=True, eq=False)
class LinkTable:
    """Items × items, or with each item's `groups`, groups × groups."""

    matrix: np.ndarray | Csr
    groups: Annotated[np.ndarray, Shape("items", dtype=np.int32, low=0)] | None = None


def sales_tables(visits: Visits, seed: int) -> dict[str, LinkTable]:
    """What is bought together. A large basket or history counts for less in each of its pairs."""
    threads, baskets = visits.threads, visits.sampled(seed).baskets.ones(visits.threads)
    histories = replace(visits, baskets=visits.history).sampled(seed).baskets.ones(threads)
    by_basket = inverse_power(baskets.lengths - 1.0, 0.5)
    return {
        TOGETHER: LinkTable(cosine(baskets, by_basket, threads)),
        COMPLETES: _among_best_sellers(baskets, by_basket, threads),
        SAME_CUSTOMERS: LinkTable(cosine(histories, inverse_power(histories.lengths), threads)),
        FOLLOWS: LinkTable(_follows(baskets, visits.by_customer, threads)),
    }


def within_groups(groups: np.ndarray) -> LinkTable:
    """Links each group of an attribute to itself. Group 0 is for the items that are in none."""
    return LinkTable(diagonal(_GROUP_GAIN * (np.arange(groups.max() + 1) > 0)), groups)


def between_groups(visits: Visits, seed: int, groups: np.ndarray) -> LinkTable:
    """Links the groups that are bought together."""
    count, threads = int(groups.max()) + 1, visits.threads
    members = Csr(np.arange(len(groups) + 1), groups, (groups > 0).astype(np.float32), count)
    baskets = top_product(visits.sampled(seed).baskets, members, count, threads).ones(threads)
    return LinkTable(cosine(baskets, inverse_power(baskets.lengths - 1.0, 0.5), threads), groups)


def _among_best_sellers(baskets: Csr, weights: np.ndarray, threads: int | None) -> LinkTable:
    """EASE. Each best seller is a group of its own, and all other items are one without links."""
    if baskets.width <= REGRESSED_ITEMS:
        return LinkTable(ease(baskets, weights, threads))
    # Items are numbered by all their sales, of which a cut of the training data must not know.
    by_sales = np.argsort(-column_counts(baskets, threads), kind="stable")
    last = REGRESSED_ITEMS - 1
    groups = np.full(baskets.width, last, np.int32)
    groups[np.sort(by_sales[:last])] = np.arange(last)
    grouped = baskets._replace(columns=groups[baskets.columns], width=REGRESSED_ITEMS)
    return LinkTable(ease(grouped.where(grouped.columns < last, threads), weights, threads), groups)


def cosine(rows: Csr, weights: np.ndarray, threads: int | None) -> Csr:
    """Each item's nearest neighbours by the cosine of weighted rows."""
    by_item = scaled(transpose(rows, threads), None, weights, threads)
    return _neighbours(by_item, rows, row_sums(by_item, threads), threads)


def _follows(baskets: Csr, by_customer: Csr, threads: int | None) -> Csr:
    """The same between what customers buy on one visit, and on their next."""
    has_next = np.flatnonzero(later_visits(by_customer))
    earlier = take_rows(baskets, by_customer.columns[has_next], threads)
    later = take_rows(baskets, by_customer.columns[has_next + 1], threads)
    weights = 2 * inverse_power(earlier.lengths * later.lengths, 0.5)
    by_item = scaled(transpose(earlier, threads), None, weights, threads)
    sold = row_sums(transpose(baskets, threads), threads, inverse_power(baskets.lengths, 0.5))
    return _neighbours(by_item, later, sold, threads)


def _neighbours(by_item: Csr, rows: Csr, sold: np.ndarray, threads: int | None) -> Csr:
    """The best of each row of by_item @ rows, over the square roots of both items' sales."""
    scale = (sold + _SMOOTHING) ** -0.5
    left, right = scaled(by_item, _GAIN * scale, None, threads), scaled(rows, None, scale, threads)
    return nearest_others(left, right, _NEIGHBOURS, threads)


def ease(rows: Csr, weights: np.ndarray, threads: int | None) -> Matrix:
    """Steck's EASE, the ridge regression of each item on the others, scaled like a cosine."""
    by_item = scaled(transpose(rows, threads), None, weights, threads)
    table = dense_product(by_item, rows, threads, empty_square(rows.width))
    sold = table.diagonal().copy()
    np.fill_diagonal(table, sold * (1 + _RIDGE_SHARE) + _RIDGE)
    invert(table, threads)
    scale = np.sqrt(sold + _SMOOTHING)
    table *= -_GAIN / table.diagonal() / scale
    table *= scale[:, None]
    np.fill_diagonal(table, 0)
    return table
