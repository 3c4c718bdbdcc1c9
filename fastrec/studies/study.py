"""What a study hands back, and what both studies do alike."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fastrec.data import datasets
from fastrec.data.baskets import Baskets
from fastrec.data.files import atomic_write
from fastrec.evaluation.measure import Measurements
from fastrec.evaluation.plan import TIMES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Source = Baskets | str | PathLike[str] | None
RANKER = "BasketRanker"


@dataclass(frozen=True, repr=False)
class Study:
    """`results` has every figure, a row a model. `tables` are narrow views for a terminal, by
    title, and `notes` says which claims hold. `details` and `figures` are by file name."""

    summary: list[str]
    results: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    notes: list[str]
    details: dict[str, pd.DataFrame]
    figures: dict[str, Figure] = field(default_factory=dict)

    def write(self, out_dir: str | PathLike[str]) -> list[Path]:
        """Write results.csv, the other tables and the figures, and return their paths.

        No earlier file is replaced until all the new ones are complete.
        """
        folder = Path(out_dir).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        frames = {"results": self.results} | self.details
        paths = [folder / f"{name}.csv" for name in frames]
        paths += [folder / f"{name}.png" for name in self.figures]
        with ExitStack() as stack:
            staged = {
                path.name: stack.enter_context(atomic_write(path, private=False)) for path in paths
            }
            for name, frame in frames.items():
                frame.to_csv(staged[f"{name}.csv"], float_format="%.6g")
            for name, figure in self.figures.items():
                figure.savefig(staged[f"{name}.png"])
        return paths

    def __repr__(self) -> str:
        tables = [
            f"{title}\n{table.to_string(float_format='{:.2f}'.format, na_rep='')}"
            for title, table in self.tables.items()
        ]
        return "\n\n".join(["\n".join(self.summary), *tables, "\n".join(self.notes)])


def ta_feng(data: Source, item: str) -> Baskets:
    return data if isinstance(data, Baskets) else datasets.ta_feng(item, data)


def describe(name: str, baskets: Baskets) -> str:
    return (
        f"{name}: {len(baskets):,} baskets, {baskets.n_customers:,} customers, "
        f"{baskets.n_items:,} items"
    )


def with_published(
    measured: Measurements, published: Mapping[str, Sequence[float]], metrics: Sequence[str]
) -> pd.DataFrame:
    """`evaluate`'s frame and the paper's figures. Times are left out, so that a run repeats."""
    results = measured.table().drop(columns=list(TIMES))
    rows = {name: dict(zip(metrics, row, strict=False)) for name, row in published.items()}
    for metric, column in pd.DataFrame.from_dict(rows, orient="index").items():
        results[f"published {metric}"] = column
    return results


def beside_published(results: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Each metric, then the paper's figure under a short heading."""
    columns = {}
    for metric in metrics:
        columns[metric] = results[metric]
        short = re.sub(r"^.*[(]|[)]|^R", "", metric)  # "pop" for bHR(pop), and "@10" for R@10
        columns[f"pub. {short}"] = results[f"published {metric}"]
    return pd.DataFrame(columns)
