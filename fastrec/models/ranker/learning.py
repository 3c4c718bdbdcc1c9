"""Fits the network to examples, by Adam on a sampled softmax.

Several small networks learn apart, each on a thread, and their mean is one wider network. That
varies less with the seed than a wide one trained whole.
"""

from collections.abc import Sequence

import numpy as np

from fastrec._kernels import native
from fastrec.engine.blas import serial_blas
from fastrec.engine.progress import steps
from fastrec.engine.threads import run
from fastrec.models.ranker.examples import TARGETS, Examples
from fastrec.models.ranker.items import UNSOLD
from fastrec.models.ranker.network import Network

_UNITS = 16  # in each network; the last is linear
_BATCH = 256  # queries
_EPOCHS, _FEWEST_STEPS = 3, 150
_STEPS_AT_ONCE = 100  # between looks for Ctrl-C
_RATE = 0.02
_DECAY = 15.0  # the pull towards common sense, against the loss summed over all queries


def train(
    lessons: Sequence[Examples], networks: int, seed: int, threads: int | None
) -> list[Network]:
    """For each lesson, the mean of some networks, as one. They go on from what they learned in
    the lessons before, so a later one needs fewer examples."""
    names = lessons[0].names
    usable = [np.flatnonzero(each.chances[:, :TARGETS].any(axis=1)) for each in lessons]
    if not any(map(len, usable)):
        return [Network.common_sense(names) for _ in lessons]
    standard = _standardiser(
        [each.take(at[:: len(at) // 500 + 1]) for each, at in zip(lessons, usable, strict=True)]
    )
    learners, learned = [_Learner(names, standard, [seed, each]) for each in range(networks)], []
    with serial_blas():
        for examples, queries in zip(lessons, usable, strict=True):
            for learner in learners:
                learner.begin(examples, queries)
            for _ in steps(range(0, len(learners[0].batches), _STEPS_AT_ONCE), "learning"):
                run(lambda each, _: learners[each].advance(), range(networks + 1), threads)
            learned.append(_mean(learners, names))
    return learned


def _mean(learners: list["_Learner"], names: tuple[str, ...]) -> Network:
    weights = np.array([learner.weights().T for learner in learners])
    output = np.concatenate([learner.free[-1, :-1] for learner in learners]) / len(learners)
    return Network(names, np.concatenate(weights[:, :-1]), output, weights[:, -1].mean(axis=0))


class _Learner:
    """One network. `free` is signals × units: its departure from common sense, on standardised
    signals, with the output's weights as one more row."""

    def __init__(self, names: tuple[str, ...], standard: np.ndarray, seed: list[int]) -> None:
        self.generator, self.standard = np.random.default_rng(seed), standard
        self.free = self.generator.normal(0, 0.1, (len(standard) + 1, _UNITS)).astype(np.float32)
        self.free[:, -1] = 0
        self.free[-1] *= 0.3
        self.prior, self.seen = Network.common_sense(names).linear, 0

    def begin(self, examples: Examples, usable: np.ndarray) -> None:
        """Turn to some examples, of which those at `usable` have a target."""
        self.examples, self.step, self.seen = examples, 0, self.seen + len(usable)
        self.decay = _DECAY / max(self.seen, 1)
        self.mean, self.square = np.zeros((2, *self.free.shape), np.float32)
        count = max(_EPOCHS * len(usable) // _BATCH, _FEWEST_STEPS) if len(usable) else 0
        size = min(_BATCH, len(usable))
        epochs = count * size // max(len(usable), 1) + 1
        order = np.concatenate([self.generator.permutation(usable) for _ in range(epochs)])
        self.batches = order[: count * size].reshape(count, size)

    def weights(self) -> np.ndarray:
        weights = self.standard.T @ self.free[:-1]
        weights[:, -1] += self.prior
        return weights

    def advance(self) -> None:
        for batch in self.batches[self.step : self.step + _STEPS_AT_ONCE]:
            weights, output = gradient(self.examples, batch, self.weights(), self.free[-1, :-1])
            slope = self.free * self.decay
            slope[:-1] += self.standard @ weights / len(batch)
            slope[-1, :-1] += output / len(batch)
            self.mean += 0.1 * (slope - self.mean)
            self.square += 0.01 * (slope**2 - self.square)
            rate = _RATE * (1 - self.step / len(self.batches))
            self.step += 1
            rate *= (1 - 0.99**self.step) ** 0.5 / (1 - 0.9**self.step)
            self.free -= rate * self.mean / (np.sqrt(self.square) + 1e-6)


def _standardiser(samples: list[Examples]) -> np.ndarray:
    """The matrix that takes signals to mean 0 and a spread of about 1."""
    columns = (
        np.concatenate([each.signals[each.chances > 0] for each in samples]),
        np.concatenate([each.contexts for each in samples]),
    )
    mean = np.concatenate([each.mean(axis=0, dtype=float) for each in columns])
    spread = np.concatenate([each.std(axis=0, dtype=float) for each in columns])
    # A signal that never varied has taught nothing, and must not count if it varies later.
    scale = np.where(spread > 1e-6, 1 / np.maximum(spread, 0.1), 0)
    matrix, constant = np.diag(scale), samples[0].names.index("constant")
    matrix[:, constant] = -mean * scale
    matrix[constant, constant] = 1
    return matrix.astype(np.float32)


def gradient(
    examples: Examples, batch: np.ndarray, weights: np.ndarray, output: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The slope of a batch's loss in `weights`, which is signals × units, and in the `output` of
    all units but the last, linear one. kernels/ranker/gradient.pxi gives the loss."""
    floor, output = np.zeros(len(output) + 1, np.float32), np.append(output, np.float32(1))
    floor[-1], through = -np.inf, np.zeros_like(weights)
    kinds = examples.names.index("bought before"), examples.names.index(UNSOLD)
    native.add_ranker_gradient(*examples.arrays, batch, *kinds, weights, floor, output, through)
    return through * output, (through * weights).sum(axis=0)[:-1]
