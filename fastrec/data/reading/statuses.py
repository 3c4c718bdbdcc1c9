"""Which lines are purchases, as far as their statuses, events and flags tell."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from fastrec.data.grouping import factorize_pairs, first_of
from fastrec.data.reading.choice import GIVEN
from fastrec.data.reading.column import Column, matches
from fastrec.data.reading.lines import Lines
from fastrec.data.reading.lists import Candidate
from fastrec.data.reading.options import as_texts
from fastrec.data.reading.runs import Runs
from fastrec.data.reading.table import listing
from fastrec.data.reading.words import any_of
from fastrec.options import OptionError, option

# What a value says of its line. A refund is a line of its own that gives an item back.
SALE, NO_SALE, UNDONE, REFUND = range(4)

_MOST_STATUSES = 100  # a column with more values holds dates or free text
_NO_DATE = r".*\b(?:000[01]|1753|1899|190[01]|1969|1970|2999|9999)\b.*|0?1\W0?1\W00\b.*|[-0.: ]+"


@dataclass
class _Mark:
    role: str
    name: str
    column: Column
    verdicts: np.ndarray  # for each distinct value


class Statuses:
    """The columns that say what became of a line, and the caller's word on their values."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._marks = [_judged(role, each) for role, each in lines.marks if len(each.column.values)]
        for name, verdict in (("keep_statuses", SALE), ("drop_statuses", NO_SALE)):
            for status in as_texts(lines.options.get(name)):
                found = [mark.column.matches(re.escape(status.strip())) for mark in self._marks]
                if not any(each.any() for each in found):
                    known = listing(v for mark in self._marks for v in mark.column.text.to_pylist())
                    hint = known or f"none, until the option {option('status')} names a column"
                    raise OptionError(name, f"lists {status!r}, but the statuses are {hint}")
                for mark, named in zip(self._marks, found, strict=True):
                    mark.verdicts[named] = verdict
        self._marks = [m for m in self._marks if m.role != "bought" or m.verdicts.any()]
        self.columns = {"status": ", ".join(m.name for m in self._marks)} if self._marks else {}
        self.advice = ""

    def drop_events(self) -> np.ndarray:
        """Leave out views, carts and the like. Returns a mask of the refunds among them."""
        refunds, offsets = np.zeros(len(self._lines), dtype=bool), self._lines.file_offsets
        for mark in (mark for mark in self._marks if mark.role in ("event", "bought")):
            refunds |= mark.column.where(mark.verdicts == REFUND) & self._lines.keep
            self._leave_out(mark)
            logs = np.logical_or.reduceat(mark.column.filled, offsets[:-1])  # the files with it
            blank = np.repeat(logs, np.diff(offsets)) & ~mark.column.filled
            self._lines.leave_out(blank, f"{mark.name!r} is blank")
        for mark in (mark for mark in self._marks if mark.role == "kind"):
            refunds |= mark.column.where(mark.verdicts == REFUND) & self._lines.keep
        return refunds

    def drop_orders(self, runs: Runs) -> np.ndarray:
        """Leave out what was cancelled or never paid. Returns a mask of the sales undone."""
        undone = np.zeros(len(self._lines), dtype=bool)
        marks = [mark for mark in self._marks if mark.role not in ("event", "bought")]
        if not marks:
            return undone
        copy, n = factorize_pairs(runs.basket, runs.file)
        copy = np.where(runs.real, copy, -1)[runs.of_line]
        first = np.append(first_of(copy, n), 0).clip(max=len(self._lines) - 1)[copy]
        for mark in marks:
            # A column that is only ever filled on an order's first line speaks for the whole order.
            column, filled = mark.column, np.flatnonzero(mark.column.filled & (copy >= 0))
            dated = mark.role == "cancelled" and not column.matches(any_of("yes")).any()
            of_orders = "basket" in self._lines.columns and (dated or 2 * len(filled) > n)
            if of_orders and (first[filled] == filled).all():
                mark.column = Column(column.codes[first], column.values)
            undone |= mark.column.where(mark.verdicts == UNDONE) & self._lines.keep
            self._leave_out(mark)
        if runs.from_several_files and undone.any() and "basket" in self._lines.chosen:
            self._drop_earlier_copies(undone, runs)
        return undone

    def kept(self) -> dict[str, dict[str, int]]:
        counts = {mark.name: _counts(mark.column, self._lines.keep) for mark in self._marks}
        return {name: each for name, each in counts.items() if 0 < len(each) <= _MOST_STATUSES}

    def _leave_out(self, mark: _Mark) -> None:
        unwanted = mark.column.where(mark.verdicts != SALE) & self._lines.keep
        counts = _counts(mark.column, unwanted) if unwanted.any() else {}
        if len(counts) > _MOST_STATUSES or mark.role in ("cancelled", "returned"):
            self._lines.leave_out(unwanted, f"{mark.name!r} is set")
            return
        for status, n in counts.items():
            self._lines.left_out[f"{mark.name!r} is {status!r}"] += n
            self.advice = (
                f". Name those that are purchases, as in {option('keep_statuses', [status])}, "
                f"or give {option('status', False)}"
            )
        self._lines.keep &= ~unwanted

    def _drop_earlier_copies(self, undone: np.ndarray, runs: Runs) -> None:
        """A refund is final, so an export that still has the line as paid is the older one."""
        known = (runs.customer >= 0) & (runs.order >= 0)
        numbered = factorize_pairs(runs.order, runs.customer)[0] + len(runs)
        order = np.where(known, numbered, runs.basket)
        entry, n = factorize_pairs(order[runs.of_line], self._lines.columns["item"].codes)
        file, undone_in = runs.file[runs.of_line], np.full(n, -1)
        undone_in[entry[undone]] = file[undone]
        stale = (undone_in[entry] >= 0) & (undone_in[entry] != file)
        self._lines.leave_out(stale, "cancelled or refunded in another file")


def _counts(column: Column, among: np.ndarray) -> dict[str, int]:
    """The lines with each value, the commonest first."""
    counts = np.bincount(column.codes[among] + 1, minlength=len(column.values) + 1)[1:]
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return dict(zip(column.text.take(order).to_pylist(), counts[order].tolist(), strict=True))


def _judged(role: str, candidate: Candidate) -> _Mark:
    rank, name, column = candidate
    words = pc.replace_substring_regex(column.text, r"(\p{Ll})(\p{Lu})", r"\1 \2")
    words = pc.utf8_trim(pc.replace_substring_regex(words, r"[^\pL\pN]+", " "), " ")
    # A bare "type" may be the product's, such as draft beer, so only its whole value counts.
    around = "{}" if role == "kind" and rank > 0 else "(?:.* )?{}(?: .*)?"

    def says(*kinds: str) -> np.ndarray:
        """Whether a value has a word of each kind, one right after the other."""
        return matches(words, around.format(" ".join(f"(?:{any_of(kind)})" for kind in kinds)))

    yes, no = column.matches(any_of("yes")), column.matches(any_of("no", "missing"))
    bought, browsed = matches(words, any_of("purchase")), matches(words, any_of("browsing"))
    verdicts = np.where(says("unfinished") | browsed, NO_SALE, SALE)
    verdicts[says("cancelled")] = UNDONE
    verdicts[says("returned")] = REFUND if role in ("event", "kind") else UNDONE
    # "Partially refunded", "not cancelled" and "refund rejected" leave the sale as it was.
    for kind in ("returned", "cancelled"):
        verdicts[says("partly", kind) | says(kind, "partly") | says("not", kind)] = SALE
    verdicts[says("returned", "unfinished") | (says("cancelled") & says("cleared"))] = SALE
    if role == "event" or (role in ("status", "kind") and bought.any() and browsed.sum() > 1):
        role, verdicts = "event", np.select([bought, verdicts == REFUND], [SALE, REFUND], NO_SALE)
    elif role == "bought":  # a label may also be a brand or a class
        verdicts = np.where(no & ((yes | no).mean() > 0.5 or rank == GIVEN), NO_SALE, SALE)
    elif role in ("cancelled", "returned"):
        dated = column.matches(r".*\d.*") & ~column.matches(_NO_DATE) & ~no
        verdicts = np.where(yes | (dated & (role == "cancelled")), UNDONE, verdicts)
    return _Mark(role, name, column, verdicts)
