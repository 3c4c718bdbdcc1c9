"""What BSFM trains on: tuples drawn a batch at a time, and the ties between their targets."""

from collections import defaultdict
from functools import partial

import numpy as np

from fastrec._kernels import native
from fastrec.engine import fm
from fastrec.engine.fm_batches import batch_bounds
from fastrec.engine.products import neighbours_kept, top_product
from fastrec.engine.progress import steps
from fastrec.engine.sparse import Csr, offsets_from, scaled, transpose
from fastrec.models.visits import Visits

_BUFFER_TYPES = np.int64, np.int32, np.float32, np.float32, np.int64


class TupleSampler:
    """Feeds a machine the baskets in a fresh order each epoch, never holding all their tuples."""

    def __init__(
        self, visits: Visits, negatives: int, replace_basket: bool, normalize: bool, seed: int
    ) -> None:
        self.baskets = visits.sampled(seed).baskets
        self._customers, self._history = visits.customers, visits.history
        self._settings = negatives, replace_basket, normalize
        self._generator = np.random.default_rng(seed)
        self._tuples = self.baskets.lengths * (negatives + 1)
        # A positive and its negatives share a row, unless each has a basket of its own.
        self._rows = self._tuples if replace_basket else self.baskets.lengths
        self._entries = self._rows * self.baskets.lengths + self._tuples
        self._buffers: dict[int, list[np.ndarray]] = defaultdict(
            lambda: [np.empty(0, dtype) for dtype in _BUFFER_TYPES]
        )

    def train(self, machine: fm.Machine, epochs: int) -> None:
        sold, tuples = np.flatnonzero(self._tuples), int(self._tuples.sum())
        for _ in steps(range(epochs if len(sold) else 0), "FM epochs"):
            order = self._generator.permutation(sold)
            bounds = batch_bounds(offsets_from(self._entries[order]), tuples)
            batches = np.split(order, bounds[1:-1])
            states = self._generator.integers(2**64, size=(len(batches), 1), dtype=np.uint64)
            machine.epoch(len(batches), partial(self._batch, batches, states), tuples)

    def _batch(
        self, batches: list[np.ndarray], states: np.ndarray, index: int, shard: int
    ) -> native.Batch:
        rows, labels, baskets = self.draw(batches[index], states[index], shard)
        return native.Batch(rows, labels, groups=baskets)

    def draw(
        self, chosen: np.ndarray, state: np.ndarray, shard: int = 0
    ) -> tuple[Csr, np.ndarray, np.ndarray]:
        """Some baskets' rows, their labels, and each basket's offset, in the shard's buffers."""
        from fastrec._kernels.tuples import write_tuples

        buffers = self._buffers[shard]
        rows, entries = self._rows[chosen].sum(), self._entries[chosen].sum()
        for place, size in enumerate((rows + 1, entries, entries, rows, len(chosen) + 1)):
            if len(buffers[place]) < size:
                buffers[place] = np.empty(size + size // 4, buffers[place].dtype)
        offsets, columns, values, labels, groups = buffers
        write_tuples(
            chosen,
            (self.baskets.offsets, self.baskets.columns, self._customers),
            (self._history.offsets, self._history.columns),
            *self._settings,
            state,
            (offsets, columns, values, labels, groups),
            self.baskets.width,
        )
        count, features = groups[len(chosen)], self._history.height + 2 * self.baskets.width
        matrix = Csr(offsets, columns, values, features).rows(0, count)
        return matrix, labels[:count], groups[: len(chosen) + 1]


def positive_pmi(baskets: Csr, support: int, threads: int | None) -> Csr:
    """max(0, ln(P(a, b) / (P(a) P(b)))) over baskets, for each item's commonest companions
    among those that it met `support` times or more."""
    baskets = baskets.ones(threads)
    by_item = transpose(baskets, threads)
    together = top_product(by_item, baskets, neighbours_kept(baskets.width), threads)
    together = together.where(together.values >= support, threads)
    alone = np.maximum(by_item.lengths, 1)
    lift = scaled(together, baskets.height / alone, 1 / alone, threads).values
    return together.with_values(np.log(np.maximum(lift, 1, out=lift), out=lift))
