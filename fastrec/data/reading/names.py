"""What each item is called."""

import numpy as np

from fastrec.data.grouping import group_pairs
from fastrec.data.ids import one_spelling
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


def item_names(lines: Lines, item_codes: np.ndarray, n_items: int) -> np.ndarray | None:
    """Each item's commonest description, or "" if it has none."""
    column = lines.columns.get("name")
    if column is None:
        return None
    name_codes = column.codes[lines.keep]
    offsets, codes, counts = descriptions(item_codes, n_items, name_codes)
    described = np.diff(offsets) > 0
    commonest = offsets[:-1][described]
    if not lines.options.get("name") and key(lines.chosen["name"]) in ("name", "title"):
        agreeing = counts[commonest].sum()
        if 2 * agreeing <= counts.sum() or agreeing <= _agreement(lines, name_codes):
            del lines.chosen["name"], lines.columns["name"]
            return None
    names = np.full(n_items, "", dtype=object)
    chosen = column.text.take(codes[commonest]).to_pylist()
    names[described] = [one_spelling(name) for name in chosen]
    return names


def _agreement(lines: Lines, name_codes: np.ndarray) -> int:
    """The lines that agree with their buyer: a column called Name may hold people's names."""
    buyers = lines.columns.get("basket") or lines.columns["customer"]
    offsets, _, counts = descriptions(buyers.codes[lines.keep], len(buyers.values), name_codes)
    return int(counts[offsets[:-1][np.diff(offsets) > 0]].sum())
