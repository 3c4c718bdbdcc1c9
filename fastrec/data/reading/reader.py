"""`read`: the steps from a source to baskets, in order."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.baskets import Baskets, items_to_drop
from fastrec.data.grouping import compact, first_of, group_pairs, run_starts
from fastrec.data.limits import MAX_BASKET_SIZE
from fastrec.data.reading.column import Column, factorize, factorize_pairs
from fastrec.data.reading.dates import MISSING
from fastrec.data.reading.identifiers import in_natural_order, without_guests
from fastrec.data.reading.lines import Lines, load_lines
from fastrec.data.reading.names import item_names
from fastrec.data.reading.options import Options, checked
from fastrec.data.reading.orders import group_runs
from fastrec.data.reading.purchases import data_lines, drop_cancelled, drop_returns
from fastrec.data.reading.runs import Runs, find_runs
from fastrec.data.report import Report


def read(source: Any, **options: Unpack[Options]) -> Baskets:
    """Read a shop's orders, with a line per purchase or a basket per line.

    `source` is a file (CSV, TSV, Parquet, Excel or JSON Lines, compressed or not), a folder, a
    pattern, a pandas frame, an Arrow table, a list of these, or a list of baskets. Whatever is
    not given is found from the data, and what is unclear is an error. The result's repr shows
    what was chosen and left out.

    item, basket, customer, time, name, quantity, status, price
        The column for each, by name or as "#3" for the third. False means there is none.
    dayfirst, date_format
        How to read dates such as 01/02/2024, or a `strptime` format for unusual ones.
    guests
        The customer ids that stand for nobody in particular.
    drop_items
        Items to leave out, such as postage.
    layout
        "lines" for a table with a header, "baskets" for lines that only list items.
    item_separator
        What joins several items in one cell.
    separator, encoding, sheet
        For text files and workbooks.
    """
    return read_in_full(source, options).baskets


@dataclass
class Reading:
    """Baskets, and how the lines that were kept map onto them."""

    baskets: Baskets
    lines: Lines
    keep: np.ndarray
    basket_codes: np.ndarray
    item_codes: np.ndarray


def read_in_full(source: Any, options: Options, prices: bool = False) -> Reading:
    options = checked(options)
    with ExitStack() as cleanup:
        lines = load_lines(source, options, cleanup, prices=prices)
        if "item" not in lines.columns:
            raise ValueError(f"{lines.source}: the item column is blank: name another with item=")
        real = data_lines(lines)
        keep = real.copy()
        lines.leave_out(keep, ~lines.columns["item"].filled, "no item")
        lines.clean_ids(keep)
        if customers := lines.columns.get("customer"):
            lines.columns["customer"] = without_guests(
                customers, options.get("guests"), lines.notes
            )
        drop_returns(lines, keep)

        runs = find_runs(lines, real, keep, options)
        for role in ("time", "clock", "quantity"):
            lines.columns.pop(role, None)
        pa.default_memory_pool().release_unused()
        run_basket, n = group_runs(lines, runs)
        pa.default_memory_pool().release_unused()
        if lines.marks:
            basket = np.where(runs.real, run_basket, -1)[runs.of_line]
            drop_cancelled(lines, keep, basket, n)
        if runs.file[-1] and ("basket" in lines.chosen or runs.moments is not None):
            _drop_overlap(lines, keep, runs, run_basket)
        if (unwanted := options.get("drop_items")) is not None:
            codes, items = in_natural_order(lines.columns["item"])
            dropped = np.append(items_to_drop(items, unwanted), False)[codes]
            lines.leave_out(keep, dropped, "drop_items")
        if not keep.any():
            reasons = "; ".join(f"{n:,} {reason}" for reason, n in lines.left_out.items())
            raise ValueError(
                f"{lines.source} holds no purchases: every line is left out ({reasons})"
            )
        return _assemble(lines, keep, runs, run_basket, n, name_given=bool(options.get("name")))


def _drop_overlap(lines: Lines, keep: np.ndarray, runs: Runs, run_basket: np.ndarray) -> None:
    """Count a basket's item from one file only: the one that has most lines of it."""
    visit = run_basket
    if "basket" not in lines.chosen:  # two visits on one day are not an overlap
        visit = factorize_pairs(visit, factorize(runs.utc)[0])[0]
    n = int(visit.max()) + 1
    shared = np.zeros(n, dtype=bool)
    shared[visit[runs.file != runs.file[first_of(visit, n)][visit]]] = True
    at = np.flatnonzero(shared[visit][runs.of_line] & keep)
    if not len(at):
        return
    run = runs.of_line[at]
    entry, n_entries = factorize_pairs(visit[run], lines.columns["item"].codes[at])
    copy, _ = factorize_pairs(entry, runs.file[run])
    merit = (np.bincount(copy)[copy] << 32) - runs.file[run]
    best = np.zeros(n_entries, dtype=np.int64)
    np.maximum.at(best, entry, merit)
    repeated = np.zeros(len(lines), dtype=bool)
    repeated[at[merit < best[entry]]] = True
    lines.leave_out(keep, repeated, "also in another file")


def _assemble(
    lines: Lines, keep: np.ndarray, runs: Runs, run_basket: np.ndarray, n: int, name_given: bool
) -> Reading:
    kept = slice(None) if keep.all() else keep
    live = np.full(len(runs), isinstance(kept, slice))
    if not live[0]:
        live[runs.of_line[keep]] = True
    basket, used = compact(np.where(live, run_basket, -1), n)
    first = first_of(basket, int(used.sum()))

    known = lines.columns.get("customer", Column.blank(0)).values
    customer_codes, customers = in_natural_order(Column(runs.customer, known).take(first))
    order, times = np.arange(len(first)), None
    if runs.moments is not None:
        utc = runs.utc
        if (undated := (utc == MISSING) & live).any():
            problem = (
                "the date is missing: fill it in, or give time=False to go by the file's order"
            )
            raise lines.error(runs.starts[undated.argmax()], problem)
        earliest = np.append(utc[first], 0)
        np.minimum.at(earliest, basket, utc)
        seconds = earliest[:-1]
        order = _chronological(seconds, customer_codes, len(customers))
        times = seconds[order].astype("M8[s]")
    position = np.empty(len(order) + 1, dtype=np.int32)
    position[order] = np.arange(len(order), dtype=np.int32)
    basket_codes = position[basket][runs.of_line[kept]]

    item_codes, items = in_natural_order(lines.columns["item"].take(kept))
    offsets, entries, counts = group_pairs(basket_codes, item_codes, len(order), len(items))
    if (sizes := np.diff(offsets)).max() > MAX_BASKET_SIZE:
        raise lines.error(
            runs.starts[first[order[sizes.argmax()]]],
            f"this line's basket has {sizes.max():,} items, and the limit is {MAX_BASKET_SIZE:,}: "
            "is the right column taken as basket=?",
        )
    names = item_names(lines, keep, item_codes, len(items), name_given)
    report = Report(lines.source, len(lines), lines.chosen, lines.left_out, tuple(lines.notes))
    baskets = Baskets(
        offsets=offsets,
        item_codes=entries,
        counts=counts,
        customer_codes=customer_codes[order],
        items=items,
        customers=customers,
        basket_ids=_basket_ids(lines, runs.order[first[order]]),
        times=times,
        names=names,
        report=report,
    )
    return Reading(baskets, lines, keep, basket_codes, item_codes)


def _chronological(seconds: np.ndarray, customers: np.ndarray, n_customers: int) -> np.ndarray:
    """By time, then customer, then the file's order."""
    elapsed = seconds - seconds.min()
    elapsed //= max(np.gcd.reduce(elapsed), 1)  # so that years of whole days fit one key
    n = len(seconds)
    if int(elapsed.max() + 1) * (n_customers + 1) * n >= 2**63:
        return np.lexsort((customers, seconds))
    return np.sort((elapsed * (n_customers + 1) + customers + 1) * n + np.arange(n)) % n


def _basket_ids(lines: Lines, codes: np.ndarray) -> np.ndarray:
    """The order numbers, made distinct: the second order 1001 is "1001 (2)"."""
    if "basket" not in lines.chosen:
        return np.arange(len(codes))
    numbers = lines.columns["basket"].values.take(pa.array(codes, mask=codes < 0))
    if codes.min() >= 0 and np.bincount(codes).max() == 1:
        return np.asarray(numbers.to_numpy(zero_copy_only=False))
    by_number, at = np.argsort(codes, kind="stable"), np.arange(len(codes))
    turn = np.empty_like(at)
    turn[by_number] = at + 1 - np.maximum.accumulate(at * run_starts(codes[by_number]))
    text = numbers.cast(pa.string()).fill_null("unnumbered")
    again = pc.binary_join_element_wise(text, " (", pa.array(turn).cast(pa.string()), ")", "")
    return np.asarray(pc.if_else(turn > 1, again, text).to_numpy(zero_copy_only=False))
