"""BSFM's training tuples, written as rows of a sparse matrix a batch at a time."""

import numpy as np

from fastrec._kernels.jit import kernel, random_below

_TRIES = 24


@kernel
def _draw_unmarked(state: np.ndarray, marks: np.ndarray) -> int:
    """An item never bought; failing that, one outside the basket; failing that, −1."""
    for attempt in range(2 * _TRIES):
        item = random_below(state, len(marks))
        if marks[item] <= attempt // _TRIES:
            return item
    return -1


@kernel
def write_tuples(
    chosen: np.ndarray,
    baskets: tuple[np.ndarray, np.ndarray, np.ndarray],
    history: tuple[np.ndarray, np.ndarray],
    negatives: int,
    replace_basket: bool,
    normalize: bool,
    state: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    n_items: int,
) -> None:
    """For each item of each chosen basket, write a row with it and its negatives as the targets.

    With `replace_basket`, each negative has a row of its own, labelled −1. Features are numbered:
    customers, then items as targets, then items in a basket. `out` is the offsets, columns, values
    and labels of the rows, and the offsets of each basket's rows.
    """
    basket_offsets, items, customers = baskets
    history_offsets, bought = history
    offsets, columns, values, labels, groups = out
    first_target = len(history_offsets) - 1
    first_member = first_target + n_items
    marks = np.zeros(n_items, np.uint8)  # 1: bought before, 2: in the basket
    at = count = 0
    offsets[0] = groups[0] = 0
    for group, basket in enumerate(chosen):
        members = items[basket_offsets[basket] : basket_offsets[basket + 1]]
        customer, size = customers[basket], len(members)
        past = bought[history_offsets[max(customer, 0)] : history_offsets[customer + 1]]
        for item in past:
            marks[item] = 1
        for item in members:
            marks[item] = 2
        weight = 1 / np.sqrt(max(size - 1, 1)) if normalize else 1.0
        start = random_below(state, size)  # so that the rarest item does not always come last
        for turn in range(size):
            hidden = (start + turn) % size
            for draw in range(negatives + 1 if replace_basket else 1):
                target = _draw_unmarked(state, marks) if draw else members[hidden]
                if target < 0:
                    continue
                if customer >= 0:
                    columns[at], values[at] = customer, 1
                    at += 1
                columns[at], values[at] = first_target + target, 1
                at += 1
                for _ in range(0 if replace_basket else negatives):
                    target = _draw_unmarked(state, marks)
                    columns[at], values[at] = first_target + target, 1
                    at += target >= 0
                for place in range(size - 1):
                    member = members[place + (place >= hidden)]
                    if draw:
                        member = max(_draw_unmarked(state, marks), 0)
                    columns[at + place], values[at + place] = first_member + member, weight
                at += size - 1
                labels[count] = -1 if draw else 1
                count += 1
                offsets[count] = at
        groups[group + 1] = count
        for item in past:
            marks[item] = 0
        for item in members:
            marks[item] = 0
