"""Dates and times. pandas parses each distinct day and each distinct time of day once."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.reading.column import Column, Refuse, matches
from fastrec.data.reading.options import Options
from fastrec.data.reading.words import MONTHS, any_of
from fastrec.options import option

DAY = 86_400
MISSING = np.iinfo(np.int64).min

# Formats, for text whose punctuation has become spaces.
_PLAIN_DAYS = ["%Y %m %d", "%d %b %y", "%d %b %Y", "%b %d %y", "%b %d %Y", "%Y %b %d"]
_DAY_FIRST, _MONTH_FIRST = ["%d %m %y", "%d %m %Y"], ["%m %d %y", "%m %d %Y"]
_CLOCKS = ["%H %M %S", "%H %M", "%I %M %S %p", "%I %M %p", "%H %M %S %p", "%H %M %p"]
# pandas cannot return several offsets in one column, so a time's three parts are taken apart.
_TIME = (
    r"(?P<clock>\d\d?[:.h]\d\d(?:[:.]\d\d)?)(?:[.,]\d+)? ?(?:(?P<half>[ap])\.? ?m\.?)?"
    r" ?[a-z]{0,4} ?(?P<zone>[-+]\d\d?:?(?:\d\d)?)?(?: [a-z]{3,4}| \(.*\))?"
)
_CLOCK_ALONE = f"^(?:1899-12-3[01][ t])?{_TIME}$"  # a spreadsheet may put its day 0 first
_MONTH, _NTH = f"(?:{'|'.join(MONTHS)})", r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    r"(?:[a-z]{3,9},? )?(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?|(?:\d\d?[-/.] ?){2}\d{4}|\d\d?/\d\d?/\d\d"
    rf"|(?:{_NTH}\W+{_MONTH}|{_MONTH}\W+{_NTH})\W+\d{{2,4}})(?:\D.*)?"
)
_COMPACT = {
    r"^((?:19|20)\d\d)([01]\d)([0-3]\d)(?:\.0)?$": r"\1-\2-\3",
    r"^((?:19|20)\d\d)([01]\d)([0-3]\d)[t ]?(\d\d):?(\d\d):?(\d\d)z?$": r"\1-\2-\3 \4:\5:\6",
}
_EARLIEST = -170 * 365 * DAY  # before 1800, a date is a placeholder
_EXCEL_EPOCH = 25_569  # 1 January 1970 as a spreadsheet counts days


def looks_like_date(text: str) -> bool:
    return len(text) < 70 and bool(_DATE.fullmatch(text.lower()))


def looks_like_clock(text: str) -> bool:
    return ":" in text and bool(re.fullmatch(_CLOCK_ALONE, " ".join(text.lower().split())))


@dataclass
class Moments:
    """Seconds since 1970 on the shop's own clock, or MISSING, and how far that is ahead of UTC."""

    local: np.ndarray
    offset: np.ndarray

    def at(self, codes: np.ndarray) -> "Moments":
        return Moments(np.append(self.local, MISSING)[codes], np.append(self.offset, 0)[codes])


def parse_dates(
    column: Column, used: np.ndarray, options: Options, refuse: Refuse, notes: list[str]
) -> Moments:
    """A moment per distinct value. Only those that are `used` need be readable."""
    values, date_format = column.values, options.get("date_format")
    if pa.types.is_temporal(values.type) and not pa.types.is_time(values.type):
        utc = _seconds(values)
        local = _seconds(pc.local_timestamp(values)) if getattr(values.type, "tz", None) else utc
        return Moments(local, local - utc)

    moments = Moments(np.full(len(values), MISSING), np.zeros(len(values), dtype=np.int64))
    if column.is_text and not date_format:
        with suppress(pa.ArrowInvalid):  # plain ISO dates can be millions, and need only a cast
            moments.local[used] = _seconds(values.filter(used).cast(pa.timestamp("us")))
    rest = moments.local < _EARLIEST

    def blame(marked: np.ndarray, problem: str) -> None:
        among_all = np.zeros(len(values), dtype=bool)
        among_all[rest] = marked
        refuse(among_all, problem)

    text = _spaced(column.text.filter(rest))
    if date_format:
        local, offset = _by_format(column.text.filter(rest), date_format)
        advice = f"it is not written {date_format!r}"
    else:
        local, offset = _by_parts(text, options.get("dayfirst"), blame, notes)
        advice = f"correct it, or use the option {option('date_format')}"
        numeric = matches(text, r"\d{1,19}(?:[.,]\d+)?(?:e\+?\d\d?)?") & (local == MISSING)
        if numeric.any():
            numbers = pc.replace_substring(text.filter(numeric), ",", ".").cast(pa.float64())
            alone = bool(rest.all() and (local == MISSING).all())
            local[numeric] = _from_numbers(numbers.to_numpy(), alone, notes)
    blame((local == MISSING) & ~matches(text, any_of("missing")), f"cannot be read: {advice}")
    moments.local[rest], moments.offset[rest] = local, offset
    return moments


def parse_clocks(column: Column, refuse: Refuse) -> Moments:
    """The seconds since midnight of each distinct value."""
    if pa.types.is_duration(column.values.type):
        return Moments(_seconds(column.values), np.zeros(len(column.values), dtype=np.int64))
    text = _spaced(column.text)
    if column.all_numbers and len(text):  # 905 is 09:05, unless others have seconds as well
        text = pc.utf8_lpad(text, 6 if pc.max(pc.utf8_length(text)).as_py() > 4 else 4, "0")
        text = pc.utf8_rtrim(pc.replace_substring_regex(text, r"(\d\d)", r"\1:"), ":")
    clocks = _clocks(pc.extract_regex(text, _CLOCK_ALONE))
    refuse(clocks.local == MISSING, "cannot be read: write it as 14:30")
    return clocks


def _spaced(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_lower(text), r"[\s\pZ]+", " ")


def _seconds(values: pa.Array | pd.Index) -> np.ndarray:
    array = np.asarray(values)
    return array.astype(f"{array.dtype.kind}8[s]").astype(np.int64)


def _first_fit(texts: list[str], formats: list[str]) -> np.ndarray:
    """Each text's seconds in the first of the formats that fits it, or MISSING."""
    seconds = np.full(len(texts), MISSING)
    for each in formats:
        if len(rest := np.flatnonzero(seconds < _EARLIEST)):
            unread = [texts[at] for at in rest]
            parsed = pd.to_datetime(unread, format=each, errors="coerce", utc=True)
            seconds[rest] = _seconds(parsed.tz_localize(None))
    return np.where(seconds < _EARLIEST, MISSING, seconds)


def _by_format(text: pa.Array, date_format: str) -> tuple[np.ndarray, np.ndarray]:
    utc = _first_fit(pc.if_else(matches(text, r".*\d.*"), text, "").to_pylist(), [date_format])
    if "%z" not in date_format:
        return utc, np.zeros_like(utc)
    offset = _clocks(pc.extract_regex(_spaced(text), f"{_TIME}$")).offset
    return np.where(utc == MISSING, MISSING, utc + offset), offset


def _clocks(parts: pa.StructArray) -> Moments:
    clock, half, zone = (pc.struct_field(parts, name) for name in ("clock", "half", "zone"))
    clocks, zones = Column.of(pc.binary_join_element_wise(clock, half, " ")), Column.of(zone)
    # "2:30 p" becomes "2 30 pm".
    spelt = [re.sub("[:.h]", " ", c) + "m" * c[-1].isalpha() for c in clocks.values.to_pylist()]
    seconds = _first_fit([re.sub("^24 ", "0 ", each) for each in spelt], _CLOCKS)
    late = DAY * np.array([each.startswith("24 ") for each in spelt], dtype=np.int64)
    written = [re.findall(r"(.)(\d\d?):?(\d\d)?$", each)[0] for each in zones.values.to_pylist()]
    offsets = [int(sign + "1") * (3600 * int(h) + 60 * int(m or 0)) for sign, h, m in written]
    local = clocks.spread(np.where(seconds == MISSING, MISSING, seconds % DAY + late), MISSING)
    return Moments(local, zones.spread(np.array(offsets, dtype=np.int64), 0))


def _by_parts(
    text: pa.Array, dayfirst: bool | None, blame: Refuse, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Local times and offsets."""
    for digits, punctuated in _COMPACT.items():
        text = pc.replace_substring_regex(text, digits, punctuated)
    parts = pc.extract_regex(text, rf"^(?P<day>.*?\d\D+\d.*?)(?:(?:t|[ ,_-]+(?:at )?){_TIME})?$")
    day = _days(Column.of(pc.struct_field(parts, "day")), dayfirst, blame, notes)
    clock = _clocks(parts)
    since_midnight = np.where(matches(pc.struct_field(parts, "clock"), ""), 0, clock.local)
    valid = (day != MISSING) & (since_midnight != MISSING)
    return np.where(valid, day + since_midnight, MISSING), clock.offset


def _days(days: Column, dayfirst: bool | None, blame: Refuse, notes: list[str]) -> np.ndarray:
    """Each day's first second, in the one order of day and month that fits the whole column."""
    words = [re.findall(r"\d+|[^\W\d]+", day) for day in days.values.to_pylist()]
    spelt = [" ".join(MONTHS.get(w, w) for w in day if w in MONTHS or w.isdigit()) for day in words]
    plain, dmy, mdy, ymd = (
        days.spread(_first_fit(spelt, formats), MISSING)
        for formats in (_PLAIN_DAYS, _DAY_FIRST, _MONTH_FIRST, ["%y %m %d"])
    )
    by_day, by_month = dmy != MISSING, mdy != MISSING
    if not (unclear := by_day | by_month).any():
        return plain
    if dayfirst is None:
        dayfirst = bool(by_day.sum() >= by_month.sum())
        read, year_first = (dmy if dayfirst else mdy)[unclear], ymd[unclear]
        closer = MISSING in read or np.ptp(year_first) + 366 * DAY < np.ptp(read)
        if MISSING not in year_first and closer:
            advice = f"give {option('date_format')}, such as '%y-%m-%d'"
            blame(unclear, f"may start with its year: {advice}")
        if (by_day == by_month).all():
            advice = f"give {option('dayfirst', True)} or {option('dayfirst', False)}"
            blame(dmy != mdy, f"can be read day first or month first, as can all others: {advice}")
    order, chosen = ("day first", dmy) if dayfirst else ("month first", mdy)
    notes.append(f"dates are {order}")
    blame(unclear & (chosen == MISSING), f"cannot be read {order}, as the column is")
    return np.where(unclear, chosen, plain)


def _from_numbers(numbers: np.ndarray, alone: bool, notes: list[str]) -> np.ndarray:
    """Spreadsheet days, Unix time in any unit, or a plain count of days."""
    seconds = np.full(len(numbers), MISSING)
    small = numbers < 20_000
    if alone and (small.all() or small.sum() > 1) and numbers.max() < 2_000_000:
        notes.append("the times are plain numbers, taken as days from 1970-01-01")
        return np.round(numbers * DAY).astype(np.int64)
    serial = (numbers >= 20_000) & (numbers < 80_000)
    seconds[serial] = np.round((numbers[serial] - _EXCEL_EPOCH) * DAY)
    for per_second in (1, 10**3, 10**6, 10**9):
        unix = (numbers >= 1e8 * per_second) & (numbers < 5e9 * per_second)
        seconds[unix] = numbers[unix] // per_second
    return seconds
