"""Recommendations in the shop's own ids."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastrec.data.ids import Id, StoredId

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False, slots=True)
class Recommendations:
    """One list of items, best first, as a model's `recommend` gives it.

    It has a length, and iterates over its items.

    Attributes
    ----------
    items : list of int or str
        The items' ids.
    scores : numpy.ndarray
        Their scores, on the model's own scale.
    names : list of str, or None
        Their names, or None if the data says nothing to call items by.
    unknown : list of ids
        The ids that matched nothing: items in the cart, ``exclude``, ``candidates`` or ``boost``,
        and a mapping's customers who are neither the model's nor a query's.

    Examples
    --------
    >>> import fastrec as fr
    >>> fr.Popularity().fit(fr.read([["jam", "tea"], ["tea"]])).recommend(["caviar"])
    Recommendations: 2 items
       1. 'tea'  (2)
       2. 'jam'  (1)
      unknown: ['caviar']
    """

    items: list[StoredId]
    scores: np.ndarray
    names: list[str] | None
    unknown: list[Id]

    def to_frame(self) -> pd.DataFrame:
        """Give the list as a frame.

        Returns
        -------
        pandas.DataFrame
            The columns ``rank``, ``item`` and ``score``, and ``name`` where names are known. The
            unknown ids are in its ``attrs["unknown"]``.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.Popularity().fit(fr.read([["jam", "tea"], ["tea"]])).recommend().to_frame()
           rank item  score
        0     1  tea    2.0
        1     2  jam    1.0
        """
        import pandas as pd

        columns = {"rank": np.arange(1, len(self) + 1), "item": self.items, "score": self.scores}
        frame = pd.DataFrame(columns if self.names is None else {**columns, "name": self.names})
        frame.attrs["unknown"] = self.unknown
        return frame

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[StoredId]:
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
