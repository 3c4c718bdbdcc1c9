"""What is in an export, and what in it only the shop can judge."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.data.items import ItemTable
from fastrec.data.reading.names import descriptions
from fastrec.data.reading.options import Options
from fastrec.data.reading.purchases import numbers
from fastrec.data.reading.reader import Reading, read_in_full
from fastrec.data.reading.words import any_of
from fastrec.options import check_whole

_EXAMPLES = 10
_HUGE_BASKET = 256
_FEE = re.compile(
    rf"(?:\w+ ){{0,2}}(?:{any_of('fees')})(?: (?:costs?|protection|insurance))?"
    rf"|{any_of('placeholders')}|(?:adjust|frais de|gastos de) .*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Finding:
    """`count` things of one `kind`. `ids` lists them all, and `examples` describes the first."""

    kind: str
    count: int
    message: str
    ids: list[Any]
    examples: list[str]


@dataclass(frozen=True)
class Inspection:
    """`top_items` has the keys rank, item, name (or None), baskets and share (of baskets)."""

    baskets: Baskets
    top_items: list[dict[str, Any]]
    findings: list[Finding]


def inspect(source: Any, top: int = 10, **options: Unpack[Options]) -> Inspection:
    """Read a source as `read` does, and look for what the shop may want to leave out."""
    check_whole("top", top, 0)
    reading = read_in_full(source, options)
    baskets = reading.baskets
    sold = np.bincount(baskets.item_codes, minlength=baskets.n_items)
    items = baskets.items.values.tolist()
    table = ItemTable(baskets.items, baskets.names)
    if baskets.item_table is not None:
        table = baskets.item_table.starting_with(table)
    names = table.labels
    ranking = [
        {
            "rank": rank,
            "item": items[code],
            "name": names[code] or None,
            "baskets": int(sold[code]),
            "share": float(sold[code] / len(baskets)),
        }
        for rank, code in enumerate(np.argsort(-sold, kind="stable").tolist(), start=1)
    ]
    findings = [
        _fees(ranking),
        _free_baskets(reading),
        _case_twins(ranking),
        _several_descriptions(reading),
        _huge_baskets(baskets),
        _dominant_customers(baskets),
        _nothing_together(baskets),
    ]
    return Inspection(baskets, ranking[:top], [each for each in findings if each.count])


def _finding(kind: str, message: str, ids: list[Any], describe: Callable[[int], str]) -> Finding:
    examples = [describe(at) for at in range(min(len(ids), _EXAMPLES))]
    return Finding(kind, len(ids), f"{len(ids):,} {message}", ids, examples)


def _fees(ranking: list[dict[str, Any]]) -> Finding:
    fees = [
        row
        for row in ranking
        if _FEE.fullmatch(" ".join(re.findall(r"[^\W\d_]+", str(row["name"] or row["item"]))))
    ]

    def describe(at: int) -> str:
        row = fees[at]
        name = f" ({row['name']})" if row["name"] else ""
        return f"{row['item']}{name}: number {row['rank']:,}, in {row['baskets']:,} baskets"

    message = "items look like postage, fees or placeholders; drop them if they are not for sale"
    return _finding("fees", message, [row["item"] for row in fees], describe)


def _free_baskets(reading: Reading) -> Finding:
    paid = np.ones(len(reading.baskets), dtype=bool)
    columns = reading.lines.columns
    if price := columns.get("price") or columns.get("amount") or columns.get("total"):
        paid[:] = False
        paid[reading.basket_codes[~price.where(numbers(price) <= 0)[reading.keep]]] = True
    ids = reading.baskets.basket_ids[~paid].tolist()
    message = "baskets are priced at zero, and may be stock corrections or gifts"
    return _finding("zero_priced_baskets", message, ids, lambda at: str(ids[at]))


def _case_twins(ranking: list[dict[str, Any]]) -> Finding:
    spellings = defaultdict(list)
    for row in ranking:
        text = unicodedata.normalize("NFKC", str(row["item"]))
        spellings[" ".join(text.casefold().split()).rstrip(".")].append(row["item"])
    twins = [each for each in spellings.values() if len(each) > 1]
    message = "item ids have a twin in another letter case or spacing, which counts as another item"
    return _finding(
        "case_twins", message, [each[0] for each in twins], lambda at: " and ".join(twins[at])
    )


def _several_descriptions(reading: Reading) -> Finding:
    baskets, column = reading.baskets, reading.lines.columns.get("name")
    message = "items have several descriptions; the commonest is the name"
    if column is None:
        return _finding("several_descriptions", message, [], str)
    offsets, codes, _ = descriptions(
        reading.item_codes, baskets.n_items, column.codes[reading.keep]
    )
    several = np.flatnonzero(np.diff(offsets) > 1)
    several = several[np.argsort(-np.diff(offsets)[several], kind="stable")]
    ids = baskets.items.values[several].tolist()

    def describe(at: int) -> str:
        texts = column.text.take(codes[offsets[several[at]] : offsets[several[at] + 1]][:4])
        return f"{ids[at]}: {' / '.join(texts.to_pylist())}"

    return _finding("several_descriptions", message, ids, describe)


def _huge_baskets(baskets: Baskets) -> Finding:
    sizes = baskets.sizes
    huge = np.flatnonzero(sizes > _HUGE_BASKET)
    huge = huge[np.argsort(-sizes[huge], kind="stable")]
    ids = baskets.basket_ids[huge].tolist()
    message = (
        f"baskets have over {_HUGE_BASKET} items, and may be wholesale or several sales in one"
    )
    return _finding(
        "huge_baskets", message, ids, lambda at: f"{ids[at]}: {sizes[huge[at]]:,} items"
    )


def _dominant_customers(baskets: Baskets) -> Finding:
    visits = np.bincount(baskets.customer_codes + 1, minlength=baskets.n_customers + 1)[1:]
    usual = np.median(visits) if len(visits) else 0
    codes = np.flatnonzero((visits > len(baskets) / 20) & (visits > 20 * usual))
    ids = baskets.customers.values[codes].tolist()
    message = "customers have a large share of the baskets; list them as guests if they are tills"
    return _finding(
        "dominant_customers", message, ids, lambda at: f"{ids[at]}: {visits[codes[at]]:,} baskets"
    )


def _nothing_together(baskets: Baskets) -> Finding:
    message = "every basket has one item: check the basket column, or give an item separator"
    return Finding("single_items", len(baskets) * int(baskets.sizes.max() == 1), message, [], [])
