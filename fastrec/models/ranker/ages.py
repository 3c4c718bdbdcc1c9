"""How long ago each basket was, also where the orders have no times."""

import numpy as np

from fastrec.engine.sparse import Csr
from fastrec.models.visits import Visits

DAYS_APART = 7  # assumed between visits that have no times
_UNTIMED_DAYS = 100


def basket_ages(visits: Visits) -> np.ndarray:
    """Days before the last basket. Without times, the baskets' order stands in for them."""
    if visits.days is not None:
        return visits.days.max() - visits.days
    later = np.zeros(visits.baskets.height)
    later[visits.by_customer.columns] = later_visits(visits.by_customer)
    # Baskets in order of visits come in rounds, within which their order means nothing.
    last_visits = np.flatnonzero((later == 0) & (visits.customers >= 0))
    if later.any() and later[last_visits[0] :].max() <= 1:
        return DAYS_APART * later
    return np.linspace(_UNTIMED_DAYS, 0, visits.baskets.height)


def later_visits(by_customer: Csr) -> np.ndarray:
    """For each entry of customers × baskets, how many of the customer's baskets follow it."""
    ends = by_customer.offsets[1:].repeat(by_customer.lengths)
    return ends - np.arange(1, len(ends) + 1)


def decayed(ages: np.ndarray, half_life: float) -> np.ndarray:
    return np.exp2(-np.minimum(ages / half_life, 40))
