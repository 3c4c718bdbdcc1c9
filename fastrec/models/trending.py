"""What sells now."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np

from fastrec._kernels import native
from fastrec.data.shapes import Shape
from fastrec.engine.sparse import column_counts, take_rows
from fastrec.models.base import Scorer
from fastrec.models.baselines import IgnoresCart
from fastrec.models.catalogue import Catalogue
from fastrec.models.visits import Visits
from fastrec.options import check_number

_SECONDS_A_DAY = 86_400


@dataclass(frozen=True, eq=False)
class RecentBuyers:
    buyers: Annotated[np.ndarray, Shape("items", low=0)]


@dataclass(eq=False, repr=False)
class Trending(IgnoresCart[RecentBuyers]):
    """Offers what sells now: an item's score is its number of distinct buyers lately.

    Each guest's basket is a buyer. Items with equally many buyers, or with none lately, come in
    order of popularity. Everyone gets the same list, less their cart.

    Parameters
    ----------
    days : float, default 14
        How far back from the last training basket a buyer counts. Without times, all the baskets
        count.
    threads, seed
        As for every model: see `~fastrec.models.base.Model`.

    Examples
    --------
    >>> import fastrec as fr
    >>> dates = ["2024-01-05", "2024-01-06", "2024-06-01"]
    >>> orders = {"order_id": [1, 2, 3], "item": ["soup", "soup", "ice"], "date": dates}
    >>> fr.Trending(days=7).fit(fr.read(orders)).recommend().items
    ['ice', 'soup']
    """

    days: float = 14

    _scores_empty_queries: ClassVar[bool] = True

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("days", self.days, 0.001, 1e6)

    def _learn(self, visits: Visits) -> RecentBuyers:
        if visits.days is not None:
            # In whole seconds, so that rounding lets in no basket that is just `days` old.
            age = np.round((visits.days.max() - visits.days) * _SECONDS_A_DAY)
            recent = np.flatnonzero(age < round(self.days * _SECONDS_A_DAY))
            visits = replace(
                visits,
                baskets=take_rows(visits.baskets, recent, self.threads),
                customers=visits.customers[recent],
                days=visits.days[recent],
            )
        return RecentBuyers(column_counts(visits.purchases(), self.threads).astype(np.float32))

    def _scorer(self, learned: RecentBuyers, catalogue: Catalogue) -> Scorer:
        return lambda queries: native.Precomputed(learned.buyers[None], len(queries.rows))
