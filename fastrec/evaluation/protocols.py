"""Which items of each test basket are hidden.

A protocol is drawn once on the test baskets' own entries, so every model gets the same queries.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastrec._kernels import native
from fastrec.data.baskets import Baskets
from fastrec.models.catalogue import lines_sold

SEGMENTS = {"item": ("repeat items", "new items"), "customer": ("known customers", "guests")}


@dataclass(frozen=True, eq=False)
class Hidden:
    """Masks over the test entries. Each basket with a target is one query whose cart is the
    rest; or with `one_at_a_time`, each target is a query whose cart is all the others."""

    targets: np.ndarray
    one_at_a_time: bool = False


class TestSet:
    """Test baskets beside what training knew of their items and customers."""

    __test__ = False

    def __init__(self, train: Baskets, test: Baskets, seed: int) -> None:
        self.train, self.baskets, self.seed = train, test, seed
        self.sizes = test.sizes
        self.basket_of = np.repeat(np.arange(len(test)), self.sizes)
        self._item_in_train = train.item_ids.codes(test.item_ids)
        lines = lines_sold(train)
        self._lines = np.append(lines, 0)[self._item_in_train]
        self.share = (self._lines / lines.sum()).take(test.item_codes)

    def leave_one_out(self) -> Hidden:
        return Hidden(self._of_size(2), one_at_a_time=True)

    def least_popular_three(self) -> Hidden:
        """Among equally popular items, the later id is hidden first."""
        order = np.empty(len(self._lines), np.int32)
        order[np.argsort(-self._lines, kind="stable")] = np.arange(len(order))[::-1]
        return Hidden(self._of_size(4) & (self._places(order.take(self.baskets.item_codes)) < 3))

    def random_three(self) -> Hidden:
        return Hidden(self._of_size(4) & (self._random_places < 3))

    def random_one(self) -> Hidden:
        return Hidden(self._of_size(2) & (self._random_places < 1))

    def cart_of(self, size: int) -> Hidden:
        """A random `size` items are the cart, and all the others are hidden."""
        return Hidden(self._random_places >= size)

    def segment(self, name: str) -> np.ndarray:
        """The mask of the entries in one of SEGMENTS."""
        if name in SEGMENTS["item"]:
            return self._is_repeat == (name == "repeat items")
        return (self._customer_in_train >= 0)[self.basket_of] == (name == "known customers")

    def allowed(self, repeats: str) -> np.ndarray | None:
        """The mask of the entries that may be offered under this rule, or None for all."""
        return None if repeats == "allow" else self._is_repeat == (repeats == "only")

    def _of_size(self, smallest: int) -> np.ndarray:
        return (self.sizes >= smallest).take(self.basket_of)

    def _places(self, keys: np.ndarray) -> np.ndarray:
        """Each entry's place, from 0, when its basket is sorted by `keys`."""
        return native.places_in_rows(self.baskets.offsets, keys.astype(np.int32, copy=False))

    @cached_property
    def _random_places(self) -> np.ndarray:
        return self._places(np.random.default_rng(self.seed).permutation(len(self.basket_of)))

    @cached_property
    def _customer_in_train(self) -> np.ndarray:
        codes = self.train.customer_ids.codes(self.baskets.customer_ids)
        return np.append(codes, -1)[self.baskets.customer_codes]

    @cached_property
    def _is_repeat(self) -> np.ndarray:
        train, customers = self.train, self._customer_in_train[self.basket_of]
        items = self._item_in_train[self.baskets.item_codes]
        bought = np.repeat(train.customer_codes.astype(np.int64) << 32, train.sizes)
        bought |= train.item_codes
        bought.sort()
        wanted = customers.astype(np.int64) << 32 | items
        found = bought[bought.searchsorted(wanted).clip(max=len(bought) - 1)] == wanted
        return found & (customers >= 0) & (items >= 0)
