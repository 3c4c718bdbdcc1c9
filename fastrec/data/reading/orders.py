"""Which lines make a basket.

Neighbouring lines mostly agree on order, customer and time, so the work is done on such runs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastrec.data.grouping import first_of, run_starts
from fastrec.data.reading.column import factorize
from fastrec.data.reading.dates import DAY, MISSING, Moments, parse_clocks, parse_dates
from fastrec.data.reading.headers import column_error
from fastrec.data.reading.lines import Lines
from fastrec.data.reading.options import Options

# Lines of one order number that lie further apart may be different orders.
_GAP = 6 * 3600
_LATEST = np.iinfo(np.int64).max


@dataclass
class Runs:
    """An entry per run: its first line, its number of lines, and the codes or times it has."""

    starts: np.ndarray
    lengths: np.ndarray
    real: np.ndarray  # false for totals and the like
    order: np.ndarray
    customer: np.ndarray
    file: np.ndarray
    outlet: np.ndarray
    moments: Moments | None

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def utc(self) -> np.ndarray:
        assert self.moments is not None
        return self.moments.local - self.moments.offset


def find_runs(lines: Lines, real: np.ndarray, keep: np.ndarray, options: Options) -> Runs:
    columns = lines.columns
    new = run_starts(real)
    new[lines.file_offsets[:-1]] = True
    for role in {"basket", "customer", "time", "clock", "store", "till"} & set(columns):
        new |= run_starts(columns[role].codes)
    if "basket" not in columns and "customer" in columns:
        new |= ~columns["customer"].filled
    starts = np.flatnonzero(new)
    lengths = np.diff(starts, append=len(lines))

    def codes(role: str) -> np.ndarray:
        return (
            columns[role].codes[starts] if role in columns else np.full(len(starts), -1, np.int32)
        )

    moments = None
    if "time" in columns:
        formats = options.get("dayfirst"), options.get("date_format")
        dates = parse_dates(columns["time"], keep, *formats, lines.error, lines.notes)
        moments = dates.at(codes("time"))
        if "clock" in columns and not (dates.local[dates.local != MISSING] % DAY).any():
            clock = parse_clocks(columns["clock"], keep, lines.error).at(codes("clock"))
            known = (moments.local != MISSING) & (clock.local != MISSING)
            moments.local += np.where(known, clock.local, 0)
            moments.offset = np.where(known & (clock.offset != 0), clock.offset, moments.offset)
        else:
            lines.chosen.pop("clock", None)
        moments.offset[moments.local == MISSING] = 0
    else:
        lines.chosen.pop("clock", None)
    file = np.repeat(
        np.arange(len(lines.file_offsets) - 1, dtype=np.int32),
        np.diff(np.searchsorted(starts, lines.file_offsets)),
    )
    outlet = codes("store")
    if "till" in columns:
        outlet = _pairs(outlet, codes("till"))[0]
    return Runs(
        starts, lengths, real[starts], codes("basket"), codes("customer"), file, outlet, moments
    )


def group_runs(lines: Lines, runs: Runs) -> tuple[np.ndarray, int]:
    """Each run's basket, numbered in file order, and the number of baskets. Blanks get filled."""
    if "basket" not in lines.columns and "customer" not in lines.columns:
        problem = "nothing says which lines were bought together: give basket= or customer="
        raise column_error(lines.source, problem, lines.header)
    if "basket" in lines.columns or runs.moments is not None:
        _fill_down(runs)
    if "basket" not in lines.columns:
        unit = "a customer's lines" if runs.moments is None else "a customer's day"
        lines.notes.append(f"there is no order column, so a basket is {unit}")
        return factorize(_visit_keys(runs))
    orders = _order_groups(lines, runs).astype(np.int64)
    if (numberless := runs.order < 0).any():
        orders = np.where(numberless, -1 - factorize(_visit_keys(runs))[0], orders)
    return factorize(orders)


def _pairs(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, int]:
    return factorize((a.astype(np.int64) << 32) + b)


def _fill_down(runs: Runs) -> None:
    """A line with no order number continues the order above, unless it says otherwise."""
    dated = (
        np.zeros(len(runs), dtype=bool) if runs.moments is None else runs.moments.local != MISSING
    )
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
    _copy(runs, np.where(blank, above, at), name)


def _visit_keys(runs: Runs) -> np.ndarray:
    """A customer's day. A guest's lines belong together only if they share a time of day."""
    keys = runs.customer.astype(np.int64)
    if runs.moments is not None:
        keys += np.maximum(runs.moments.local // DAY + 2**20, 0) << 32
    if not (guest := runs.customer < 0).any():
        return keys
    alone = np.ones(len(runs), dtype=bool)
    if runs.moments is not None:
        local = runs.moments.local
        alone = run_starts(local) | run_starts(guest) | (local % DAY == 0) | (local == MISSING)
    return np.where(guest, -np.cumsum(alone), keys)


def _order_groups(lines: Lines, runs: Runs) -> np.ndarray:
    """An order number's lines, told apart where the number was used again."""
    groups, n = _pairs(runs.order, runs.file)
    numbers = np.count_nonzero(runs.order[first_of(groups, n)] >= 0)
    if runs.moments is not None:
        _inherit(runs, "moments", runs.moments.local != MISSING, groups, n)
        groups, n = _split_at_gaps(runs, groups, n)
    _inherit(runs, "outlet", runs.outlet >= 0, groups, n)
    if (runs.outlet >= 0).any():  # tills count separately, but one order can span a marketplace
        outlets, n_outlets = _pairs(groups, runs.outlet)
        _inherit(runs, "customer", runs.customer >= 0, outlets, n_outlets)
        groups, n = _pairs(groups, np.where(runs.customer < 0, runs.outlet, -1))
    _inherit(runs, "customer", runs.customer >= 0, groups, n)
    groups, n = _pairs(groups, runs.customer)
    if extra := np.count_nonzero(runs.order[first_of(groups, n)] >= 0) - numbers:
        lines.notes.append(
            f"order numbers come again on other days, customers or tills: {extra:,} more baskets"
        )
    return (
        _join_files(lines, runs, groups, n)
        if runs.file[-1] and "basket" in lines.chosen
        else groups
    )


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
    owners, n_owners = _pairs(groups[known], runs.customer[known])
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
    keys, _ = _pairs(runs.order[first], customer)
    keys, _ = _pairs(keys, np.where(customer < 0, runs.outlet[first], -1))
    start = np.zeros(n, dtype=np.int64)
    if runs.moments is not None:
        start = runs.utc[first]
    order = np.lexsort((start, keys))
    a, b = order[:-1], order[1:]
    twins = (keys[a] == keys[b]) & (start[b] - start[a] <= _GAP)
    twins &= runs.order[first[a]] >= 0
    if not twins.any():
        return groups

    marks = np.random.default_rng(0).integers(2**40, size=len(lines.columns["item"].values) + 1)
    contents = np.zeros(n, dtype=np.int64)
    np.add.at(contents, groups, np.add.reduceat(marks[lines.columns["item"].codes], runs.starts))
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
