"""The first stage of a large catalogue's ranking: a linear rule that imitates the network."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from fastrec._kernels import native
from fastrec.engine.blas import serial_blas
from fastrec.models.ranker.examples import Examples
from fastrec.models.ranker.network import Network
from fastrec.models.ranker.signals import Signals

SMALL_CATALOGUE = 4096  # items; up to here, all go through the network
SHORTLIST = 256  # items, besides the customer's own
# Links between groups reach items that have no slot, so more of those are looked at.
_POOL = 2048
_FITTED_QUERIES = 1500


@dataclass(frozen=True, eq=False)
class FirstStage:
    """An item's first score is the sum of its own signals and its links, each times its slope."""

    slopes: dict[str, float]

    @classmethod
    def common_sense(cls, signals: Signals) -> "FirstStage":
        rule = Network.common_sense(signals.item_names)
        slopes = dict(zip(rule.signals, rule.linear.tolist(), strict=True))
        return cls(slopes | dict.fromkeys(signals.links, 1 / len(signals.links)))

    @classmethod
    def imitating(cls, network: Network, examples: Examples) -> "FirstStage":
        """By least squares on how the network's scores differ between a query's new items."""
        examples = examples.take(slice(None, None, len(examples) // _FITTED_QUERIES + 1))
        names = examples.names
        is_new = (examples.chances > 0) & (examples.signals[..., names.index("bought before")] == 0)
        queries = np.nonzero(is_new)[0]
        inputs = np.hstack([examples.signals[is_new], examples.contexts[queries]])
        is_used = ~np.isin(names, native.OWN_SIGNALS + native.QUERY_SIGNALS)
        columns = np.zeros((*is_new.shape, is_used.sum() + 1))
        columns[is_new] = np.column_stack([inputs[:, is_used], network.over(names).scores(inputs)])
        means = columns.sum(axis=1) / is_new.sum(axis=1, keepdims=True).clip(1)
        differences = columns[is_new] - means[queries]
        with serial_blas():
            gram = differences.T @ differences
            # The ridge leaves a signal that never varied with the network's linear slope.
            linear, ridge = network.over(names).linear[is_used], np.eye(len(gram) - 1)
            slopes = np.linalg.solve(gram[:-1, :-1] + ridge, gram[:-1, -1] + linear)
        return cls(dict(zip(compress(names, is_used), slopes.tolist(), strict=True)))

    def prior(self, signals: Signals) -> np.ndarray:
        """The first score of each item when nothing links it to the query."""
        return np.einsum("is,s->i", signals.items, self._of(signals.item_names))

    def for_kernel(
        self, signals: Signals, bonus: np.ndarray | None = None, shortlist: int | None = None
    ) -> native.Shortlister:
        prior = self.prior(signals) if bonus is None else self.prior(signals) + bonus
        order = np.argsort(-prior, kind="stable").astype(np.int32)
        pool = _POOL if signals.has_attributes and shortlist is None else 0
        return native.Shortlister(
            prior, order, self._of(signals.links), shortlist or SHORTLIST, pool
        )

    def _of(self, names: tuple[str, ...]) -> np.ndarray:
        return np.array([self.slopes.get(name, 0) for name in names], np.float32)
