"""All that is saved of a fitted ranker."""

from dataclasses import dataclass

from fastrec.models.ranker.first_stage import FirstStage
from fastrec.models.ranker.network import Network
from fastrec.models.ranker.statistics import Statistics


@dataclass(frozen=True, eq=False)
class Ranker:
    """The network names the signals that it uses, so a model keeps its scores when later fits use
    others. A small catalogue has no `first_stage`."""

    network: Network
    first_stage: FirstStage | None


@dataclass(frozen=True, eq=False)
class RankerState:
    """A ranker for each occasion: a cart, a customer without one, and a guest without one.

    A model of format version 1 has only the first. It serves customers without a cart too, and
    guests without one get the best sellers.
    """

    statistics: Statistics
    for_carts: Ranker
    for_customers: Ranker | None
    for_guests: Ranker | None

    @property
    def by_occasion(self) -> tuple[Ranker, Ranker, Ranker]:
        """In the order of the kernels' `Occasion`."""
        usual = self.for_carts
        return usual, self.for_customers or usual, self.for_guests or usual
