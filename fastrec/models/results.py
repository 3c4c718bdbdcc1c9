"""Recommendations in the shop's own ids."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastrec.models.catalogue import Catalogue

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False, slots=True)
class Recommendations:
    """Items, best first. `names` is None if the data had none, and `unknown` lists the ids in
    the basket that the model has never seen."""

    items: list[Any]
    scores: np.ndarray
    names: list[str] | None
    unknown: list[Any]

    @classmethod
    def of(
        cls, catalogue: Catalogue, codes: np.ndarray, scores: np.ndarray, unknown: list[Any]
    ) -> Recommendations:
        if codes[-1] < 0:
            codes, scores = codes[codes >= 0], scores[codes >= 0]
        names = None if catalogue.names is None else catalogue.names.take(codes).tolist()
        return cls(catalogue.items.values.take(codes).tolist(), scores, names, unknown)

    def to_frame(self) -> pd.DataFrame:
        """The columns `rank, item, score`, and `name` where names are known."""
        import pandas as pd

        columns = {"rank": np.arange(1, len(self) + 1), "item": self.items, "score": self.scores}
        frame = pd.DataFrame(columns if self.names is None else {**columns, "name": self.names})
        frame.attrs["unknown"] = self.unknown
        return frame

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __repr__(self) -> str:
        lines = [f"Recommendations: {len(self)} item{'s' * (len(self) != 1)}"]
        for place, item in enumerate(self.items[:20]):
            name = f"  {self.names[place]!r}" if self.names and self.names[place] else ""
            lines.append(f"{place + 1:4}. {item!r}{name}  ({self.scores[place]:.4g})")
        if len(self) > 20:
            lines.append("      ...")
        if self.unknown:
            lines.append(f"  unknown: {self.unknown!r:.200}")
        return "\n".join(lines)


def batch_frame(
    catalogue: Catalogue,
    codes: np.ndarray,
    scores: np.ndarray,
    customers: Sequence[Any] | None,
    unknown: list[Any],
) -> pd.DataFrame:
    """A row for each recommendation of each query."""
    import pandas as pd

    offered = codes >= 0
    queries, places = np.nonzero(offered)
    codes = codes[offered]

    def lookup(values: np.ndarray) -> Any:
        # Turning text into a column costs by the string, so the shorter side is converted.
        return values[codes] if len(codes) < len(values) else pd.Series(values).array.take(codes)

    columns = {
        "query": queries,
        "customer": None if customers is None else _customer_column(customers).take(queries),
        "rank": places + 1,
        "item": lookup(catalogue.items.values),
        "score": scores[offered],
    }
    if catalogue.names is not None:
        columns["name"] = lookup(catalogue.names)
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs["unknown"] = unknown
    return frame


def _customer_column(customers: Sequence[Any]) -> Any:
    import pandas as pd

    column = pd.Series(customers)
    # Whole numbers beside a None would become floats, and long ids would lose digits.
    return pd.array(customers) if column.dtype.kind == "f" else column.array
