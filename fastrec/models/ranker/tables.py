"""Items × items tables, whose rows are summed over a cart or a history."""

from dataclasses import replace

import numpy as np

from fastrec.engine.inverse import empty_square, invert
from fastrec.engine.products import Matrix, dense_product, top_product
from fastrec.engine.sparse import Csr, inverse_power, row_sums, scaled, transpose
from fastrec.models.base import Learned
from fastrec.models.ranker.items import basket_ages, decayed
from fastrec.models.visits import Visits

DENSE_ITEMS = 4096
NEIGHBOURS = 200
_MOST_ENTRIES = 16_000_000
RECENT_DAYS = 10
RIDGE_B, RIDGE_C, POWER, SHRINK, GAIN = 30, 30, 0.5, 3, 30


def tables(visits: Visits, seed: int) -> Learned:
    threads, baskets = visits.threads, visits.sampled(seed).baskets.ones()
    weights = inverse_power(baskets.lengths - 1.0, POWER)
    history = replace(visits, baskets=visits.history).sampled(seed).baskets.ones()
    by_customer = inverse_power(history.lengths, POWER)
    recent = weights * decayed(basket_ages(visits), RECENT_DAYS)
    return {
        "together": _cosine(baskets, weights, threads),
        "lately together": _cosine(baskets, recent, threads),
        "completes": _ease(baskets, weights, RIDGE_B, threads),
        "same customers": _ease(history, by_customer, RIDGE_C, threads),
    }


def _cosine(rows: Csr, weights: np.ndarray, threads: int | None, power=0.5) -> Matrix:
    by_item = scaled(transpose(rows, threads), None, weights, threads)
    sums = row_sums(by_item, threads) + SHRINK
    left = scaled(by_item, GAIN * sums**-power, None, threads)
    right = scaled(rows, None, sums ** (power - 1), threads)
    if rows.width <= DENSE_ITEMS:
        table = dense_product(left, right, threads)
        np.fill_diagonal(table, 0)
        return table
    table = top_product(left, right, min(NEIGHBOURS, _MOST_ENTRIES // rows.width + 1), threads)
    return table.where(table.columns != table.row_of_entries())


def _ease(rows: Csr, weights: np.ndarray, ridge: float, threads: int | None) -> Matrix:
    n = rows.width
    if n > DENSE_ITEMS:
        return _cosine(rows, weights**2, threads)
    by_item = scaled(transpose(rows, threads), None, weights, threads)
    gram = dense_product(by_item, rows, threads, empty_square(n))
    sums = gram.diagonal().copy()
    np.fill_diagonal(gram, sums * 1.5 + ridge)
    invert(gram, threads)
    scale = np.sqrt(sums + SHRINK)
    table = gram * (-GAIN / gram.diagonal() / scale)
    table *= scale[:, None]
    np.fill_diagonal(table, 0)
    return table
