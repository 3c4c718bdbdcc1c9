"""The network that turns signals into a score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastrec._kernels import native
from fastrec.engine.dense import aligned_zeros
from fastrec.engine.ranking import all_scores, product_job
from fastrec.models.ranker.signals import Signals

# Where learning starts, and what a shop too small to learn from is served with.
_COMMON_SENSE = {
    "share of sales": 0.6,
    "trend over 6 days": 0.5,
    "cart: together": 0.8,
    "bought before": 1.0,
    "share of own visits": 2.0,
}


@dataclass(frozen=True, eq=False)
class Network:
    """A score is output · relu(hidden @ x) + linear · x, where x holds the named `signals`."""

    signals: tuple[str, ...]
    hidden: np.ndarray  # units × signals; a model's networks differ in both
    output: np.ndarray
    linear: np.ndarray

    def __post_init__(self) -> None:
        units, signals = self.output.size, len(set(self.signals))
        found = [(each.shape, each.dtype) for each in (self.hidden, self.output, self.linear)]
        if found != [(shape, np.float32) for shape in ((units, signals), (units,), (signals,))]:
            raise ValueError("the network's weights do not match each other and their names")

    @classmethod
    def of_slopes(cls, slopes: dict[str, float]) -> "Network":
        """A linear rule."""
        none, linear = np.zeros((0, len(slopes)), np.float32), [*slopes.values()]
        return cls(tuple(slopes), none, np.zeros(0, np.float32), np.array(linear, np.float32))

    @classmethod
    def common_sense(cls, signals: Sequence[str]) -> "Network":
        return cls.of_slopes({name: _COMMON_SENSE.get(name, 0) for name in signals})

    def over(self, signals: Sequence[str]) -> "Network":
        """The same network, for inputs that hold these signals."""
        if missing := set(self.signals) - set(signals):
            raise ValueError(f"the network needs a signal that is not there: {min(missing)!r}")
        weights = np.zeros((len(self.output) + 1, len(signals)), np.float32)
        weights[:, [*map(signals.index, self.signals)]] = np.vstack([self.hidden, self.linear])
        return Network(tuple(signals), weights[:-1], self.output, weights[-1])

    def shifted(self, signal: str, slope: float) -> "Network":
        """With `slope` × one signal added to every score."""
        return replace(
            self, linear=self.linear + np.float32(slope) * np.equal(self.signals, signal)
        )

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """In NumPy, for a few rows of signals. The sums do not depend on BLAS's threads."""
        hidden = np.maximum(np.einsum("...s,us->...u", inputs, self.hidden), 0)
        return (hidden * self.output).sum(axis=-1) + (inputs * self.linear).sum(axis=-1)

    def for_kernel(self, signals: Signals, threads: int | None) -> native.PackedNetwork:
        """With what each item's own signals add to the units worked out beforehand."""
        network, count = self.over(signals.names), len(self.output)
        width = -(-(count + 1) // native.NETWORK_UNIT_MULTIPLE) * native.NETWORK_UNIT_MULTIPLE
        weights = np.zeros((width, len(signals.names)), np.float32)
        floor, output = np.zeros((2, width), np.float32)
        weights[:count], output[:count] = network.hidden, network.output
        weights[count], output[count], floor[count] = network.linear, 1, -np.inf
        of_item = np.isin(signals.names, signals.item_names)
        job = product_job(signals.items, native.Panels(weights[:, of_item]))
        items = all_scores(job, threads, aligned_zeros(len(signals.items), width))
        others = aligned_zeros(len(signals.names) - len(signals.item_names), width)
        others[:] = weights[:, ~of_item].T
        return native.PackedNetwork(others, items, floor, output)
