"""Dates and times, parsed once per distinct value."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.reading.column import Column, matches
from fastrec.data.reading.identifiers import NO_VALUE, Complain

Blame = Callable[[np.ndarray, str], None]

DAY = 86_400
MISSING = np.iinfo(np.int64).min

_MONTHS = [
    "jan january januar janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar févr février febrero febbraio fev fevereiro februari",
    "mar march mär mrz märz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
]
_MONTH_OF = {name: n for n, names in enumerate(_MONTHS, start=1) for name in names.split()}
_MONTH = "|".join(_MONTH_OF)
_CLOCK = (
    r"(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?:(?P<half>[ap])\.? ?m\.?)?\s*(?:[a-z]{1,4})?\s*"
    r"(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?(?: [a-z]{3,4}| \(.*\))?"
)
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>\d{{1,4}}|{_MONTH})(?:st|nd|rd|th)?[-/. 年]+"
    rf"(?P<b>\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/., 月]+(?P<c>\d{{1,4}})[.日]?"
    rf"(?:(?:t|[ ,_-]+(?:at )?){_CLOCK})?"
)
_COMPACT = r"^((?:19|20)\d\d)([01]\d)([0-3]\d)"
_NUMBER = r"\d{1,19}(?:[.,]\d+)?(?:e\+?\d\d?)?"
_EARLIEST = -170 * 365 * DAY  # before 1800, a date is a placeholder
_EXCEL_EPOCH = 25_569  # 1 January 1970 as a spreadsheet counts days
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def looks_like_date(text: str) -> bool:
    found = re.fullmatch(_DATE, text.lower())
    return bool(found and (len(found["a"]) > 2 or len(found["c"]) > 2 or "/" in text))


def looks_like_clock(text: str) -> bool:
    return ":" in text and bool(re.fullmatch(f"(?:1899-12-3[01][ t])?{_CLOCK}", text.lower()))


@dataclass
class Moments:
    """Seconds since 1970 on the shop's own clock, or MISSING, and how far that is ahead of UTC."""

    local: np.ndarray
    offset: np.ndarray

    def at(self, codes: np.ndarray) -> Moments:
        return Moments(np.append(self.local, MISSING)[codes], np.append(self.offset, 0)[codes])


def parse_dates(
    column: Column,
    needed: np.ndarray,
    dayfirst: bool | None,
    date_format: str | None,
    complain: Complain,
    notes: list[str],
) -> Moments:
    """A moment per distinct value. An unreadable one is an error if a `needed` line has it."""
    values = column.values
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        return _from_timestamps(values)

    if column.is_text and not date_format:
        with suppress(pa.ArrowInvalid):  # plain ISO dates, which can be millions, need no pattern
            moments = _from_timestamps(values.cast(pa.timestamp("us")))
            if moments.local.min() >= _EARLIEST:
                return moments

    def blame(marked: np.ndarray, problem: str) -> None:
        if marked.any() and (lines := column.where(marked) & needed).any():
            line = int(lines.argmax())
            raise complain(line, f"the date {column.at(line)!r:.60} {problem}")

    text, advice = column.text, "correct it, or give date_format="
    if date_format:
        moments, advice = _by_format(text, date_format), f"it is not written {date_format!r}"
    else:
        text = pc.replace_substring_regex(pc.utf8_lower(text), r"[\s\pZ]+", " ")
        text = pc.replace_substring_regex(text, _COMPACT + r"(?:\.0)?$", r"\1-\2-\3")
        text = pc.replace_substring_regex(
            text, _COMPACT + r"[t ]?(\d\d):?(\d\d):?(\d\d)(z?)$", r"\1-\2-\3 \4:\5:\6\7"
        )
        parts = _Parts(text, _DATE)
        days, order = _settle_order(parts, dayfirst, blame)
        notes += [f"dates are {order}"] * bool(order)
        clock = parts.clock()
        valid = (days != MISSING) & (clock.local != MISSING)
        moments = Moments(np.where(valid, days * DAY + clock.local, MISSING), clock.offset)
        if (numeric := matches(text, _NUMBER)).any():
            spelt = pc.replace_substring(text.filter(numeric), ",", ".")
            numbers = spelt.cast(pa.float64()).to_numpy()
            moments.local[numeric] = _from_numbers(numbers, alone=not valid.any(), notes=notes)
    blame((moments.local == MISSING) & ~matches(text, NO_VALUE), f"cannot be read: {advice}")
    return moments


def parse_clocks(column: Column, needed: np.ndarray, complain: Complain) -> Moments:
    """The seconds since midnight of each distinct value."""
    if pa.types.is_duration(column.values.type):
        seconds = column.values.to_numpy().astype("m8[s]").astype(np.int64)
        return Moments(seconds, np.zeros_like(seconds))
    text = pc.replace_substring_regex(pc.utf8_lower(column.text), r"[\s\pZ]+", " ")
    clocks = _Parts(text, f"(?:1899-12-3[01][ t])?{_CLOCK}").clock()
    if (unread := column.where(clocks.local == MISSING) & needed).any():
        line = int(unread.argmax())
        raise complain(line, f"the time {column.at(line)!r:.60} cannot be read: write it as 14:30")
    return clocks


class _Parts:
    """The named groups of a pattern in each of many texts."""

    def __init__(self, text: pa.Array, pattern: str) -> None:
        self._groups = pc.extract_regex(text, f"^{pattern}$")
        self.matched = self._groups.is_valid().to_numpy(zero_copy_only=False)

    def each(self, group: str, convert: Callable[[str], int]) -> np.ndarray:
        column = Column.of(pc.struct_field(self._groups, group))
        converted = [convert(value) for value in column.values.to_pylist()]
        return column.spread(np.array(converted, dtype=np.int64), 0)

    def number(self, group: str) -> np.ndarray:
        return self.each(group, lambda text: _MONTH_OF.get(text) or int(text))

    def clock(self) -> Moments:
        hour, minute, second = (self.number(group) for group in ("hour", "minute", "second"))
        half = self.each("half", " ap".index)
        valid = self.matched & (hour <= 24) & (minute < 60) & (second <= 60)
        hour = np.where(half > 0, hour % 12 + 12 * ((half == 2) | (hour > 12)), hour)
        zone = self.number("zone_hour") * 3600 + self.number("zone_minute") * 60
        offset = zone * self.each("sign", lambda sign: -1 if sign == "-" else 1)
        return Moments(np.where(valid, hour * 3600 + minute * 60 + second, MISSING), offset)


def _year(text: str) -> int:
    year = int(text) if text.isdigit() else 0
    return year if len(text) > 2 else year + (2000 if year < 70 else 1900)


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Days since 1970, or MISSING for a date that no calendar has."""
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]").astype(np.int64) + day - 1
    real = (month >= 1) & (month <= 12) & (days.astype("M8[D]").astype("M8[M]") == months)
    return np.where(real & (days * DAY >= _EARLIEST), days, MISSING)


def _settle_order(parts: _Parts, dayfirst: bool | None, blame: Blame) -> tuple[np.ndarray, str]:
    """Each value's day, in the one order of day and month that fits the whole column."""
    a, b, c = (parts.number(group) for group in "abc")
    a_is_month, b_is_month = (parts.each(group, str.isalpha) > 0 for group in "ab")
    year_first = (parts.each("a", len) == 4) & ~a_is_month
    first, last = parts.each("a", _year), parts.each("c", _year)
    ymd, dmy, mdy = _days(first, b, c), _days(last, b, a), _days(last, a, b)
    days = np.select(
        [~parts.matched, year_first, a_is_month, b_is_month], [MISSING, ymd, mdy, dmy], MISSING
    )
    open_ = parts.matched & ~(year_first | a_is_month | b_is_month)
    if not open_.any():
        return days, ""

    fits = {True: open_ & (dmy != MISSING), False: open_ & (mdy != MISSING)}
    if dayfirst is None:
        only_day, only_month = fits[True] & ~fits[False], fits[False] & ~fits[True]
        dayfirst = bool(only_day.sum() >= only_month.sum())
        if (c[open_] < 100).all() and (ymd[open_] != MISSING).all():
            read = (dmy if dayfirst else mdy)[open_]
            if (read == MISSING).any() or np.ptp(ymd[open_]) + 366 < np.ptp(read):
                blame(open_, "may start with its year: give date_format=, such as '%y-%m-%d'")
        if not only_day.any() and not only_month.any():
            blame(
                open_ & (dmy != mdy),
                "can be read day first or month first, and so can every other: "
                "give dayfirst=True or dayfirst=False",
            )
    order = "day first" if dayfirst else "month first"
    blame(fits[not dayfirst] & ~fits[dayfirst], f"cannot be read {order}, as the column is")
    return np.where(open_, dmy if dayfirst else mdy, days), order


def _from_numbers(numbers: np.ndarray, alone: bool, notes: list[str]) -> np.ndarray:
    """Spreadsheet days, Unix time in any unit, or a plain count of days."""
    seconds = np.full(len(numbers), MISSING)
    small = numbers < 20_000
    if alone and (small.all() or small.sum() > 1) and numbers.max() < 2_000_000:
        notes.append("the times are plain numbers, taken as days from 1970-01-01")
        return np.round(numbers * DAY).astype(np.int64)
    serial = (numbers >= 20_000) & (numbers < 80_000)
    seconds[serial] = np.round((numbers[serial] - _EXCEL_EPOCH) * DAY)
    for per_second in _PER_SECOND.values():
        unix = (numbers >= 1e8 * per_second) & (numbers < 5e9 * per_second)
        seconds[unix] = numbers[unix] // per_second
    return seconds


def _from_timestamps(values: pa.Array) -> Moments:
    def seconds(stamps: pa.Array) -> np.ndarray:
        return stamps.to_numpy(zero_copy_only=False).astype("M8[s]").astype(np.int64)

    utc = seconds(values)
    local = seconds(pc.local_timestamp(values)) if getattr(values.type, "tz", None) else utc
    return Moments(local, local - utc)


def _by_format(text: pa.Array, date_format: str) -> Moments:
    # Arrow's strptime would accept 30 February.
    moments = Moments(np.full(len(text), MISSING), np.zeros(len(text), dtype=np.int64))
    for at, value in enumerate(text.to_pylist()):
        try:
            moment = datetime.datetime.strptime(value, date_format)
        except (ValueError, re.error):
            continue
        moments.local[at] = moment.replace(tzinfo=datetime.UTC).timestamp()
        moments.offset[at] = (moment.utcoffset() or datetime.timedelta()).total_seconds()
    return moments
