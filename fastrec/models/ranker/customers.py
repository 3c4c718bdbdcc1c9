"""What is remembered of each customer: what they bought on which visits, and when."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from fastrec._kernels import native
from fastrec.data.shapes import Shape
from fastrec.engine.sparse import Csr
from fastrec.engine.threads import cut, run
from fastrec.models.ranker.ages import DAYS_APART, decayed, later_visits
from fastrec.models.visits import Visits

_LONG_RUN_HALF_LIFE = 90  # days


@dataclass(frozen=True, eq=False)
class CustomerMemory:
    """Both matrices have the entries of the customers' histories.

    Bit k of a mask marks the k-th visit before the last. `ages` has the days since each of those
    visits, padded with −1. `long_run` counts all the visits with the item, the older for less.
    """

    masks: Annotated[Csr, Shape("customers", "items", low=0)]
    long_run: Annotated[Csr, Shape("customers", "items", low=0)]
    ages: Annotated[np.ndarray, Shape("customers", native.REMEMBERED_VISITS, low=-1)]

    @classmethod
    def of(cls, visits: Visits, today: float | None) -> "CustomerMemory":
        own, history, threads = visits.by_customer, visits.history, visits.threads
        if not (lengths := visits.baskets.lengths).all():
            own = own.where(lengths[own.columns] > 0, threads)
        customers, visits_since = own.row_of_entries(), later_visits(own)
        if today is None or visits.days is None:
            days_since = DAYS_APART * visits_since
        else:
            days, todays = visits.days[own.columns], np.full(own.height, today)
            np.maximum.at(todays, customers, days)  # a history may run past the training data
            days_since = todays[customers] - days
        ages = np.full((own.height, native.REMEMBERED_VISITS), -1, np.float32)
        recent = visits_since < native.REMEMBERED_VISITS
        ages[customers[recent], visits_since[recent]] = days_since[recent]

        weights = np.zeros(visits.baskets.height, np.float32)
        weights[own.columns] = decayed(days_since, _LONG_RUN_HALF_LIFE)
        masks, long_run = np.zeros((2, len(history.columns)), np.float32)
        lists = native.Lists(own), native.Lists(visits.baskets), native.Lists(history)
        run(
            lambda start, stop: native.remember_visits(
                *lists, weights, start, stop, masks, long_run
            ),
            cut(history.offsets, row_ns=50, entry_ns=5),
            threads,
        )
        return cls(history.with_values(masks), history.with_values(long_run), ages)
