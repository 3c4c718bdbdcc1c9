"""Bayesian personalized ranking (Rendle et al. 2009) by stochastic gradient descent.

An epoch ranks each purchase above one item drawn in proportion to its sales. Customers are cut into
ranges, and items are dealt afresh into as many groups. Blocks that share neither a range nor a
group train at once, so the model depends on the seed and never on the threads.
"""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.dense import aligned_zeros, padded
from fastrec.engine.sparse import Csr, column_counts
from fastrec.engine.threads import run

_MOST_GROUPS = 64
_LEAST_BLOCK = 8192  # purchases
_CACHE_LINE = 16  # numbers


class Trainer:
    """Holds `customers` and `items`, the factors, which start as zeros and may be written to.

    An item's last factor is its bias, so a customer's last factor is never changed.
    """

    def __init__(self, liked: Csr, columns: int, seed: int, threads: int | None) -> None:
        self._liked, self._threads = liked, threads
        self._generator = np.random.default_rng(seed)
        # Rows fill whole cache lines, or threads would write to each other's.
        stride = -(-columns // _CACHE_LINE) * _CACHE_LINE
        self._padded = aligned_zeros(liked.height, stride), aligned_zeros(liked.width, stride)
        self.customers, self.items = (each[:, :columns] for each in self._padded)
        self._moving = (np.arange(padded(columns)) < columns - 1).astype(np.float32)
        self._groups = _group_count(liked, threads)
        shares = np.arange(self._groups) * len(liked.columns) // self._groups
        self._ranges = [*liked.offsets.searchsorted(shares).tolist(), liked.height]
        # The purchases of block (range, group) lie between two of that range's bounds.
        self._bounds = np.empty((self._groups, self._groups + 1), np.int64)
        self._buyers, self._bought = np.empty((2, len(liked.columns)), np.int32)

    def epoch(self, rate: float, penalty: float, verify: bool) -> tuple[int, int]:
        """Returns how many pairs were in the right order, and how many `verify` skipped because
        the customer had bought both items."""
        count, rates = self._groups, rate * self._moving
        self._deal_items()
        seeds = self._generator.integers(2**63, size=(count, count)).tolist()
        pool_shift = int(self._generator.integers(count))

        def train(owner: int, turn: int) -> tuple[int, int]:
            group = (owner + turn) % count
            block = self._block(owner, group)
            pool = self._bought[self._block((owner + pool_shift) % count, group)]
            return native.bpr_block(
                self._buyers[block],
                self._bought[block],
                pool if len(pool) else self._bought[block],
                *self._padded,
                rates,
                rate,
                penalty,
                verify,
                seeds[owner][group],
            )

        def one_round(turn: int) -> list[tuple[int, int]]:
            return run(lambda owner, _: train(owner, turn), range(count + 1), self._threads)

        right, skipped = np.sum([one_round(turn) for turn in range(count)], axis=(0, 1)).tolist()
        return right, skipped

    def _deal_items(self) -> None:
        group_of = self._generator.integers(self._groups, size=self._liked.width, dtype=np.uint8)
        lists, out = native.Lists(self._liked), (self._buyers, self._bought)

        def split(owner: int, after: int) -> None:
            rows = self._ranges[owner], self._ranges[after]
            native.split_by_group(lists, group_of, *rows, self._bounds[owner], *out)

        run(split, range(self._groups + 1), self._threads)

    def _block(self, owner: int, group: int) -> slice:
        return slice(*self._bounds[owner, group : group + 2])


def _group_count(liked: Csr, threads: int | None) -> int:
    """Blocks must be worth a task, and no best seller may fill its group, or it would mostly be
    ranked against itself."""
    entries, best_seller = len(liked.columns), column_counts(liked, threads).max(initial=1)
    most = min((entries / _LEAST_BLOCK) ** 0.5, entries / (4 * best_seller), _MOST_GROUPS)
    return 1 << max(int(most).bit_length() - 1, 0)
