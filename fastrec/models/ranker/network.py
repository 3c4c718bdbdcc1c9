"""Fits the network to examples, by Adam on a sampled softmax."""

from functools import partial

import numpy as np

from fastrec.engine.progress import steps
from fastrec.engine.threads import run, serial_blas
from fastrec.models.ranker.examples import TARGETS, Examples
from fastrec.models.ranker.signals import CANDIDATE_SIGNALS, SIGNALS, Weights

UNITS = 32
_BATCH, _CHUNK = 512, 256  # queries
_RATE = 0.02
_DECAY = 10.0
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


def train(examples: Examples, epochs: int, seed: int, threads: int | None) -> Weights:
    usable = np.flatnonzero(examples.chances[:, :TARGETS].any(axis=1))
    if not len(usable):
        return common_sense()
    generator = np.random.default_rng(seed)
    standard = _standardiser(examples.take(usable[:: len(usable) // 2000 + 1]))
    prior = np.zeros((UNITS + 1, len(SIGNALS)), np.float32)
    prior[-1:] = common_sense().units
    # The output's weights are one more column, so that Adam has one array to move.
    free = generator.normal(0, 0.1, (UNITS + 1, len(SIGNALS) + 1)).astype(np.float32)
    free[-1] = 0
    free[:, -1] *= 0.3
    mean, square = np.zeros((2, *free.shape), np.float32)
    order = np.concatenate([generator.permutation(usable) for _ in range(epochs)])
    starts = range(0, len(order), _BATCH)

    def weights() -> Weights:
        return Weights(prior + free[:, :-1] @ standard, free[:-1, -1].copy())

    with serial_blas():
        for step, start in enumerate(steps(starts, "learning"), 1):
            stop = min(start + _BATCH, len(order))
            task = partial(_chunk_gradient, examples, order, weights())
            parts = run(task, [*range(start, stop, _CHUNK), stop], threads)
            slope = free * np.float32(_DECAY / len(usable))
            slope[:, :-1] += sum(part.units for part in parts) @ standard.T / _BATCH
            slope[:-1, -1] += sum(part.output for part in parts) / _BATCH
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            rate = (
                _RATE * (1 - (step - 1) / len(starts)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            )
            free -= rate * mean / (np.sqrt(square) + 1e-6)
        return weights()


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


def _chunk_gradient(
    examples: Examples, order: np.ndarray, weights: Weights, start: int, stop: int
) -> Weights:
    return gradient(examples.take(order[start:stop]), weights)


def gradient(examples: Examples, weights: Weights) -> Weights:
    """Of Σ over targets t of −log(w_t / (w_t + Σ over rivals w)), where w = e^score / chance."""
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
    shares = (chances[:, :TARGETS] > 0) / (odds[:, :TARGETS] + rivals + 1e-30)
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
