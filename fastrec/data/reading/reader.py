"""`read`: the steps from a source to baskets, in order."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.baskets import Baskets, baskets_to_drop, items_to_drop
from fastrec.data.grouping import compact, first_of, group_pairs, places_in_runs
from fastrec.data.ids import Ids
from fastrec.data.items import ItemTable
from fastrec.data.limits import MAX_BASKET_SIZE
from fastrec.data.reading import purchases
from fastrec.data.reading.choice import TO_FRAME
from fastrec.data.reading.column import Column
from fastrec.data.reading.identifiers import cleaned_ids, in_natural_order
from fastrec.data.reading.lines import Lines, load_lines
from fastrec.data.reading.names import item_names
from fastrec.data.reading.options import Options, Source, checked
from fastrec.data.reading.orders import group_runs
from fastrec.data.reading.parts import titles
from fastrec.data.reading.runs import Runs, find_runs
from fastrec.data.reading.sequence import by_time, by_visits, check_last_dates, start_times
from fastrec.data.reading.statuses import Statuses
from fastrec.data.report import Report
from fastrec.options import option


def read(source: Source, **options: Unpack[Options]) -> Baskets:
    """Read a shop's orders, with a line for each purchase or a basket on each line.

    Whatever is not given is found from the data, and what is unclear is an error that names the
    option to give. All the options are keywords.

    Parameters
    ----------
    source : path, frame, cursor or list
        One of these:

        - A file: CSV, TSV, Parquet, Arrow, Excel, OpenDocument or JSON, compressed or not. Or a
          folder, a pattern such as ``"2024-*.csv"``, or an open file.
        - A pandas or polars frame, a lazy polars frame, an Arrow table or anything else that
          gives an Arrow stream, a dict of columns, or a 2-D array.
        - A database cursor after its ``execute``, a SQLAlchemy result, or their rows.
        - A list of files, frames or cursors, or a list or Series of baskets.
    item, basket, customer, time : str or False, optional
        The columns of the item's id, the order number, the customer's id and the date. Give a name,
        or ``"#3"`` for the third. False does without the column, except for `item`.
    name, quantity, status, price : str or False, optional
        Likewise the columns of the item's name, the quantity (0 or less is no purchase), the status
        or event, and the price of one unit.
    products : path, frame or False, optional
        A table of products: a column of ids, and any others. By default one that lies beside the
        orders is used. False does without.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February.
    date_format : str, optional
        A ``strptime`` format, for unusual dates.
    until : str or date, optional
        The last day to read. Without it, a few dates far beyond the others are an error.
    keep_statuses, drop_statuses : str or list of str, optional
        Statuses or events that are purchases, or are none, whatever they are called.
    guests : iterable of ids, optional
        The customer ids that stand for nobody in particular, in place of those that would be found.
    drop_items : iterable of ids, optional
        Items to leave out, such as postage. An id that is not in the data gets a warning.
    drop_customers : iterable of ids, optional
        People to erase. Their lines have no say in any item's name, attributes or price, and an
        item that nobody else bought goes too. An id with no purchase is an error.
    layout : {"lines", "baskets"}, optional
        "lines" for a table with a header, and "baskets" for lines that only list items.
    item_separator : str, optional
        What joins several items in one cell.
    separator, encoding : str, optional
        Those of a text file, such as ``";"`` and ``"cp1252"``.
    sheet : str or list of str, optional
        The sheets of a workbook that hold the orders.

    Returns
    -------
    Baskets
        The purchases. Print them to see what was chosen and left out.

    Examples
    --------
    >>> import fastrec as fr
    >>> import pandas as pd
    >>> orders = pd.DataFrame({"order_id": [1, 1, 2], "sku": ["tea", "jam", "tea"]})
    >>> fr.read(orders)
    Baskets: 2 baskets (2 by guests), 0 customers, 2 items
      read: 3 lines from the frame
      columns: item='sku', basket='order_id'
    >>> len(fr.read([["tea", "jam"], ["tea"]]))
    2
    """
    return read_in_full(source, options).baskets


@dataclass
class Reading:
    """Baskets, and the basket and item of each line that was kept."""

    baskets: Baskets
    lines: Lines
    basket_codes: np.ndarray
    item_codes: np.ndarray

    def leave_out(self, baskets: np.ndarray, reason: str) -> None:
        """Leave out the lines of the baskets in a mask. The rest must then be assembled again."""
        unwanted = self.lines.keep.copy()
        unwanted[self.lines.keep] = baskets[self.basket_codes]
        self.lines.leave_out(unwanted, reason)


def read_in_full(source: Source, options: Options) -> Reading:
    from fastrec.data import item_facts, products  # which import this package to open tables

    with ExitStack() as cleanup:
        lines = load_lines(source, checked(options), cleanup)
        if "item" not in lines.columns:
            advice = f"name another with the option {option('item')}"
            raise ValueError(f"{lines.source}: the item column is blank: {advice}")
        statuses = Statuses(lines)
        runs, never_sold = _keep_purchases(lines, statuses)
        item = lines.columns["item"]
        seen, not_for_sale = item.ids, list(item.ids.take(never_sold))
        listed = products.find_products(lines, seen.take(item.used_by(lines.keep)), cleanup)
        if (unwanted := options.get("drop_items")) is not None:
            known = listed.items.starting_with(ItemTable(seen)).ids if listed else seen
            dropped = items_to_drop(known, unwanted)
            not_for_sale += known.take(dropped)
            lines.leave_out(item.where(dropped[: len(seen)]), "drop_items")

        reading = _assemble(lines, runs, statuses)
        if (erased := options.get("drop_customers")) is not None:
            sold = reading.baskets.item_ids
            reading.leave_out(baskets_to_drop(reading.baskets, erased), "drop_customers")
            reading = _assemble(lines, runs, statuses)
            not_for_sale += sold.take(~sold.mask(reading.baskets.item_ids))
        if (until := options.get("until")) is not None:
            late = np.arange(len(reading.baskets)) >= len(reading.baskets.filter(until=until))
            if late.any():
                reading.leave_out(late, f"after {option('until', until)}")
                reading = _assemble(lines, runs, statuses)

    items = reading.baskets.item_ids
    table = item_facts.item_table(listed, lines, reading.item_codes, items, not_for_sale)
    if lines.beside:
        lines.notes.append(f"not read, as they hold no orders: {titles(lines.beside)}")
    columns, notes = lines.chosen | statuses.columns, tuple(lines.notes)
    report = Report(lines.source, lines.n_read, columns, {**lines.left_out}, notes, statuses.kept())
    return replace(reading, baskets=replace(reading.baskets, item_table=table, report=report))


def _keep_purchases(lines: Lines, statuses: Statuses) -> tuple[Runs, np.ndarray]:
    """Leave out all else. Also returns a mask of the items with only returns, views and such."""
    purchases.drop_remarks(lines)
    real = lines.keep.copy()
    lines.leave_out(~lines.columns["item"].filled, "no item")
    purchases.drop_components(lines)
    refunds = statuses.drop_events()
    exported = lines.chosen.get("basket") != "visit" and lines.tables[0].header != TO_FRAME
    lines.clean_ids(of_orders=exported and "basket" in lines.chosen)
    passed_over = real & ~lines.keep
    returns = purchases.take_returns(lines) | refunds
    # A line with a quantity of 0 does not say that its item is no product for sale.
    seen = lines.columns["item"].used_by(passed_over | returns | lines.keep)

    runs = find_runs(lines, real)
    for role in ("time", "clock"):
        lines.columns.pop(role, None)
    pa.default_memory_pool().release_unused()
    runs.basket = group_runs(lines, runs)
    undone = statuses.drop_orders(runs)
    lines.leave_out(purchases.in_another_file(lines, lines.keep, runs), "also in another file")
    if returns.any():
        returns &= ~purchases.in_another_file(lines, returns, runs)
        gone = purchases.returned_in_full(lines, lines.keep | undone, returns, runs)
        lines.leave_out(gone, "returned in full")
    return runs, seen & ~lines.columns["item"].used_by(lines.keep)


def _assemble(lines: Lines, runs: Runs, statuses: Statuses) -> Reading:
    keep = lines.keep
    if not keep.any():
        reasons = "; ".join(f"{n:,} {reason}" for reason, n in lines.left_out.most_common(10))
        problem = f"holds no purchases: every line is left out ({reasons})"
        raise ValueError(f"{lines.source} {problem}{statuses.advice}")
    all_kept = keep.all()
    kept = slice(None) if all_kept else keep  # a slice makes no copies
    live = np.full(len(runs), all_kept)
    if not all_kept:
        live[runs.of_line[keep]] = True
    basket, used = compact(np.where(live, runs.basket, -1), int(runs.basket.max()) + 1)
    first = first_of(basket, int(used.sum()))

    known = lines.columns.get("customer", Column.blank(0)).values
    customer_codes, customers = in_natural_order(Column(runs.customer, known).take(first))
    times = None
    if runs.moments is None:
        order = by_visits(lines, runs.starts[first], customer_codes)
    else:
        seconds = start_times(lines, runs, basket, first)
        order = by_time(seconds, customer_codes, len(customers))
        times = seconds[order].astype("M8[s]")
        lines.chosen.pop("visit", None)
        if lines.options.get("until") is None:
            check_last_dates(lines, times, runs.starts[first[order]])
    position = np.empty(len(order) + 1, dtype=np.int32)
    position[order] = np.arange(len(order), dtype=np.int32)
    basket_codes = position[basket][runs.of_line[kept]]

    item_codes, items = in_natural_order(lines.columns["item"].take(kept))
    offsets, entries, counts = group_pairs(basket_codes, item_codes, len(order), len(items))
    if (sizes := np.diff(offsets)).max() > MAX_BASKET_SIZE:
        raise lines.error(
            runs.starts[first[order[sizes.argmax()]]],
            f"this line's basket has {sizes.max():,} items, and the limit is {MAX_BASKET_SIZE:,}: "
            f"is the right column taken as {option('basket')}?",
        )
    store_codes, stores = _stores(lines, runs, runs.basket[first[order]])
    baskets = Baskets(
        offsets=offsets,
        item_codes=entries,
        counts=counts,
        customer_codes=customer_codes[order],
        item_ids=items,
        customer_ids=customers,
        basket_ids=_basket_ids(lines, runs.order[first[order]]),
        times=times,
        names=item_names(lines, item_codes, len(items)),
        stores=stores,
        store_codes=store_codes,
    )
    return Reading(baskets, lines, basket_codes, item_codes)


def _stores(lines: Lines, runs: Runs, baskets: np.ndarray) -> tuple[np.ndarray | None, Ids | None]:
    """The first store that each of `baskets` names, as codes and ids."""
    if (column := lines.columns.get("store")) is None:
        return None, None
    column = column.rows(runs.starts)
    first = first_of(np.where(column.filled, runs.basket, -1), int(runs.basket.max()) + 1)[baskets]
    # An odd store is no reason to refuse the orders.
    return in_natural_order(cleaned_ids(column.rows(first).take(slice(None))))


def _basket_ids(lines: Lines, codes: np.ndarray) -> np.ndarray:
    """The order numbers, made distinct: the second order 1001 is "1001 (2)"."""
    if "basket" not in lines.chosen:
        return np.arange(len(codes))
    numbers = lines.columns["basket"].values.take(pa.array(codes, mask=codes < 0))
    if codes.min() >= 0 and np.bincount(codes).max() == 1:
        return np.asarray(numbers.to_numpy(zero_copy_only=False))
    by_number = np.argsort(codes, kind="stable")
    turn = np.empty_like(by_number)
    turn[by_number] = 1 + places_in_runs(codes[by_number])
    text = numbers.cast(pa.string()).fill_null("unnumbered")
    again = pc.binary_join_element_wise(text, " (", pa.array(turn).cast(pa.string()), ")", "")
    return np.asarray(pc.if_else(turn > 1, again, text).to_numpy(zero_copy_only=False))
