"""What is in an export, and what in it only the shop can judge."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import TypedDict, Unpack

import numpy as np

from fastrec.data.baskets import Baskets, known_items
from fastrec.data.ids import StoredId
from fastrec.data.reading.names import descriptions
from fastrec.data.reading.options import Options, Source
from fastrec.data.reading.purchases import numbers
from fastrec.data.reading.reader import Reading, read_in_full
from fastrec.data.reading.words import any_of
from fastrec.options import check_whole

_EXAMPLES = 10
_HUGE = 256  # items in a basket
_FEE = re.compile(
    rf"(?:\w+ ){{0,2}}(?:{any_of('fees')})(?: (?:costs?|protection|insurance))?"
    rf"|{any_of('placeholders')}|(?:adjust|frais de|gastos de) .*",
    re.IGNORECASE,
)


class TopItem(TypedDict):
    rank: int
    item: StoredId
    name: str | None
    baskets: int
    share: float


@dataclass(frozen=True)
class Finding:
    """Things of one kind that `fastrec.inspect` has doubts about.

    Attributes
    ----------
    kind : str
        "fees", "zero_priced_baskets", "case_twins", "several_descriptions", "huge_baskets",
        "dominant_customers" or "single_items".
    count : int
        How many there are.
    message : str
        The doubt, in a sentence.
    ids : list of int or str
        All the items, baskets or customers concerned. It is empty for "single_items".
    examples : list of str
        The first ten, described.

    Examples
    --------
    >>> import fastrec as fr
    >>> fr.inspect([["tea", "Tea"], ["tea"]]).findings[0].examples
    ['tea and Tea']
    """

    kind: str
    count: int
    message: str
    ids: list[StoredId]
    examples: list[str]


@dataclass(frozen=True)
class Inspection:
    """What `fastrec.inspect` saw.

    Attributes
    ----------
    baskets : Baskets
        What `fastrec.read` would give.
    top_items : list of dict
        The items that are in most baskets. The keys are ``rank``, ``item``, ``name`` (None if it
        has none), ``baskets`` and ``share``, of all the baskets.
    findings : list of Finding
        What only the shop can judge.

    Examples
    --------
    >>> import fastrec as fr
    >>> fr.inspect([["tea", "jam"], ["tea"]], top=1).top_items
    [{'rank': 1, 'item': 'tea', 'name': None, 'baskets': 2, 'share': 1.0}]
    """

    baskets: Baskets
    top_items: list[TopItem]
    findings: list[Finding]


def inspect(source: Source, top: int = 10, **options: Unpack[Options]) -> Inspection:
    """Read orders as `read` does, and look for what the shop may want to leave out.

    Parameters
    ----------
    source
        As in `read`.
    top : int, default 10
        How many of the top items to list.
    **options
        Those of `read`.

    Returns
    -------
    Inspection
        The ``baskets``, the ``top_items`` and the ``findings``.

    Examples
    --------
    >>> import fastrec as fr
    >>> seen = fr.inspect([["tea", "postage"], ["jam", "postage"]])
    >>> [(finding.kind, finding.ids) for finding in seen.findings]
    [('fees', ['postage'])]
    """
    check_whole("top", top, 0)
    reading = read_in_full(source, options)
    baskets = reading.baskets
    sold = np.bincount(baskets.item_codes, minlength=baskets.n_items)
    ranked = np.argsort(-sold, kind="stable")
    table = known_items(baskets)
    items = baskets.items[ranked].tolist()
    labels, counts = table.labels[ranked], sold[ranked].tolist()
    top_items = [
        TopItem(
            rank=at + 1, item=items[at], name=labels[at] or None, baskets=n, share=n / len(baskets)
        )
        for at, n in enumerate(counts[:top])
    ]
    names = [""] * len(items) if table.names is None else table.names[ranked].tolist()
    findings = [
        _fees(items, names, counts),
        _free_baskets(reading),
        _case_twins(items),
        _several_descriptions(reading),
        _huge_baskets(baskets),
        _dominant_customers(baskets),
        _nothing_together(baskets),
    ]
    return Inspection(baskets, top_items, [each for each in findings if each and each.count])


def _finding(kind: str, message: str, ids: list[StoredId], examples: Iterable[str]) -> Finding:
    return Finding(kind, len(ids), f"{len(ids):,} {message}", ids, [*islice(examples, _EXAMPLES)])


def _fees(items: list[StoredId], names: list[str], sold: list[int]) -> Finding:
    fees = {}
    for at, (item, name) in enumerate(zip(items, names, strict=True)):
        if _FEE.fullmatch(" ".join(re.findall(r"[^\W\d_]+", name or str(item)))):
            called = f"{item} ({name})" if name else item
            fees[item] = f"{called}: number {at + 1:,}, in {sold[at]:,} baskets"
    message = "items look like postage, fees or placeholders; drop them if they are not for sale"
    return _finding("fees", message, [*fees], fees.values())


def _free_baskets(reading: Reading) -> Finding | None:
    columns, paid = reading.lines.columns, np.zeros(len(reading.baskets), dtype=bool)
    if not (price := columns.get("price") or columns.get("amount") or columns.get("total")):
        return None
    paid[reading.basket_codes[~price.where(numbers(price) <= 0)[reading.lines.keep]]] = True
    ids = reading.baskets.basket_ids[~paid].tolist()
    message = "baskets are priced at zero, and may be stock corrections or gifts"
    return _finding("zero_priced_baskets", message, ids, map(str, ids))


def _case_twins(items: list[StoredId]) -> Finding:
    spellings = defaultdict(list)
    for item in items:
        text = unicodedata.normalize("NFKC", str(item))
        spellings[" ".join(text.casefold().split()).rstrip(".")].append(item)
    twins = [each for each in spellings.values() if len(each) > 1]
    message = "item ids have a twin in another letter case or spacing, which counts as another item"
    examples = (" and ".join(map(str, each)) for each in twins)
    return _finding("case_twins", message, [each[0] for each in twins], examples)


def _several_descriptions(reading: Reading) -> Finding | None:
    items, lines = reading.baskets.items, reading.lines
    if (column := lines.columns.get("name")) is None:
        return None
    offsets, codes, _ = descriptions(reading.item_codes, len(items), column.codes[lines.keep])
    several = _largest_first(np.diff(offsets), over=1)
    texts = (column.text.take(codes[offsets[at] : offsets[at + 1]][:4]) for at in several)
    ids = items[several].tolist()
    examples = (f"{id}: {' / '.join(next(texts).to_pylist())}" for id in ids)
    message = "items have several descriptions; the commonest is the name"
    return _finding("several_descriptions", message, ids, examples)


def _largest_first(sizes: np.ndarray, over: int) -> np.ndarray:
    large = np.flatnonzero(sizes > over)
    return large[np.argsort(-sizes[large], kind="stable")]


def _huge_baskets(baskets: Baskets) -> Finding:
    huge = _largest_first(sizes := baskets.sizes, over=_HUGE)
    examples = (f"{baskets.basket_ids[at]}: {sizes[at]:,} items" for at in huge)
    message = f"baskets have over {_HUGE} items, and may be wholesale or several sales in one"
    return _finding("huge_baskets", message, baskets.basket_ids[huge].tolist(), examples)


def _dominant_customers(baskets: Baskets) -> Finding:
    visits = np.bincount(baskets.customer_codes + 1, minlength=baskets.n_customers + 1)[1:]
    usual, ids = np.median(visits) if len(visits) else 0, baskets.customers
    codes = np.flatnonzero((visits > len(baskets) / 20) & (visits > 20 * usual))
    examples = (f"{ids[code]}: {visits[code]:,} baskets" for code in codes)
    message = "customers have a large share of the baskets; list them as guests if they are tills"
    return _finding("dominant_customers", message, ids[codes].tolist(), examples)


def _nothing_together(baskets: Baskets) -> Finding | None:
    if baskets.sizes.max() != 1:
        return None
    message = "every basket has one item: check the basket column, or give an item separator"
    return Finding("single_items", len(baskets), message, [], [])
