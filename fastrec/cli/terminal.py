"""Tables, paragraphs and progress bars. Nothing that is printed is read as markup."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import TYPE_CHECKING

import typer

from fastrec.cli.text import printable
from fastrec.engine.progress import listening
from fastrec.serving.writers import Columns

if TYPE_CHECKING:
    import pandas as pd
    from rich.table import Table

_IDS = ("item", "customer", "cart")


def heading(text: str) -> None:
    print()
    paragraph(text, bold=True)


def paragraph(text: str, indent: str = "", bold: bool = False) -> None:
    width = shutil.get_terminal_size().columns
    lines = textwrap.wrap(printable(text), width - len(indent), break_on_hyphens=False)
    for line in lines:
        typer.secho(indent + line, bold=bold or None)


def columns_of(frame: pd.DataFrame) -> Columns:
    """A frame's named index and its columns, with None for what is missing."""
    flat = frame.reset_index(drop=not any(frame.index.names))
    return {
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name): (
            column.astype(object).where(column.notna(), None).tolist()
        )
        for name, column in flat.items()
    }


def show_frame(frame: pd.DataFrame) -> None:
    show_table(columns_of(frame), keys=sum(map(bool, frame.index.names)))


def show_table(columns: Columns, keys: int = 0) -> None:
    """Print every cell in full. With `keys`, a table that is too wide for the terminal continues
    below, where that many leading columns are repeated."""
    from rich.console import Console

    # With no limit on its width, rich neither wraps a cell nor cuts it short.
    console = Console(width=sys.maxsize, force_jupyter=False)
    names, room = list(columns), shutil.get_terminal_size().columns
    parts = [names[: keys + 1]]
    for name in names[keys + 1 :]:
        if keys and console.measure(_table(columns, [*parts[-1], name])).maximum > room:
            parts.append(names[:keys])
        parts[-1].append(name)
    for part in parts:
        with console.capture() as captured:  # rich would end the program itself on a closed pipe
            console.print(_table(columns, part))
        sys.stdout.write("\n" * (part is not parts[0]))
        sys.stdout.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())


def _table(columns: Columns, names: Sequence[str]) -> Table:
    """Every cell is a `Text`, which rich does not search for markup or emoji codes."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for name in names:
        numeric = name not in _IDS and all(isinstance(each, Real | None) for each in columns[name])
        table.add_column(Text(printable(name)), justify="right" if numeric else "left")
    for row in zip(*(columns[name] for name in names), strict=True):
        table.add_row(*map(Text, map(_cell, names, row)))
    return table


def _cell(column: str, value: object) -> str:
    if value is None:
        return "-"
    if column in _IDS or isinstance(value, bool) or not isinstance(value, Real):
        return printable(str(value))
    if isinstance(value, Integral):
        return f"{value:,}"
    if column == "score":
        return f"{value:.4f}" if abs(float(value)) >= 0.001 or not value else f"{value:.2e}"
    return f"{value:,.2f}"


@contextmanager
def working(label: str) -> Iterator[None]:
    """On a terminal, show `label` and a bar for each stage that the library reports."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    tasks = {label: bars.add_task(label, total=None)}

    def advance(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total, visible=done < total)

    with bars, listening(advance):
        yield
