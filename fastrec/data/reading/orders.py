"""Which lines make a basket."""

import numpy as np

from fastrec.data.grouping import factorize, factorize_pairs, first_of, run_starts
from fastrec.data.reading.dates import DAY, MISSING
from fastrec.data.reading.lines import Lines
from fastrec.data.reading.runs import Runs

# Lines of one order number that lie further apart may be different orders.
_GAP = 6 * 3600
_ONE_SALE = 15 * 60  # how long a till takes over one customer, at most
_LATEST = np.iinfo(np.int64).max


def group_runs(lines: Lines, runs: Runs) -> np.ndarray:
    """Each run's basket, numbered in file order. Blanks get filled."""
    if "basket" in lines.columns or runs.moments is not None:
        _fill_down(runs)
    if "basket" not in lines.columns:
        unit = "a customer's lines" if runs.moments is None else "a customer's day"
        lines.notes.append(f"there is no order column, so a basket is {unit}")
        return factorize(_visit_keys(runs))[0]
    orders = _order_groups(lines, runs).astype(np.int64)
    if (numberless := runs.order < 0).any():
        orders = np.where(numberless, -1 - factorize(_visit_keys(runs))[0], orders)
    return factorize(orders)[0]


def _fill_down(runs: Runs) -> None:
    """A line with no order number continues the order above, unless it says otherwise."""
    dated = np.zeros(len(runs), bool) if runs.moments is None else runs.moments.local != MISSING
    numbered = (runs.order >= 0).any()
    heads = runs.order >= 0 if numbered else dated
    if heads.all():
        return
    at = np.arange(len(runs))
    above = np.maximum.accumulate(np.where(heads & runs.real, at, 0))
    agrees = (runs.customer < 0) | (runs.customer == runs.customer[above])
    if runs.moments is not None:
        agrees &= ~dated | (runs.moments.local == runs.moments.local[above])
    follows = ~heads & agrees & heads[above] & (runs.file == runs.file[above])
    # Nor does it reach over a line that belongs elsewhere.
    follows &= np.maximum.accumulate(np.where(runs.real & ~follows, at, 0)) == above
    _copy(runs, np.where(follows, above, at), "order", "customer", "outlet", "moments")


def _copy(runs: Runs, source: np.ndarray, *names: str) -> None:
    for name in names:
        if (values := getattr(runs, name)) is not None:
            setattr(runs, name, values.at(source) if name == "moments" else values[source])


def _inherit(runs: Runs, name: str, known: np.ndarray, groups: np.ndarray, n: int) -> None:
    """Fill a blank from the nearest run above in its group, or else from the group's first."""
    first = first_of(np.where(known, groups, -1), n)[groups]
    if not (blank := ~known & (first < len(runs)) & (runs.order >= 0)).any():
        return
    at = np.arange(len(runs))
    by_group = np.argsort(groups, kind="stable")
    above = np.empty_like(at)
    above[by_group] = by_group[np.maximum.accumulate(np.where(known[by_group], at, 0))]
    above = np.where((groups[above] == groups) & known[above], above, first)
    if name == "customer" and runs.moments is not None:
        blank &= np.abs(runs.utc - runs.utc[np.where(blank, above, at)]) <= _ONE_SALE
    _copy(runs, np.where(blank, above, at), name)


def _visit_keys(runs: Runs) -> np.ndarray:
    """A customer's day. A guest's lines belong together only if they share a time of day."""
    keys = runs.customer.astype(np.int64)
    if runs.moments is not None:
        keys += np.maximum(runs.moments.local // DAY + 2**20, 0) * (keys.max() + 1)
    if not (guest := runs.customer < 0).any():
        return keys
    alone = np.ones(len(runs), dtype=bool)
    if runs.moments is not None:
        local = runs.moments.local
        alone = run_starts(local) | run_starts(guest) | (local % DAY == 0) | (local == MISSING)
    return np.where(guest, -np.cumsum(alone), keys)


def _order_groups(lines: Lines, runs: Runs) -> np.ndarray:
    """An order number's lines, told apart where the number was used again."""
    groups, n = factorize_pairs(runs.order, runs.file)
    numbers = np.count_nonzero(runs.order[first_of(groups, n)] >= 0)
    if runs.moments is not None:
        _inherit(runs, "moments", runs.moments.local != MISSING, groups, n)
        groups, n = _split_at_gaps(runs, groups, n)
    _inherit(runs, "outlet", runs.outlet >= 0, groups, n)
    if (runs.outlet >= 0).any():  # tills count separately, but one order can span a marketplace
        outlets, n_outlets = factorize_pairs(groups, runs.outlet)
        _inherit(runs, "customer", runs.customer >= 0, outlets, n_outlets)
        groups, n = factorize_pairs(groups, np.where(runs.customer < 0, runs.outlet, -1))
    _inherit(runs, "customer", runs.customer >= 0, groups, n)
    groups, n = factorize_pairs(groups, runs.customer)
    if extra := np.count_nonzero(runs.order[first_of(groups, n)] >= 0) - numbers:
        lines.notes.append(
            f"order numbers come again on other days, customers or tills: {extra:,} more baskets"
        )
    if runs.from_several_files and "basket" in lines.chosen:
        return _join_files(lines, runs, groups, n)
    return groups


def _split_at_gaps(runs: Runs, groups: np.ndarray, n: int) -> tuple[np.ndarray, int]:
    utc = runs.utc
    dated = (utc != MISSING) & (runs.order >= 0)
    earliest, latest = np.full(n, _LATEST), np.full(n, MISSING)
    np.minimum.at(earliest, groups[dated], utc[dated])
    np.maximum.at(latest, groups[dated], utc[dated])
    long = (latest != MISSING) & (latest - earliest > _GAP)
    if not long.any():
        return groups, n
    # A known customer may add to an order days later, unless this shop plainly reuses numbers.
    known = np.flatnonzero((runs.customer >= 0) & dated)
    owners, n_owners = factorize_pairs(groups[known], runs.customer[known])
    per_number = np.bincount(groups[known][first_of(owners, n_owners)], minlength=n)
    if per_number.max() <= 1 and 2 * long.sum() <= n:
        long &= per_number == 0
    at = np.flatnonzero(long[groups])
    at = at[np.lexsort((utc[at], groups[at]))]
    new = run_starts(groups[at])
    new[1:] |= np.diff(utc[at]) > _GAP
    groups = groups.astype(np.int64)
    groups[at] = n + np.cumsum(new)
    return factorize(groups)


def _join_files(lines: Lines, runs: Runs, groups: np.ndarray, n: int) -> np.ndarray:
    """Merge an order that is in several files, unless each file numbers its orders afresh."""
    first = first_of(groups, n)
    customer = runs.customer[first]
    keys, _ = factorize_pairs(runs.order[first], customer)
    keys, _ = factorize_pairs(keys, np.where(customer < 0, runs.outlet[first], -1))
    start = np.zeros(n, dtype=np.int64)
    if runs.moments is not None:
        start = runs.utc[first]
    order = np.lexsort((start, keys))
    a, b = order[:-1], order[1:]
    twins = (keys[a] == keys[b]) & (start[b] - start[a] <= _GAP)
    twins &= runs.order[first[a]] >= 0
    if not twins.any():
        return groups

    # Sums of a random number for each item tell whether two orders hold the same items.
    marks = np.random.default_rng(0).integers(2**40, size=len(lines.columns["item"].values) + 1)
    contents = np.zeros(n, dtype=np.int64)
    np.add.at(contents, groups[runs.of_line], marks[lines.columns["item"].codes])
    real = np.flatnonzero(runs.real)
    seams = np.flatnonzero(run_starts(runs.file[real]))
    opens, closes = groups[real[seams]], groups[real[seams - 1]]
    cut = (np.isin(a, closes) & np.isin(b, opens)) | (np.isin(b, closes) & np.isin(a, opens))
    sure = (customer[a] >= 0) | ((start[a] == start[b]) & (start[a] % DAY != 0))
    alike = sure | cut | (contents[a] == contents[b])
    if 2 * np.count_nonzero(alike & twins) < np.count_nonzero(twins):
        lines.notes.append("the files use the same order numbers for different orders")
        twins &= sure
    merged = np.empty(n, dtype=np.int32)
    merged[order] = np.cumsum(np.append(True, ~twins))
    return merged[groups]
