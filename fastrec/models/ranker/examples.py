"""Training examples: later baskets asked about with signals counted on earlier ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import Csr, take_rows
from fastrec.models.queries import Queries

TARGETS = 4  # at most this many hidden items of a basket are learned from at once
RIVALS = 26  # with the targets, whole tiles of the kernels' product
_GUESTS = 0.1  # of the queries with a cart
_SHORT_CARTS = 0.2  # of the same; the others hold nearly the whole basket
_EMAIL_SIZE_POWER = 0.35
_NEW_ITEMS = 3  # the weight of their order, for an empty cart
_ASKED_AT_MOST = 4  # queries a basket, on average


@dataclass(frozen=True)
class Examples:
    """For each query, its TARGETS slots and then its RIVALS. An unused slot's chance is 0."""

    names: tuple[str, ...]  # of the signals: the items', and then the query's
    signals: np.ndarray  # queries × slots × the items' signals
    contexts: np.ndarray  # queries × the query's signals
    chances: np.ndarray  # queries × slots: how often the item is drawn as a rival, on average
    weights: np.ndarray  # queries × TARGETS × 2: of the loss for its kind, and within its kind

    @classmethod
    def empty(cls, names: tuple[str, ...], queries: int) -> "Examples":
        slots, shared = TARGETS + RIVALS, len(native.QUERY_SIGNALS)
        shapes = (slots, len(names) - shared), (shared,), (slots,), (TARGETS, 2)
        return cls(names, *(np.zeros((queries, *shape), np.float32) for shape in shapes))

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.signals, self.contexts, self.chances, self.weights

    def __len__(self) -> int:
        return len(self.chances)

    def take(self, which: slice | np.ndarray) -> "Examples":
        return Examples(self.names, *(array[which] for array in self.arrays))


class Questions(NamedTuple):
    """Queries, and the row of the basket that each comes from. Its slots in `items` start with its
    targets, and are otherwise −1."""

    queries: Queries
    rows: np.ndarray
    items: np.ndarray

    @classmethod
    def with_carts(
        cls, baskets: Csr, customers: np.ndarray, most: int, generator: np.random.Generator
    ) -> "Questions":
        """Short and nearly full carts."""
        # Between counting baskets equally and counting their items equally.
        rows = _evenly(np.sqrt(baskets.lengths) * (baskets.lengths > 1), most)
        asking = np.where(generator.random(len(rows)) < _GUESTS, np.int32(-1), customers[rows])
        sizes, few = baskets.lengths[rows], generator.integers(1, 4, len(rows))
        is_short = generator.random(len(rows)) < _SHORT_CARTS
        in_cart = np.where(is_short, few, np.maximum(sizes - few - sizes // 16, 1))
        return cls._split(baskets, rows, asking, np.minimum(in_cart, sizes - 1), generator)

    @classmethod
    def without_carts(
        cls, baskets: Csr, customers: np.ndarray, most: int, generator: np.random.Generator
    ) -> "Questions":
        """Customers' empty carts."""
        rows = _evenly(np.sqrt(baskets.lengths) * (customers >= 0), most)
        return cls._split(baskets, rows, customers[rows], np.zeros_like(rows), generator)

    @classmethod
    def _split(
        cls,
        baskets: Csr,
        rows: np.ndarray,
        asking: np.ndarray,
        in_cart: np.ndarray,
        generator: np.random.Generator,
    ) -> "Questions":
        """Each of the baskets' `rows`, split at random into a cart of a given size and targets."""
        order = np.argsort(asking, kind="stable")  # neighbours share their history's sums
        rows, asking, in_cart = rows[order], asking[order], in_cart[order]
        whole = take_rows(baskets, rows)
        query = whole.row_of_entries()
        place = native.places_in_rows(
            whole.offsets, generator.integers(2**31, size=len(query), dtype=np.int32)
        )
        place = place - in_cart[query]
        items = np.full((len(rows), TARGETS + RIVALS), -1, np.int32)
        is_target = (place >= 0) & (place < TARGETS)
        items[query[is_target], place[is_target]] = whole.columns[is_target]
        return cls(Queries.of(whole.where(place < 0), asking), rows, items)

    def weights(self, sizes: np.ndarray, is_repeat: np.ndarray) -> np.ndarray:
        """As in `Examples`, given the sizes of the queries' baskets and which targets are repeats.

        The new items for an empty cart are an e-mail's list. That is judged by all that is bought
        in the weeks after, and not basket by basket, so there a large basket counts for more.
        """
        targets = (self.items[:, :TARGETS] >= 0).sum(axis=1, keepdims=True)
        usual = np.broadcast_to(targets**-0.5, is_repeat.shape)
        is_empty, by_size = self.queries.sizes == 0, sizes[:, None] ** _EMAIL_SIZE_POWER
        scale = np.sqrt(targets[is_empty]).sum() / max(by_size[is_empty].sum(), 1)
        for_email = _NEW_ITEMS * scale * by_size / targets
        return np.stack([usual, np.where(is_empty[:, None] & ~is_repeat, for_email, usual)], -1)


Asking = Callable[[Csr, np.ndarray, int, np.random.Generator], Questions]


def _evenly(weights: np.ndarray, most: int) -> np.ndarray:
    """Places drawn at even steps along the running sum of some weights."""
    ends, count = weights.cumsum(), min(most, _ASKED_AT_MOST * int(np.count_nonzero(weights)))
    steps = (np.arange(count) + 0.5) * (ends[-1] / max(count, 1))
    return ends.searchsorted(steps).astype(np.int32)
