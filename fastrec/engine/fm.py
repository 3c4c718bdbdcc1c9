"""Rendle's factorization machine, trained by Adagrad with one sum for each feature's vector.

Training goes in rounds. In a round each of a fixed number of shards takes one batch, and their
changes are merged in order, so the model depends on the seed and never on the threads.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.engine.dense import aligned_zeros, fill_normal
from fastrec.engine.fm_batches import shard_count
from fastrec.engine.sparse import Csr
from fastrec.engine.threads import cut, run
from fastrec.options import option

MAX_FACTORS = 1024
INITIAL_SUM = 0.1
# A mean error above this is far worse than chance, with labels of ±1 or of unit variance.
_DIVERGED = 10
# The places in a record's tail, which repeats after four: see kernels/fm/records.pxi.
_LINEAR_WEIGHT, _LINEAR_SUM, _VECTOR_SUM = range(3)


class Fields(NamedTuple):
    """Ranges of features: where each ends, and each one's learning rate and λ."""

    ends: Sequence[int]
    rates: Sequence[float]
    penalties: Sequence[float]


class Machine:
    """`new_shard` makes what trains on a batch, and so decides the loss and the interactions."""

    def __init__(
        self,
        fields: Fields,
        factors: int,
        threads: int | None,
        new_shard: Callable[[native.Machine], native.Shard] = native.PlainShard,
    ) -> None:
        self._fields, self._factors, self._threads = fields, factors, threads
        lanes = native.VECTOR_LANES
        self._records = aligned_zeros(fields.ends[-1] + 1, (-(-factors // lanes) + 1) * lanes)
        self._tails = self._records[:, -lanes:].reshape(-1, lanes // 4, 4)
        self._native = native.Machine(self._records, factors, *fields)
        self._new_shard = new_shard
        self._shards: list[native.Shard] = []
        self._rounds = 0
        self.start_sums(INITIAL_SUM, INITIAL_SUM)

    @property
    def parameters(self) -> np.ndarray:
        """A new array with a row for each feature: its vector, then its linear weight. The last
        row ends in the bias."""
        vectors, weights = self._records[:, : self._factors], self._tails[:, 0, _LINEAR_WEIGHT]
        return np.column_stack([vectors, weights])

    @parameters.setter
    def parameters(self, rows: np.ndarray) -> None:
        self._records[:, : self._factors] = rows[:, :-1]
        self._tails[:, :, _LINEAR_WEIGHT] = rows[:, -1:]

    def randomize(self, seed: int, scale: float) -> None:
        """Start the vectors at N(0, scale²)."""
        fill_normal(self._records[:-1, : self._factors], scale, seed, self._threads)

    def start_sums(self, linear: float, vector: float, penalised_times: float = 1) -> None:
        """Set the Adagrad sums: higher, if a step's penalty could otherwise carry a parameter past
        zero. `penalised_times` is the most tuples that one step stands for."""
        decay = max(self._fields.rates) * max(self._fields.penalties) * penalised_times
        self._tails[:, :, _LINEAR_SUM] = max(linear, decay**2)
        self._tails[:, :, _VECTOR_SUM] = max(vector, decay**2)

    def epoch(self, batches: int, batch: Callable[[int, int], native.Batch], tuples: int) -> None:
        """Train on `batch(index, shard)` for each index, which hold about this many tuples in all.

        A shard may reuse its buffers.
        """
        shards = shard_count(batches)
        self._shards += [self._new_shard(self._native) for _ in range(len(self._shards), shards)]
        errors: list[float] = []
        while len(errors) < batches:
            # Shards join one by one: from a random start, each would find its own rotation.
            self._rounds += 1
            count = min(shards, batches - len(errors), self._rounds)
            errors += self._round(batch, len(errors), self._shards[:count])
        if not sum(errors) <= _DIVERGED * tuples:
            rate = option("learning_rate", float(f"{max(self._fields.rates):g}"))
            raise FloatingPointError(f"training diverged at {rate}: lower it")

    def _round(
        self, batch: Callable[[int, int], native.Batch], first: int, shards: list[native.Shard]
    ) -> list[float]:
        def train(shard: int, _: int) -> float:
            return shards[shard].train(batch(first + shard, shard))

        errors = run(train, range(len(shards) + 1), self._threads)
        row_ns = len(shards) * (10 + self._records.shape[1] / 4)
        run(partial(native.merge_shards, shards), cut(shards[0].used, row_ns), self._threads)
        return errors

    def score(self, tuples: Csr) -> np.ndarray:
        """The scores of a plain machine, in which every pair of features interacts."""
        out, lists = np.empty(tuples.height, np.float32), native.Lists(tuples)
        run(
            lambda start, stop: self._native.score(lists, start, stop, out),
            cut(tuples.offsets, row_ns=15, entry_ns=1 + self._factors / 16),
            self._threads,
        )
        return out


def score(parameters: np.ndarray, tuples: Csr, threads: int | None) -> np.ndarray:
    """The scores of a plain machine, from its `parameters`."""
    if len(tuples.columns) < tuples.width:  # a few rows should not pay for every feature
        used, columns = np.unique(tuples.columns, return_inverse=True)
        parameters = parameters[np.append(used, -1)]
        tuples = Csr(tuples.offsets, columns.astype(np.int32), tuples.values, len(used))
    machine = Machine(Fields([tuples.width], [0], [0]), parameters.shape[1] - 1, threads)
    machine.parameters = parameters
    return machine.score(tuples)
