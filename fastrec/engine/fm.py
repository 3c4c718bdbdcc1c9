"""Rendle's factorization machine with logistic loss, trained by Adagrad after each tuple.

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
# A mean of max(0, −label × score) above this is far worse than chance, whose log loss is 0.69.
_DIVERGED = 10


class Fields(NamedTuple):
    """Ranges of features: where each ends, which pairs interact, and each one's rate and λ."""

    ends: Sequence[int]
    coupling: Sequence[Sequence[float]]
    rates: Sequence[float]
    penalties: Sequence[float]


class Machine:
    """`parameters` has a row a feature: its vector, then its linear weight. Last: the bias."""

    def __init__(self, fields: Fields, factors: int, threads: int | None) -> None:
        self.factors, self.threads, self.rate = factors, threads, max(fields.rates)
        width = (factors // native.VECTOR_LANES + 1) * native.VECTOR_LANES
        self.records = aligned_zeros(fields.ends[-1] + 1, 2 * width)
        self.records[:, width:] = INITIAL_SUM
        self.parameters = self.records[:, : factors + 1]
        self._native = native.Machine(self.records, factors, *fields)
        self._shards: list[native.Shard] = []
        self._rounds = 0

    def randomize(self, seed: int, scale: float = 0.01, sums: float = INITIAL_SUM) -> None:
        """Start the vectors at N(0, scale²), and their Adagrad sums at `sums`."""
        fill_normal(self.parameters[:-1, :-1], scale, seed, self.threads)
        width = self.records.shape[1] // 2
        self.records[:, width : width + self.factors] = sums

    def epoch(self, batches: int, batch: Callable[[int, int], native.Batch]) -> None:
        """Train on `batch(index, shard)` for each index. A shard may reuse its buffers."""
        shards = shard_count(batches)
        self._shards += [native.Shard(self._native) for _ in range(len(self._shards), shards)]
        results: list[tuple[float, int]] = []
        while len(results) < batches:
            # Shards join one by one: from a random start, each would find its own rotation.
            self._rounds += 1
            count = min(shards, batches - len(results), self._rounds)
            results += self._round(batch, len(results), self._shards[:count])
        wrong, tuples = np.sum(results, axis=0)
        if not wrong <= _DIVERGED * tuples:
            rate = option("learning_rate", float(f"{self.rate:g}"))
            raise FloatingPointError(f"training diverged at {rate}: lower it")

    def _round(
        self, batch: Callable[[int, int], native.Batch], first: int, shards: list[native.Shard]
    ) -> list[tuple[float, int]]:
        def train(shard: int, _: int) -> tuple[float, int]:
            tuples = batch(first + shard, shard)
            return shards[shard].train(tuples), tuples.count

        results = run(train, range(len(shards) + 1), self.threads)
        bounds = cut(
            shards[0].used,
            row_ns=len(shards) * (10 + self.records.shape[1] / 4),
            shortest_ns=50_000,
        )
        run(partial(native.merge_shards, shards), bounds, self.threads)
        return results

    def score(self, tuples: Csr) -> np.ndarray:
        out, lists = np.empty(tuples.height, np.float32), native.Lists(tuples)
        run(
            lambda start, stop: self._native.score(lists, start, stop, out),
            cut(tuples.offsets, row_ns=15, entry_ns=1 + self.factors / 16),
            self.threads,
        )
        return out


def score(parameters: np.ndarray, tuples: Csr, threads: int | None) -> np.ndarray:
    """The scores of a plain machine, one of a single field, from its `parameters`."""
    if len(tuples.columns) < tuples.width:  # a few rows should not pay for every feature
        used, columns = np.unique(tuples.columns, return_inverse=True)
        parameters = parameters[np.append(used, -1)]
        tuples = Csr(tuples.offsets, columns.astype(np.int32), tuples.values, len(used))
    machine = Machine(Fields([tuples.width], [[1]], [0], [0]), parameters.shape[1] - 1, threads)
    machine.parameters[:] = parameters
    return machine.score(tuples)
