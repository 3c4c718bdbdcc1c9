"""What each item is called."""

import numpy as np

from fastrec.data.grouping import group_pairs
from fastrec.data.ids import one_spelling
from fastrec.data.reading.column import Column
from fastrec.data.reading.lines import Lines
from fastrec.data.reading.words import key


def descriptions(
    owners: np.ndarray, n_owners: int, names: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each owner's name codes and their lines, the commonest first: offsets, codes, counts."""
    both = (owners >= 0) & (names >= 0)
    if not both.all():
        owners, names = owners[both], names[both]
    offsets, codes, counts = group_pairs(owners, names, n_owners, names.max(initial=0) + 1)
    order = np.lexsort((-counts, np.repeat(np.arange(n_owners), np.diff(offsets))))
    return offsets, codes[order], counts[order]


def commonest(owners: np.ndarray, n_owners: int, column: Column) -> tuple[Column, int]:
    """Each owner's commonest value, and the number of lines that agree with their owner's."""
    offsets, codes, counts = descriptions(owners, n_owners, column.codes)
    first = np.where(np.diff(offsets) > 0, offsets[:-1], -1)
    return Column(codes, column.values).rows(first), int(counts[first[first >= 0]].sum())


def item_names(lines: Lines, item_codes: np.ndarray, n_items: int) -> np.ndarray | None:
    """Each item's commonest description, or "" if it has none."""
    if "name" not in lines.columns:
        return None
    column = lines.columns["name"].take(lines.keep)
    names, agreeing = commonest(item_codes, n_items, column)
    if not lines.options.get("name") and key(lines.chosen["name"]) in ("name", "title"):
        # A column called Name may hold people's names, and then agrees better with the buyers.
        buyers = lines.columns.get("basket") or lines.columns["customer"]
        by_buyer = commonest(buyers.codes[lines.keep], len(buyers.values), column)[1]
        if 2 * agreeing <= column.filled.sum() or agreeing <= by_buyer:
            del lines.chosen["name"], lines.columns["name"]
            return None
    return as_names(names)


def as_names(column: Column) -> np.ndarray:
    column = column.take(slice(None))
    return np.array([*map(one_spelling, column.text.to_pylist()), ""], object)[column.codes]
