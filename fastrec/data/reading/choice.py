"""Which columns could fill which role, judged by the header and the first rows."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby

from fastrec.data.reading.dates import looks_like_clock, looks_like_date
from fastrec.data.reading.grid import NOT_AN_ITEM, are_baskets, are_numbered
from fastrec.data.reading.options import NAMEABLE, Options, named_columns
from fastrec.data.reading.table import SourceTable, column_error, listing
from fastrec.data.reading.words import VALUES, is_a, key, positions_named, roles_of, spellings
from fastrec.options import option

Positions = dict[str, list[tuple[int, int]]]  # role -> (rank, position), the surest first

MARKS = ("status", "kind", "event", "bought", "cancelled", "returned")
GIVEN, GUESSED = -9, 99  # the ranks of a column that the caller named, or known by its values
TO_FRAME = ["basket", "customer", "item", "time", "count"]

_SWITCHED_OFF_WITH = {"time": ["clock", "visit"], "quantity": ["amount", "price"], "status": MARKS}
_TICKS = {*VALUES["yes"], *VALUES["no"]}


def roles_in(table: SourceTable, options: Options) -> set[str]:
    """The roles that a table's header and the caller's names can fill."""
    roles = {"item" if role == "numbered" else role for role in _by_name(table)}
    named = named_columns(options)
    return roles | {role for role in named if positions_named(named[role], table.header)}


def kind_of(table: SourceTable, options: Options) -> str:
    """Whether a table has "lines", "orders" without their items, or something "other"."""
    roles = roles_in(table, options)
    if "item" not in roles and "basket" in roles:
        return "orders"
    if "item" in roles and ("basket" in roles or "customer" in roles):
        return "lines"
    # Products and customers come once each. Any other table may be lines under unusual names.
    once_each = any(all_differ(table.sample(at)) for at in range(len(table.header))[:3])
    headless = table.header[:1] == ["#1"] or any(map(names_a_list, table.header))
    products = table.lists_products and "item" in roles
    return "other" if products or (once_each and not headless) else "lines"


def candidates(table: SourceTable, options: Options) -> Positions:
    """The columns worth loading for each role."""
    found = _by_name(table)
    _sort_out_times(table, found)
    named = {role: _position(table, role, name) for role, name in named_columns(options).items()}
    for role in found.keys() - {"visit"}:
        found[role] = sorted(each for each in found[role] if each[1] not in named.values())
    for role in (role for role in NAMEABLE if options.get(role) is False):
        found.update({off: [] for off in (role, *_SWITCHED_OFF_WITH.get(role, ()))})
    for role, at in named.items():
        own = [mark for mark in MARKS if role == "status" and mark in roles_of(table.header[at])]
        found[role] = []
        found[own[0] if own else role] = [(GIVEN, at)]

    if "item" in named:
        found["numbered"] = []
        # The products' names do not describe categories or brands.
        has_ids = any("item" in each and "name" not in each for each in map(roles_of, table.header))
        if has_ids and "item" not in roles_of(table.header[named["item"]]) and "name" not in named:
            found["name"] = []
    elif len(found["numbered"]) > 1 or (found["numbered"] and not found["item"]):
        found["item"], found["name"] = [], []
    elif found["item"]:
        found["numbered"] = []
    elif spread := _items_across(table, options, set(named.values())):
        across = {at for each in spread.values() for _, at in each}
        for role in found:
            found[role] = [each for each in found[role] if each[1] not in across]
        found.update(spread)
    else:  # a column "basket" that holds the items themselves
        found["item"] = [each for each in found["basket"] if _holds_lists(table, each[1])]
        found["basket"] = [each for each in found["basket"] if each not in found["item"]]

    found["attribute"] = [
        (0, at) for at, name in enumerate(table.header) if is_a("attribute", name)
    ]
    for role in ("amount", "price", "store", "till", "clock", "visit", "line", "parent"):
        del found[role][1:]
    if not found["basket"]:
        found["till"] = []
    if not found["parent"]:
        found["line"] = []
    return {role: columns for role, columns in found.items() if columns}


def all_differ(values: list[str]) -> bool:
    return len(set(values)) == len(values)


def names_a_list(name: str) -> bool:
    return key(name) in spellings("LIST|basket|cart")


def _by_name(table: SourceTable) -> Positions:
    found: Positions = defaultdict(list)
    for at, name in enumerate(table.header):
        for role, rank in roles_of(name).items():
            found[role].append((rank, at))
    keys = [key(name) for name in table.header]
    if keys == TO_FRAME:
        found["count"].append((0, keys.index("count")))
    if "lineitemname" in keys and "name" in keys:  # Shopify calls the order's number its name
        found["basket"].append((-1, keys.index("name")))
    if "id" in keys and "basket" not in found:
        nested = any(re.search(r"(items|products|lines)\.", name) for name in table.header)
        if nested or (
            "item" not in found and key(table.title).startswith(tuple(spellings("ORDER")))
        ):
            found["basket"].append((0, keys.index("id")))  # a record for each order
    return found


def _holds_lists(table: SourceTable, at: int) -> bool:
    return names_a_list(table.header[at]) and not any(map(str.isdigit, table.sample(at)))


def _position(table: SourceTable, role: str, name: str) -> int:
    positions = positions_named(name, table.header)
    if len(positions) == 1:
        return positions[0]
    problem = f"there is no column {name!r} for {option(role)}"
    if positions:
        place = option(role, f"#{positions[0] + 1}")
        problem = f"several columns are called {name!r}: give its place, as {place}"
    raise column_error(table.name, problem, table.header)


def _mostly(table: SourceTable, at: int, test: Callable[[str], object]) -> bool:
    sample = table.sample(at)[:20]
    return 2 * sum(bool(test(value)) for value in sample) > len(sample)


def _sort_out_times(table: SourceTable, found: Positions) -> None:
    """Tell times of day from dates, and find a date under an unusual name by its values."""
    named, found["time"] = found["time"], []
    in_months = "month" in map(key, table.header)
    for rank, at in named:
        name = key(table.header[at])
        digits = [re.fullmatch(r"\d{1,2}([0-5]\d){0,2}", value) for value in table.sample(at)]
        as_1430 = len(named) > 1 and name.endswith("time") and all(digits)
        if as_1430 or _mostly(table, at, looks_like_clock):
            found["clock"].append((rank, at))
        elif (
            name not in ("day", "data")
            or _mostly(table, at, looks_like_date)
            or (name == "day" and not in_months and _mostly(table, at, str.isdigit))
        ):
            found["time"].append((rank, at))
    if all(key(table.header[at]) == "day" for _, at in found["time"]):
        found["time"] = [
            (GUESSED, at)
            for at, name in enumerate(table.header)
            if not roles_of(name)
            and not any(word in key(name) for word in VALUES["other_dates"])
            and _mostly(table, at, looks_like_date)
        ] or found["time"]


def _items_across(table: SourceTable, options: Options, named: set[int]) -> Positions:
    """The columns of a one-hot matrix, or those of a frame that has a basket in each row."""
    free = [at for at in range(len(table.header)) if at not in named]
    if len(ticks := _tick_columns(table, free)) > 1:
        return {"ticked": [(0, at) for at in ticks]}
    rows = [[row[at] for at in free if at < len(row)] for row in table.head]
    unnamed = not named and not table.is_csv and not any(map(roles_of, table.header))
    if options.get("layout") == "baskets" or (unnamed and rows and are_baskets(rows)):
        of_items = free[1:] if rows and are_numbered(rows) else free
        return {"numbered": [(0, at) for at in of_items]}
    return {}


def _tick_columns(table: SourceTable, free: list[int]) -> list[int]:
    """The columns of yes and no, if every other column only says whose row it is, or when."""
    cells = {at: [value.lower() for value in table.sample(at)] for at in free if table.header[at]}
    roles = {at: roles_of(table.header[at]).keys() for at in cells}
    keys = {at for at in cells if at < 3 and roles[at] & {"basket", "customer", "time"}}
    ticks = {at for at in cells if _TICKS.issuperset(cells[at])} - keys
    # Numbers of units serve as ticks too, where most of them are 0.
    counts = {at for at in cells if all(map(str.isdigit, cells[at]))} - keys
    counts -= {at for at in counts if "line" in roles[at] or table.header[at] == "Unnamed: 0"}
    if 5 * sum(cells[at].count("0") for at in counts) > 2 * len(counts) * len(table.head):
        ticks |= counts
    others = [at for at in cells if at not in ticks]
    numbering = [at for at in others if "basket" in roles[at] or not roles[at]]
    described = all((at == 0 or roles[at]) and all_differ(cells[at]) for at in numbering)
    return sorted(ticks) if described and table.head and table.header[0] != "#1" else []


def refusal(table: SourceTable, options: Options, lacking: str) -> ValueError:
    """The error for a table with no column for a role, with the options that would read it."""
    header, found = table.header, candidates(table, options)
    taken = {at for role, each in found.items() if role != "attribute" for _, at in each}
    samples = {at: table.sample(at) for at in range(len(header)) if at not in taken}
    ids = {at: sample for at, sample in samples.items() if _could_be_ids(sample)}
    runs = {at: len(list(groupby(sample))) for at, sample in ids.items()}
    guesses = {}
    if len(ids) > (lacking == "item") and not {"basket", "customer"} & found.keys():
        # An order's number stays the same for a few rows, and then never comes again.
        steady = [at for at in ids if 1 < runs[at] == len(set(ids[at])) < len(ids[at])]
        guesses["basket"] = min(steady or ids)
    if lacking == "item" and (rest := [at for at in ids if at not in guesses.values()]):
        worded = [at for at in rest if not NOT_AN_ITEM.fullmatch(ids[at][0])]
        guesses["item"] = max(worded or rest, key=runs.__getitem__)

    bare = header[:1] == ["#1"] or all(map(str.isdigit, header))
    names = {role: f"#{at + 1}" if bare else header[at] for role, at in guesses.items()}
    problem = f"no column has a usual name for the {lacking}: use the option {option(lacking)}"
    problem = "there is no header: give the columns' places" if bare else problem
    if lacking in names:
        problem += f", as in {' and '.join(option(*each) for each in names.items())}"
    if bare and len(ids) == len(header):
        problem += f". If each row lists a basket's items, give {option('layout', 'baskets')}"
    if bare and table.head:
        return ValueError(f"{table.name}: {problem}. The first row is {listing(table.head[0])}")
    return column_error(table.name, problem, header)


def _could_be_ids(sample: list[str]) -> bool:
    flags = {"true", "false", "yes", "no"}.issuperset(map(str.lower, sample))
    measured = any(re.fullmatch(r".*\d:\d\d.*|-?\d+[.,]\d*[1-9]\d*", value) for value in sample)
    return not (flags or measured or any(map(looks_like_date, sample)))
