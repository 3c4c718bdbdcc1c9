"""One step of mining frequent itemsets: from some itemsets to those with one lower item more.

An itemset's occurrences are, for each basket that holds it, the basket's items below its own: a
slice `items[start:end]`. Indices are unsigned, which spares Numba's test for negative ones.
"""

import numpy as np

from fastrec._kernels.jit import kernel


@kernel
def _count(
    items: np.ndarray, slices: np.ndarray, floor: int, counts: np.ndarray, found: np.ndarray
) -> int:
    """List in `found`, ascending, the items in `floor` slices or more. Only they keep a count."""
    seen = 0
    for row in range(len(slices)):
        for at in range(slices[row, 0], slices[row, 1]):
            item = items[np.uint64(at)]
            found[np.uint64(seen)] = item
            seen += counts[item] == 0
            counts[item] += 1
    frequent = 0
    for item in found[:seen]:
        if counts[item] >= floor:
            found[frequent] = item
            frequent += 1
        else:
            counts[item] = 0
    if frequent > 1:
        found[:frequent].sort()
    return frequent


@kernel
def _count_crowded(
    items: np.ndarray, slices: np.ndarray, floor: int, counts: np.ndarray, found: np.ndarray
) -> int:
    """The same where entries outnumber `counts`: reading it through beats listing and sorting."""
    for row in range(len(slices)):
        for at in range(slices[row, 0], slices[row, 1]):
            counts[items[np.uint64(at)]] += 1
    frequent = 0
    for item in range(len(counts)):
        if counts[item] >= floor:
            found[frequent] = item
            frequent += 1
        else:
            counts[item] = 0
    return frequent


@kernel
def extend(
    lowest: np.ndarray,
    sizes: np.ndarray,
    offsets: np.ndarray,
    slices: np.ndarray,
    items: np.ndarray,
    floor: int,
    deeper: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Find the extensions that are in `floor` baskets or more.

    Itemset i has the lowest item `lowest[i]`, and its occurrences are `slices[offsets[i] :
    offsets[i + 1]]`, with `sizes[i]` entries in all. Returns each extension's itemset, item and
    support and, if `deeper`, their `sizes`, `slices` and `items`, which keep only frequent items.
    """
    entries, width = sizes.sum(), lowest.max() + 1
    most, room = entries // floor, entries if deeper else 0
    parents, added = np.empty(most, np.int32), np.empty(most, np.int32)
    supports, new_sizes = np.empty(most, np.int32), np.empty(most, np.int64)
    new_slices, new_items = np.empty((room, 2), np.int32), np.empty(room, np.uint32)
    counts, found = np.zeros(width, np.int32), np.empty(width, np.uint32)
    cursors = np.empty(width, np.uint32)
    total = placed = copied = 0
    for parent in range(len(lowest)):
        own = slices[offsets[parent] : offsets[parent + 1]]
        if len(own) < floor or sizes[parent] < floor:
            continue
        if sizes[parent] > lowest[parent]:
            frequent = _count_crowded(items, own, floor, counts[: lowest[parent]], found)
        else:
            frequent = _count(items, own, floor, counts, found)
        if deeper and frequent:
            for item in found[:frequent]:
                cursors[item] = placed
                placed += counts[item]
            for row in range(len(own)):
                start = copied
                for at in range(own[row, 0], own[row, 1]):
                    new_items[np.uint64(copied)] = item = items[np.uint64(at)]
                    copied += counts[item] > 0
                for at in range(start, copied):
                    item = new_items[np.uint64(at)]
                    new_slices[cursors[item], 0], new_slices[cursors[item], 1] = start, at
                    cursors[item] += 1
        for item in found[:frequent]:
            parents[total], added[total], supports[total] = parent, item, counts[item]
            size = 0
            if deeper:
                for row in range(cursors[item] - counts[item], cursors[item]):
                    size += new_slices[row, 1] - new_slices[row, 0]
            new_sizes[total], counts[item] = size, 0
            total += 1
    return (
        parents[:total],
        added[:total],
        supports[:total],
        new_sizes[:total],
        new_slices,
        new_items,
    )
