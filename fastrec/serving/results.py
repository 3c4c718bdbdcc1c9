"""Recommendations in the shop's own ids."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from fastrec.models.catalogue import Catalogue


@dataclass(eq=False, repr=False, slots=True)
class Recommendations:
    """Items, best first. `names` is None if the data had none, and `unknown` lists the ids in
    the basket, `exclude` and `candidates` that match nothing."""

    items: list[Any]
    scores: np.ndarray
    names: list[str] | None
    unknown: list[Any]

    @classmethod
    def of(
        cls, catalogue: Catalogue, codes: np.ndarray, scores: np.ndarray, unknown: list[Any]
    ) -> Recommendations:
        if codes.item(-1) < 0:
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
