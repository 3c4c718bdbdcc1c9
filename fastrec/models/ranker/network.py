"""Fits the network to examples, by Adam on a sampled softmax.

Several small networks learn apart, each on a thread, and their mean is one wider network. That
varies less with the seed than a wide one trained whole.
"""

import numpy as np

from fastrec.engine.progress import steps
from fastrec.engine.threads import run, serial_blas
from fastrec.models.ranker.examples import TARGETS, Examples
from fastrec.models.ranker.signals import CANDIDATE_SIGNALS, SIGNALS, Weights

_UNITS = 16  # in each network
_BATCH = 256  # queries
_EPOCHS, _FEWEST_STEPS = 4, 150
_STEPS_AT_ONCE = 50  # between looks for Ctrl-C
_RATE = 0.012
_DECAY = 15.0  # the pull towards common sense, against the loss summed over all queries
_OWN = len(CANDIDATE_SIGNALS)
_CONSTANT = SIGNALS.index("constant")

# Where learning starts, and what a shop too small to learn from is served with.
_COMMON_SENSE = {
    "share of sales": 0.6,
    "trend over 6 days": 0.5,
    "cart: together": 0.8,
    "bought before": 1.0,
    "share of own visits": 2.0,
}


def common_sense() -> Weights:
    linear = [[_COMMON_SENSE.get(name, 0) for name in SIGNALS]]
    return Weights(np.array(linear, np.float32), np.zeros(0, np.float32))


def train(examples: Examples, networks: int, seed: int, threads: int | None) -> Weights:
    """The mean of some networks, as one."""
    usable = np.flatnonzero(examples.chances[:, :TARGETS].any(axis=1))
    if not len(usable):
        return common_sense()
    standard = _standardiser(examples.take(usable[:: len(usable) // 2000 + 1]))
    learners = [_Learner(examples, usable, standard, [seed, each]) for each in range(networks)]
    with serial_blas():
        for _ in steps(range(0, len(learners[0].batches), _STEPS_AT_ONCE), "learning"):
            run(lambda each, _: learners[each].advance(), range(networks + 1), threads)
        parts = [learner.weights() for learner in learners]
    linear = np.mean([part.units[-1] for part in parts], axis=0)
    units = np.vstack([*(part.units[:-1] for part in parts), linear])
    return Weights(units, np.concatenate([part.output for part in parts]) / networks)


class _Learner:
    """One network. `free` holds its departure from common sense, on standardised signals, with
    the output's weights as one more column."""

    def __init__(
        self, examples: Examples, usable: np.ndarray, standard: np.ndarray, seed: list[int]
    ) -> None:
        generator = np.random.default_rng(seed)
        self.examples, self.standard, self.decay = examples, standard, _DECAY / len(usable)
        count = max(_EPOCHS * len(usable) // _BATCH, _FEWEST_STEPS)
        size = min(_BATCH, len(usable))
        epochs = [generator.permutation(usable) for _ in range(count * size // len(usable) + 1)]
        self.batches = np.concatenate(epochs)[: count * size].reshape(count, size)
        self.free = generator.normal(0, 0.1, (_UNITS + 1, len(SIGNALS) + 1)).astype(np.float32)
        self.free[-1] = 0
        self.free[:, -1] *= 0.3
        self.mean, self.square = np.zeros((2, *self.free.shape), np.float32)
        self.prior, self.step = common_sense().units, 0

    def weights(self) -> Weights:
        units = self.free[:, :-1] @ self.standard
        units[-1:] += self.prior
        return Weights(units, self.free[:-1, -1].copy())

    def advance(self) -> None:
        for batch in self.batches[self.step : self.step + _STEPS_AT_ONCE]:
            units, output = gradient(self.examples.take(batch), self.weights())
            slope = self.free * self.decay
            slope[:, :-1] += units @ self.standard.T / len(batch)
            slope[:-1, -1] += output / len(batch)
            self.mean += 0.1 * (slope - self.mean)
            self.square += 0.01 * (slope**2 - self.square)
            rate = _RATE * (1 - self.step / len(self.batches))
            self.step += 1
            rate *= (1 - 0.99**self.step) ** 0.5 / (1 - 0.9**self.step)
            self.free -= rate * self.mean / (np.sqrt(self.square) + 1e-6)


def _standardiser(examples: Examples) -> np.ndarray:
    """The matrix that takes signals to mean 0 and a spread of about 1."""
    columns = examples.signals[examples.chances > 0], examples.contexts
    mean = np.concatenate([each.mean(axis=0, dtype=float) for each in columns])
    spread = np.concatenate([each.std(axis=0, dtype=float) for each in columns])
    # A signal that never varied has taught nothing, and must not count if it varies later.
    scale = np.where(spread > 1e-6, 1 / np.maximum(spread, 0.1), 0)
    matrix = np.diag(scale)
    matrix[:, _CONSTANT] = -mean * scale
    matrix[_CONSTANT, _CONSTANT] = 1
    return matrix.astype(np.float32)


def gradient(examples: Examples, weights: Weights) -> Weights:
    """Of the loss: over queries, the sum for each of its T targets of log(1 + Σ w_rival / w_target)
    / √T, where w = e^score / chance."""
    (signals, contexts, chances), (units, output) = examples, weights
    queries, slots = chances.shape
    signals = signals.reshape(queries * slots, -1)
    hidden = (signals @ units[:-1, :_OWN].T).reshape(queries, slots, -1)
    hidden += (contexts @ units[:-1, _OWN:].T)[:, None]
    active = np.greater(hidden, 0, out=np.empty_like(hidden))
    hidden *= active
    scores = hidden.reshape(len(signals), -1) @ output + signals @ units[-1, :_OWN]
    scores = scores.reshape(queries, slots)
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    odds = np.divide(odds, chances, out=np.zeros_like(odds), where=chances > 0)
    rivals = odds[:, TARGETS:].sum(axis=1, keepdims=True)
    is_target = (chances[:, :TARGETS] > 0).astype(odds.dtype)
    shares = is_target / np.sqrt(np.maximum(is_target.sum(axis=1, keepdims=True), 1))
    shares /= odds[:, :TARGETS] + rivals + 1e-30
    errors = odds * shares.sum(axis=1, keepdims=True)
    errors[:, :TARGETS] = -rivals * shares

    active *= errors[:, :, None]
    through = np.hstack(
        [
            active.reshape(len(signals), -1).T @ signals,
            (np.ones(slots, active.dtype) @ active).T @ contexts,
        ]
    )
    slope = np.zeros_like(units)
    slope[:-1], slope[-1, :_OWN] = through * output[:, None], errors.ravel() @ signals
    return Weights(slope, (through * units[:-1]).sum(axis=1))
