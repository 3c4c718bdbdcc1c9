"""`fastrec inspect`."""

import json
import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

import fastrec
from fastrec.cli.inputs import filtered, read_options, summary
from fastrec.cli.options import Files, Filters, Format, ShopOptions
from fastrec.cli.outputs import write
from fastrec.cli.terminal import heading, paragraph, show_table, working
from fastrec.cli.text import note, printable

if TYPE_CHECKING:
    from fastrec.data.baskets import Baskets
    from fastrec.data.reading import Finding

_REMEDIES = {"fees": "--drop-item", "dominant_customers": "--guest"}
_TOP_COLUMNS = ("rank", "item", "name", "baskets", "share")
_EXAMPLES = 3


def inspect(
    files: Files,
    *,
    top: Annotated[int, Option(metavar="N", help="How many of the top items to list.")] = 10,
    format: Format = "table",
    reading: ShopOptions,
    filters: Filters,
) -> None:
    """Show what is read from an export, and what only the shop can judge.

    Lists the columns chosen, the lines left out and why, the top items, and
    doubts such as postage sold as an item. JSON holds all of it, and CSV the
    top items.
    """
    with working("reading"):
        seen = fastrec.inspect(files, top, **read_options(reading, filters))
    baskets = seen.baskets
    kept = filtered(baskets, filters)
    lines = [*str(baskets.report).splitlines(), f"found: {summary(baskets)}"]
    if filters.given():
        lines.append(f"after filters: {summary(kept)}")
    items = {key: [row.get(key) for row in seen.top_items] for key in _TOP_COLUMNS}
    if not any(items["name"]):
        del items["name"]

    if format == "json":
        facts = _counts(baskets) | asdict(baskets.report) | {"after_filters": _counts(kept)}
        facts |= {"top_items": seen.top_items, "findings": [*map(asdict, seen.findings)]}
        print(json.dumps(facts, indent=2))
    elif format == "csv":
        for line in [*lines, *(finding.message for finding in seen.findings)]:
            note(line)
        write(items, format)
    else:
        print(*map(printable, lines), sep="\n")
        heading("Top items, before filters" if filters.given() else "Top items")
        del items["share"]
        items["% of baskets"] = [100 * row["share"] for row in seen.top_items]
        show_table(items)
        for finding in seen.findings:
            _show_finding(finding)


def _counts(baskets: "Baskets") -> dict[str, int]:
    return {"baskets": len(baskets), "customers": baskets.n_customers, "items": baskets.n_items}


def _show_finding(finding: "Finding") -> None:
    heading(finding.message)
    flag = _REMEDIES.get(finding.kind)
    examples = finding.examples if flag else finding.examples[:_EXAMPLES]
    for example in examples:
        paragraph(example, "  ")
    if (rest := len(finding.ids) - len(examples)) > 0:
        paragraph(f"and {rest:,} more (--format json lists all)", "  ")
    if flag:
        options = (f"{flag} {shlex.quote(str(each))}" for each in finding.ids[: len(examples)])
        print(printable(f"  If so, add: {' '.join(options)}"))
