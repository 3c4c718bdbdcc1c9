"""All that is saved of a fitted ranker."""

from dataclasses import dataclass

from fastrec.models.ranker.first_stage import FirstStage
from fastrec.models.ranker.network import Network
from fastrec.models.ranker.statistics import Statistics


@dataclass(frozen=True, eq=False)
class RankerState:
    """The network names the signals that it uses, so a model keeps its scores when later fits use
    others. A small catalogue has no `first_stage`.

    Unless the network `knows_empty_queries`, a guest with an empty cart gets the best sellers.
    """

    statistics: Statistics
    network: Network
    first_stage: FirstStage | None
    knows_empty_queries: bool
