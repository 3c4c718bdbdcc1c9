"""Lines that agree on order, customer and time, taken together. Grouping works on these runs."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from fastrec.data.grouping import factorize, factorize_pairs, first_of, run_starts
from fastrec.data.reading.dates import DAY, MISSING, Moments, parse_clocks, parse_dates
from fastrec.data.reading.lines import Lines

_KEY_ROLES = ("basket", "customer", "time", "clock", "store", "till")


@dataclass
class Runs:
    """`of_line` has each line's run. The rest has an entry per run, in the order of `starts`."""

    of_line: np.ndarray
    starts: np.ndarray  # the first line
    real: np.ndarray  # false for totals and the like
    order: np.ndarray
    customer: np.ndarray
    file: np.ndarray
    outlet: np.ndarray
    moments: Moments | None
    basket: np.ndarray = field(init=False)  # see `group_runs`

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def from_several_files(self) -> bool:
        return bool(self.file[-1] > 0)

    @property
    def utc(self) -> np.ndarray:
        assert self.moments is not None
        return self.moments.local - self.moments.offset


def find_runs(lines: Lines, real: np.ndarray) -> Runs:
    of_line, starts = _number_runs(lines, real)

    def codes(role: str) -> np.ndarray:
        column = lines.columns.get(role)
        return column.codes[starts] if column else np.full(len(starts), -1, dtype=np.int32)

    per_file = np.diff(np.searchsorted(starts, lines.file_offsets))
    outlet = codes("store")
    if "till" in lines.columns:
        unknown = (outlet < 0) & (codes("till") < 0)
        outlet = np.where(unknown, -1, factorize_pairs(outlet, codes("till"))[0])
    return Runs(
        of_line=of_line,
        starts=starts,
        real=real[starts],
        order=codes("basket"),
        customer=codes("customer"),
        file=np.repeat(np.arange(len(per_file), dtype=np.int32), per_file),
        outlet=outlet,
        moments=_moments(lines, starts),
    )


def _number_runs(lines: Lines, real: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    columns = {role: lines.columns[role] for role in _KEY_ROLES if role in lines.columns}
    new = run_starts(real)
    new[lines.file_offsets[:-1]] = True
    for column in columns.values():
        new |= run_starts(column.codes)
    apart = ~real
    if "basket" not in columns and "customer" in columns:
        apart |= ~columns["customer"].filled
    new |= apart
    # In a file sorted by item, runs are short. Unless a blank refers to the line above, equal
    # lines can then be taken together wherever they are.
    scattered = 2 * np.count_nonzero(new) > len(lines)
    if not scattered or any(
        (real & ~columns[role].filled).any() for role in ("basket", "time") if role in columns
    ):
        return np.cumsum(new, dtype=np.int32) - np.int32(1), np.flatnonzero(new)
    span = len(lines.file_offsets) - 1
    keys = np.repeat(np.arange(span), np.diff(lines.file_offsets))
    for column in columns.values():
        if span * (len(column.values) + 1) >= 2**62:
            codes, span = factorize(keys)
            keys = codes.astype(np.int64)
        keys *= len(column.values) + 1
        keys += column.codes
        keys += 1
        span *= len(column.values) + 1
    keys[apart] = -1 - np.arange(np.count_nonzero(apart))
    of_line, n = factorize(keys)
    return of_line, first_of(of_line, n)


def _moments(lines: Lines, starts: np.ndarray) -> Moments | None:
    column, clocks = lines.columns.get("time"), lines.columns.get("clock")
    clock_name = lines.chosen.pop("clock", "")
    if column is None and clocks and pa.types.is_duration(clocks.values.type):
        column, clocks, lines.chosen["time"] = clocks, None, clock_name
    if column is None:
        return None
    refuse = partial(lines.refuse, column, "date")
    dates = parse_dates(column, column.used_by(lines.keep), lines.options, refuse, lines.notes)
    moments = dates.at(column.codes[starts])
    if clocks and not (dates.local[dates.local != MISSING] % DAY).any():
        lines.chosen["clock"] = clock_name
        clock = parse_clocks(clocks, partial(lines.refuse, clocks, "time")).at(clocks.codes[starts])
        known = (moments.local != MISSING) & (clock.local != MISSING)
        moments.local += np.where(known, clock.local, 0)
        moments.offset = np.where(known & (clock.offset != 0), clock.offset, moments.offset)
    moments.offset[moments.local == MISSING] = 0
    return moments
