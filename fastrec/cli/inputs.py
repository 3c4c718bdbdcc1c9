"""Reading what the command line names."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import fastrec
from fastrec.cli.errors import MisuseError
from fastrec.cli.options import Filters, ReadOptions
from fastrec.cli.terminal import working
from fastrec.cli.text import note
from fastrec.options import option

if TYPE_CHECKING:
    from fastrec.data.baskets import Baskets
    from fastrec.data.ids import StoredId
    from fastrec.data.reading.options import Options
    from fastrec.models.base import Model

DATA_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".gz"}
# In a list of items to leave out, a quantity of 0 is no reason to skip the line.
ANY_QUANTITY: Options = {"quantity": False}


def read_orders(files: Sequence[Path], reading: ReadOptions, filters: Filters) -> Baskets:
    """The baskets that pass the filters, with an account of them on standard error."""
    with working("reading"):
        baskets = fastrec.read(list(files), **read_options(reading, filters))
    for line in str(baskets.report).splitlines():
        note(line)
    baskets = filtered(baskets, filters)
    note(f"{'after filters' if filters.given() else 'found'}: {summary(baskets)}")
    return baskets


def read_options(reading: ReadOptions, filters: Filters) -> Options:
    dropped = [*(filters.drop_items or ()), *_items_to_drop(filters.drop_file)]
    return reading.given() | {
        "drop_items": dropped or None,
        "drop_customers": filters.drop_customers,
        "until": filters.until,
    }


def filtered(baskets: Baskets, filters: Filters) -> Baskets:
    kept = baskets.filter(**filters.given()) if filters.given() else baskets
    if not len(kept):
        given = " ".join(option(name, value) for name, value in filters.given().items())
        raise ValueError(f"{given} leaves none of {summary(baskets)}")
    return kept


def _items_to_drop(path: Path | None) -> list[StoredId]:
    """The distinct items of a list, or of a table's item column."""
    if path is None:
        return []
    from fastrec.data.reading import read_carts

    return list(dict.fromkeys(read_carts(path, **ANY_QUANTITY).items.tolist()))


def load_model(path: Path, threads: int | None) -> Model:
    if path.suffix.lower() in DATA_SUFFIXES:
        raise MisuseError(f"{path} looks like data, not a model: make one with fastrec fit")
    return fastrec.load(path).set_params(threads=threads)


def summary(baskets: Baskets) -> str:
    return repr(baskets).splitlines()[0].removeprefix("Baskets: ")
