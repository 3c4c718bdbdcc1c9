"""What to call an item that has no name: its id, with its kind, brand and size."""

from __future__ import annotations

import re

import numpy as np

from fastrec.data.ids import Ids
from fastrec.data.text_attribute import TextAttribute

# What the headers of telling attributes hold.
KIND_HEADER = re.compile(
    "type|categor|kategor|class|commodity|aisle|group|gruppe|famil|department|section|rayon", re.I
)
BRAND_HEADER = re.compile("brand|marke(?!t)|marque|marca", re.I)
SIZE_HEADER = re.compile("size|größe|taille", re.I)
_LETTER = re.compile(r"[^\W\d_]")


def labels_from(ids: Ids, attributes: dict[str, TextAttribute], rows: np.ndarray) -> list[str]:
    """A label such as "rice (pantry)" for each of the rows, or "" if only its id is known.

    Attributes alone would not tell the items of one kind apart.
    """
    described = zip(ids.values[rows].tolist(), _descriptions(attributes, rows), strict=True)
    return [text and f"{id} ({text})" for id, text in described]


def _descriptions(attributes: dict[str, TextAttribute], rows: np.ndarray) -> np.ndarray:
    """For each of the rows, a text such as "COLD CEREAL, KIDS CEREAL, Private, 14 OZ"."""
    telling = _telling(attributes)
    if not telling or not len(rows):
        return np.full(len(rows), "", object)
    # Many items share their attributes, so each combination is written once.
    combination = np.zeros(len(rows), np.int64)
    for column in telling.values():
        extended = combination * (len(column.values) + 1) + column.codes[rows] + 1
        _, first, combination = np.unique(extended, return_index=True, return_inverse=True)
    parts = [
        _worded(header, column)[column.codes[rows[first]]] for header, column in telling.items()
    ]
    texts = [", ".join(filter(None, dict.fromkeys(each))) for each in zip(*parts, strict=True)]
    return np.array(texts, object)[combination]


def _telling(attributes: dict[str, TextAttribute]) -> dict[str, TextAttribute]:
    """The two finest kinds, a brand and a size. Columns of words go before columns of codes."""
    has_words = {
        header: any(map(_LETTER.search, column.values)) for header, column in attributes.items()
    }
    finest = sorted(attributes, key=lambda h: (not has_words[h], -len(attributes[h].values)))
    brand, size = (
        [h for h in finest if words.search(h)][:1] for words in (BRAND_HEADER, SIZE_HEADER)
    )
    others = [h for h in finest if h not in brand + size]
    kinds = [h for h in others if KIND_HEADER.search(h)] or [h for h in others if has_words[h]]
    # A fine kind such as PREMIUM says little without the one above it, such as ICE CREAM.
    kinds = [h for h in kinds[1:2] if has_words[h]] + kinds[:1]
    return {header: attributes[header] for header in kinds + brand + size}


def _worded(header: str, column: TextAttribute) -> np.ndarray:
    """The values by code, with nothing at −1. A bare number comes with its header."""
    texts = [value if _LETTER.search(value) else f"{header} {value}" for value in column.values]
    return np.array([*(" ".join(text.split()) for text in texts), ""], object)
