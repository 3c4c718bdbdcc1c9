"""Items × items tables, whose rows are summed over a cart or a history.

Every table has an empty diagonal, and entries on a scale where 1 is a clear link.
"""

from dataclasses import replace

import numpy as np

from fastrec.engine.dense import empty_square
from fastrec.engine.inverse import invert
from fastrec.engine.products import Matrix, dense_product, top_product
from fastrec.engine.sparse import Csr, inverse_power, row_sums, scaled, transpose
from fastrec.models.base import Learned
from fastrec.models.ranker.items import basket_ages, decayed
from fastrec.models.visits import Visits

DENSE_ITEMS = 4096  # beyond this, an inverse at every cut would take most of the time
_NEIGHBOURS = 200
_MOST_ENTRIES = 8_000_000
_HALF_LIFE = 10  # days
_GAIN = 30
_DOUBT = 3  # baskets added to an item's own, so that a rare pair proves little
_RIDGE, _RIDGE_SHARE = 3, 0.5  # for every item, and as a share of its own baskets


def tables(visits: Visits, seed: int) -> Learned:
    """The tables by name. A large basket or history counts for less in each of its pairs."""
    threads, baskets = visits.threads, visits.sampled(seed).baskets.ones(visits.threads)
    by_basket = inverse_power(baskets.lengths - 1.0, 0.5)
    lately = by_basket * decayed(basket_ages(visits), _HALF_LIFE)
    histories = replace(visits, baskets=visits.history).sampled(seed).baskets.ones(threads)
    by_history = inverse_power(histories.lengths, 0.5)
    close = cosine(baskets, by_basket**2, threads)
    is_dense = visits.n_items <= DENSE_ITEMS
    return {
        "together": cosine(baskets, by_basket, threads),
        "lately together": cosine(baskets, lately, threads),
        # Squared, so that one close partner in the cart outweighs many loose ones.
        "partners": close.with_values(5 * close.values**2),
        "completes": ease(baskets, by_basket, threads) if is_dense else close,
        "same customers": (
            ease(histories, by_history, threads)
            if is_dense
            else cosine(histories, by_history**2, threads)
        ),
    }


def cosine(rows: Csr, weights: np.ndarray, threads: int | None) -> Csr:
    """Each item's nearest neighbours by the cosine of weighted rows."""
    by_item = scaled(transpose(rows, threads), None, weights, threads)
    scale = (row_sums(by_item, threads) + _DOUBT) ** -0.5
    left, right = scaled(by_item, _GAIN * scale, None, threads), scaled(rows, None, scale, threads)
    keep = min(_NEIGHBOURS, _MOST_ENTRIES // rows.width + 1)
    table = top_product(left, right, keep + 1, threads)
    return table.where(table.columns != table.row_of_entries(), threads)


def ease(rows: Csr, weights: np.ndarray, threads: int | None) -> Matrix:
    """Steck's EASE, the ridge regression of each item on the others, scaled like a cosine."""
    by_item = scaled(transpose(rows, threads), None, weights, threads)
    table = dense_product(by_item, rows, threads, empty_square(rows.width))
    sold = table.diagonal().copy()
    np.fill_diagonal(table, sold * (1 + _RIDGE_SHARE) + _RIDGE)
    invert(table, threads)
    scale = np.sqrt(sold + _DOUBT)
    table *= -_GAIN / table.diagonal() / scale
    table *= scale[:, None]
    np.fill_diagonal(table, 0)
    return table
