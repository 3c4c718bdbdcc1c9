"""Which column fills which role."""

from __future__ import annotations

import re
from collections import defaultdict

from fastrec.data.reading.dates import looks_like_clock, looks_like_date
from fastrec.data.reading.headers import column_error, key, names_a_list, positions_named, roles_of
from fastrec.data.reading.options import NAMEABLE, Options, named_columns
from fastrec.data.reading.table import Table

Candidates = dict[str, list[tuple[int, int]]]  # role -> (rank, position), the surest first

_OTHER_DATES = re.compile("birth|dob|signup|regist|join|since|expir|updat|modif|export|geburt")
_SWITCHED_OFF_WITH = {
    "time": ["clock"],
    "quantity": ["amount", "price"],
    "status": ["cancelled", "returned"],
}
_TO_FRAME = ["basket", "customer", "item", "time", "count"]


def candidates(table: Table, options: Options, with_prices: bool = False) -> Candidates:
    """The columns worth loading for each role, judged by the header and the first rows."""
    found: Candidates = defaultdict(list)
    for at, name in enumerate(table.header):
        for role, rank in roles_of(name).items():
            found[role].append((rank, at))
    _add_conventions(table, found)
    _sort_out_times(table, found)

    named = {role: _position(table, role, name) for role, name in named_columns(options).items()}
    for role in list(found):
        found[role] = sorted(each for each in found[role] if each[1] not in named.values())
    for role in NAMEABLE:
        if options.get(role) is False:
            for off in (role, *_SWITCHED_OFF_WITH.get(role, ())):
                found[off] = []
    found.update({role: [(0, at)] for role, at in named.items()})

    if "item" in named:
        found["numbered"] = []
        # The products' names do not describe categories or brands.
        coarser = "item" not in roles_of(table.header[named["item"]]) and _has_item_ids(table)
        if coarser and "name" not in named:
            found["name"] = []
    elif len(found["numbered"]) > 1:
        found["item"], found["name"] = [], []
    elif not found["item"]:  # a column "basket" that holds the items themselves
        found["item"] = [each for each in found["basket"] if _holds_lists(table, each[1])]
        found["basket"] = [each for each in found["basket"] if each not in found["item"]]
    if len(found["numbered"]) < 2:
        found["numbered"] = []
    if not with_prices:  # then money matters only as the sign of a return
        if found["quantity"] or found["amount"]:
            found["price"] = []
        if found["quantity"]:
            found["amount"] = []
    for role in ("amount", "price", "store", "till", "clock"):
        del found[role][1:]
    if not found["basket"]:
        found["store"], found["till"] = [], []
    return {role: columns for role, columns in found.items() if columns}


def _has_item_ids(table: Table) -> bool:
    """Whether the table has a column of item ids that its product names would belong to."""
    roles = [roles_of(name) for name in table.header]
    return any("item" in each and "name" not in each for each in roles)


def _holds_lists(table: Table, at: int) -> bool:
    return names_a_list(table.header[at]) and not any(map(str.isdigit, table.samples[at]))


def _position(table: Table, role: str, name: str) -> int:
    positions = positions_named(name, table.header)
    if len(positions) == 1:
        return positions[0]
    problem = f"there is no column {name!r} for {role}="
    if positions:
        problem = (
            f"several columns are called {name!r}: give its place, as {role}='#{positions[0] + 1}'"
        )
    raise column_error(table.name, problem, table.header)


def _add_conventions(table: Table, found: Candidates) -> None:
    keys = [key(name) for name in table.header]
    if keys == _TO_FRAME:
        found["count"].append((0, keys.index("count")))
    if "lineitemname" in keys and "name" in keys:  # Shopify calls the order's number its name
        found["basket"].append((-1, keys.index("name")))
    lines_nest = any(
        re.search(r"(items|products|lines)\.", table.header[at]) for _, at in found["item"]
    )
    if "id" in keys and lines_nest and not found["basket"]:  # a record per order
        found["basket"].append((0, keys.index("id")))


def _sort_out_times(table: Table, found: Candidates) -> None:
    """Tell times of day from dates, and find a date under an unusual name by its values."""
    named, found["time"] = found["time"], []
    for rank, at in named:
        sample = table.samples[at][:20]
        if sample and 2 * sum(map(looks_like_clock, sample)) > len(sample):
            found["clock"].append((rank, at))
        elif (
            key(table.header[at]) not in ("day", "data")
            or any(map(looks_like_date, sample))
            or (sample and all(map(str.isdigit, sample)) and max(map(int, sample)) > 31)
        ):
            found["time"].append((rank, at))
    if found["time"]:
        return
    for at, name in enumerate(table.header):
        sample = table.samples[at][:20]
        dated = 2 * sum(map(looks_like_date, sample)) > len(sample)
        if dated and not roles_of(name) and not _OTHER_DATES.search(key(name)):
            found["time"].append((0, at))
