"""What is remembered of each customer: what they bought on their last visits, and when."""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.products import top_product
from fastrec.engine.sparse import Csr
from fastrec.models.base import Learned
from fastrec.models.visits import Visits

_DAYS_APART = 7  # assumed between visits that have no times


def last_visits(visits: Visits, today: float | None) -> Learned:
    """`masks`, customers × items, in which bit k marks the k-th visit before the last; and
    `ages`, the days from each of those visits to `today`, padded with −1."""
    own = visits.by_customer
    own = own.where(visits.baskets.lengths[own.columns] > 0)
    own = own.where(_later_entries(own) < native.REMEMBERED_VISITS)
    back, customers = _later_entries(own), own.row_of_entries()
    ages = np.full((own.height, native.REMEMBERED_VISITS), -1, np.float32)
    if today is None or visits.days is None:
        ages[customers, back] = _DAYS_APART * back
    else:
        days, todays = visits.days[own.columns], np.full(own.height, today)
        np.maximum.at(todays, customers, days)  # a history may run past the training data
        ages[customers, back] = todays[customers] - days
    bits = own.with_values((1 << back).astype(np.float32))
    masks = top_product(bits, visits.baskets.ones(), visits.n_items, visits.threads)
    return {"masks": masks, "ages": ages}


def _later_entries(matrix: Csr) -> np.ndarray:
    """For each entry, how many follow it in its row."""
    return matrix.offsets[1:].repeat(matrix.lengths) - np.arange(1, len(matrix.columns) + 1)
