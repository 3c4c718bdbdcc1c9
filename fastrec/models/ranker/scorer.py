"""A fitted ranker, ready to score queries on any thread."""

from collections.abc import Callable
from functools import cache, lru_cache, partial

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import Csr
from fastrec.models.base import Scorer
from fastrec.models.queries import Queries
from fastrec.models.ranker.signals import Signals
from fastrec.models.ranker.state import Ranker, RankerState
from fastrec.serving.request import Bonus


class RankerScorer:
    def __init__(self, state: RankerState, history: Csr, threads: int | None) -> None:
        self.signals = Signals(state.statistics, history, threads)
        rankers = state.by_occasion
        networks = {each: each.network.for_kernel(self.signals, threads) for each in {*rankers}}
        # None of these refers back to the scorer, so that a dropped model is freed at once.
        self.with_bonus = partial(_scorer, self.signals, rankers, networks)
        self.adjusted = lru_cache(8)(partial(_adjusted, self.with_bonus, self.signals.log_shares))
        self._plain = self.with_bonus(None)

    def __call__(self, queries: Queries) -> native.Scores:
        return self._plain(queries)


def _scorer(
    signals: Signals,
    rankers: tuple[Ranker, ...],
    networks: dict[Ranker, native.PackedNetwork],
    bonus: np.ndarray | None,
) -> Scorer:
    """Both stages, with a `bonus` added to each item's score."""

    @cache  # a first stage sorts the catalogue, so it waits until its occasion comes
    def stages_for(occasion: int) -> tuple[native.PackedNetwork, native.Shortlister | None]:
        ranker = rankers[occasion]
        stage = ranker.first_stage
        return networks[ranker], None if stage is None else stage.for_kernel(signals, bonus)

    return lambda queries: native.NetworkScores(signals.reader(queries), stages_for, bonus)


def _adjusted(
    with_bonus: Callable[[np.ndarray], Scorer],
    log_shares: np.ndarray,
    long_tail: float,
    boost: Bonus | None,
) -> Scorer:
    bonus = np.float32(-long_tail) * log_shares
    return with_bonus(bonus if boost is None else bonus + boost.scores)
