"""An attribute of items whose values are texts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Annotated

import numpy as np

from fastrec.data.grouping import compact
from fastrec.data.ids import id_key
from fastrec.data.shapes import Shape


def folded(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing, or as two spellings of an id do."""
    return " ".join((id_key(text) or "").casefold().split())


@dataclass(frozen=True, eq=False)
class TextAttribute:
    """An attribute such as a brand. Row r has `values[codes[r]]`, or nothing where that is −1."""

    codes: Annotated[np.ndarray, Shape("table rows", dtype=np.int32, low=-1)]
    values: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.codes.max(initial=-1) >= len(self.values):
            raise ValueError(f"an attribute has {len(self.values)} values, but a higher code")

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def folded(self) -> TextAttribute:
        """The same with one value for all the spellings of each, such as "Own" and "OWN"."""
        codes: dict[str, int] = {}
        merged = [codes.setdefault(folded(value), len(codes)) for value in self.values]
        return TextAttribute(np.array([*merged, -1], np.int32)[self.codes], tuple(codes))

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.values)}

    def without_unused_values(self) -> TextAttribute:
        codes, used = compact(self.codes, len(self.values))
        return TextAttribute(codes, tuple(compress(self.values, used)))
