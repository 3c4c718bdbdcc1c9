"""What is remembered of each customer: what they bought on their last visits, and when."""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.products import top_product
from fastrec.engine.sparse import Csr
from fastrec.engine.threads import cut, run
from fastrec.models.base import Learned
from fastrec.models.visits import Visits

_DAYS_APART = 7  # assumed between visits that have no times


def last_visits(visits: Visits, today: float | None) -> Learned:
    """`masks`, customers × items, in which bit k marks the k-th visit before the last; and
    `ages`, the days from each of those visits to `today`, padded with −1."""
    own, threads, lengths = visits.by_customer, visits.threads, visits.baskets.lengths
    if not lengths.all():
        own = own.where(lengths[own.columns] > 0, threads)
    bits = np.empty(len(own.columns), np.float32)
    ages = np.empty((own.height, native.REMEMBERED_VISITS), np.float32)

    def remember(start: int, stop: int) -> None:
        part, out = own.rows(start, stop), ages[start:stop]
        back = _later_entries(part)
        kept = back < native.REMEMBERED_VISITS
        bits[own.offsets[start] : own.offsets[stop]] = np.exp2(back, where=kept, out=0.0 * back)
        part, back, out[:] = part.where(kept), back[kept], -1
        customers = part.row_of_entries()
        if today is None or visits.days is None:
            out[customers, back] = _DAYS_APART * back
        else:
            days, todays = visits.days[part.columns], np.full(part.height, today)
            np.maximum.at(todays, customers, days)  # a history may run past the training data
            out[customers, back] = todays[customers] - days

    run(remember, cut(own.offsets, 30, 30), threads)
    recent = own.with_values(bits).where(bits > 0, threads)
    masks = top_product(recent, visits.baskets.ones(threads), visits.n_items, threads)
    return {"masks": masks, "ages": ages}


def _later_entries(matrix: Csr) -> np.ndarray:
    """For each entry, how many follow it in its row."""
    return matrix.offsets[1:].repeat(matrix.lengths) - np.arange(1, len(matrix.columns) + 1)
