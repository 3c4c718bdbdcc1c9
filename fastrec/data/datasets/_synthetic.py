"""A made-up shop of any size."""

from __future__ import annotations

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.data.grouping import compact, group_pairs
from fastrec.data.ids import Ids
from fastrec.data.limits import MAX_LINES, check_lines
from fastrec.data.report import Report
from fastrec.engine.sparse import offsets_from
from fastrec.options import check_number, check_whole

_START = np.datetime64("2024-01-01", "s")
_BASKETS_AT_ONCE = 1 << 15
_THEME_SIZE = 12
_STAPLES = 8


def synthetic(
    customers: int = 1000,
    items: int = 200,
    lines: int = 20_000,
    seed: int = 0,
    guests: float = 0.0,
    basket_size: float = 6.0,
    days: int = 365,
) -> Baskets:
    """Make up a shop of any size.

    Popularity and activity are skewed. A line is one of the customer's staples, an item of the
    basket's theme, the usual partner of the line before, an item in season, or any item by
    popularity.

    Parameters
    ----------
    customers : int, default 1000
        The number of customers. Each occurs, if there are baskets enough.
    items : int, default 200
        The number of items. Each occurs, if there are lines enough.
    lines : int, default 20000
        The exact number of order lines.
    seed : int, default 0
        The same seed gives the same shop.
    guests : float, default 0
        The share of the baskets that have no customer.
    basket_size : float, default 6
        The mean number of lines in a basket. It is lower if that gives too few baskets for the
        customers.
    days : int, default 365
        The length of the history, which starts on 1 January 2024.

    Returns
    -------
    Baskets
        The ids of its customers and items are whole numbers from 0.

    Examples
    --------
    >>> import fastrec as fr
    >>> baskets = fr.datasets.synthetic(customers=100, items=40, lines=3000)
    >>> len(baskets), baskets.n_customers, baskets.n_items, baskets.n_lines
    (500, 100, 40, 3000)
    """
    for name, value in {
        "customers": customers,
        "items": items,
        "lines": lines,
        "days": days,
    }.items():
        check_whole(name, value, 1, MAX_LINES)
    check_number("guests", guests, 0, 1)
    check_number("basket_size", basket_size, 1, MAX_LINES)
    check_lines(max(lines, customers, items), "such a shop")

    rng = np.random.default_rng(seed)
    n = min(lines, max(round(lines / basket_size), customers))
    owners = _owners(rng, n, customers, guests)
    seconds = rng.integers(days * 86_400, size=n)
    order = np.argsort(seconds * (customers + 1) + owners)
    owners, seconds = owners[order], seconds[order]
    appetite = rng.gamma(2.0, size=n)
    line_offsets = offsets_from(1 + rng.multinomial(lines - n, appetite / appetite.sum()))

    item_of_rank = rng.permutation(items).astype(np.int32)
    planted = min(items, lines)
    planted_at = np.arange(planted) * lines // planted
    planted_item = rng.permutation(items)[:planted]
    habits = rng.random((customers, _STAPLES + 1), dtype=np.float32)

    sizes = np.empty(n, dtype=np.int64)
    item_codes, counts = np.empty(lines, dtype=np.int32), np.empty(lines, dtype=np.int32)
    filled = 0
    for start in range(0, n, _BASKETS_AT_ONCE):
        part = slice(start, start + _BASKETS_AT_ONCE)
        bounds = line_offsets[start : part.stop + 1]
        basket = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        season = seconds[part] / (days * 86_400)
        drawn = item_of_rank[_draw_ranks(rng, basket, owners[part], season, habits, items)]
        here = slice(*np.searchsorted(planted_at, bounds[[0, -1]]))
        drawn[planted_at[here] - bounds[0]] = planted_item[here]
        offsets, codes, repeats = group_pairs(basket, drawn, len(bounds) - 1, items)
        sizes[part] = np.diff(offsets)
        item_codes[filled : filled + len(codes)] = codes
        counts[filled : filled + len(codes)] = repeats
        filled += len(codes)

    item_codes, sold = compact(item_codes[:filled], items)
    owners, seen = compact(owners, customers)
    return Baskets(
        offsets=offsets_from(sizes),
        item_codes=item_codes,
        counts=counts[:filled],
        customer_codes=owners,
        item_ids=Ids(np.flatnonzero(sold)),
        customer_ids=Ids(np.flatnonzero(seen)),
        basket_ids=np.arange(n),
        times=_START + seconds,
        report=Report(source=f"a synthetic shop (seed {seed})", lines=lines),
    )


def _owners(rng: np.random.Generator, n: int, customers: int, guests: float) -> np.ndarray:
    """The customer of each of n baskets, in no order of time yet."""
    known = n - round(guests * n)
    activity = rng.lognormal(sigma=1.0, size=customers)
    visits = rng.multinomial(max(known - customers, 0), activity / activity.sum())
    visits[:known] += 1
    return np.repeat(np.arange(-1, customers, dtype=np.int32), np.append(n - known, visits))


def _skewed(uniform: np.ndarray, n: int) -> np.ndarray:
    """Ranks below n, with chances close to 1 / (rank + 5)."""
    return np.minimum((5 * (1 + n / 5) ** uniform - 5).astype(np.int64), n - 1)


def _draw_ranks(
    rng: np.random.Generator,
    basket: np.ndarray,
    owners: np.ndarray,
    season: np.ndarray,
    habits: np.ndarray,
    items: int,
) -> np.ndarray:
    """The popularity rank of each line's item."""
    kind, uniform = rng.random((2, len(basket)), dtype=np.float32)
    owner = owners[basket]

    staple = (kind < 0.3) & (owner >= 0)
    uniform[staple] = habits[owner[staple], _skewed(uniform[staple], _STAPLES)]
    ranks = _skewed(uniform, items)

    # A theme takes every n_themes-th rank, so that each has best sellers and a tail.
    n_themes = max(items // _THEME_SIZE, 1)
    loyal = (rng.random(len(owners)) < 0.5) & (owners >= 0)
    theme = _skewed(np.where(loyal, habits[owners, -1], rng.random(len(owners))), n_themes)
    themed = (kind >= 0.3) & (kind < 0.65)
    ranks[themed] = theme[basket[themed]] + n_themes * _skewed(uniform[themed], _THEME_SIZE)

    seasonal = (kind >= 0.65) & (kind < 0.73)
    in_season = items // 2 + (season[basket[seasonal]] * 6).astype(np.int64) * max(items // 24, 1)
    ranks[seasonal] = in_season + _skewed(uniform[seasonal], max(items // 24, 1))

    follows = np.flatnonzero((kind[1:] >= 0.85) & (basket[1:] == basket[:-1]))
    ranks[follows + 1] = ranks[follows] ^ 1
    return ranks % items
