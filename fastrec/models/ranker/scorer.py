"""A fitted ranker, ready to score queries on any thread."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import Csr
from fastrec.models.base import Scorer
from fastrec.models.queries import Queries
from fastrec.models.ranker.first_stage import FirstStage
from fastrec.models.ranker.signals import Signals
from fastrec.models.ranker.state import RankerState
from fastrec.serving.request import Bonus


class RankerScorer:
    def __init__(self, state: RankerState, history: Csr, threads: int | None) -> None:
        self.signals = Signals(state.statistics, history, threads)
        network = state.network.for_kernel(self.signals, threads)
        # None of these refers back to the scorer, so that a dropped model is freed at once.
        self.with_bonus = partial(_scorer, self.signals, network, state.first_stage)
        self.adjusted = lru_cache(8)(partial(_adjusted, self.with_bonus, self.signals.log_shares))
        self._plain = self.with_bonus(None)

    def __call__(self, queries: Queries) -> native.Scores:
        return self._plain(queries)


def _scorer(
    signals: Signals,
    network: native.PackedNetwork,
    first_stage: FirstStage | None,
    bonus: np.ndarray | None,
) -> Scorer:
    """Both stages, with a `bonus` added to each item's score. This sorts the catalogue."""
    stage = None if first_stage is None else first_stage.for_kernel(signals, bonus)
    return lambda queries: native.NetworkScores(signals.reader(queries), network, stage, bonus)


def _adjusted(
    with_bonus: Callable[[np.ndarray], Scorer],
    log_shares: np.ndarray,
    long_tail: float,
    boost: Bonus | None,
) -> Scorer:
    bonus = np.float32(-long_tail) * log_shares
    return with_bonus(bonus if boost is None else bonus + boost.scores)
