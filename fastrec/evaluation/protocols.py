"""Which items of each test basket are hidden, and where a model ranks them.

A protocol is drawn once on the test baskets' own entries, so every model gets the same queries.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.engine import ranking
from fastrec.engine.sparse import Csr, offsets_from, stack, take_rows
from fastrec.models.base import Model
from fastrec.models.catalogue import lines_sold
from fastrec.models.queries import Queries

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
        self._item_in_train = train.items.codes(test.items)
        lines = lines_sold(train)
        self._lines = np.append(lines, 0)[self._item_in_train]
        self.share = (self._lines / lines.sum())[test.item_codes]

    def was_seen_by(self, model: Model) -> bool:
        """Whether a fitted model counts, for every item, the lines of both training and test."""
        catalogue = model.catalogue
        seen = np.append(catalogue.popularity, 0)[catalogue.items.codes(self.baskets.items)]
        return bool((seen >= (self._lines + lines_sold(self.baskets)).astype(np.float32)).all())

    def leave_one_out(self) -> Hidden:
        return Hidden(self._of_size(2), one_at_a_time=True)

    def least_popular_three(self) -> Hidden:
        """Among equally popular items, the later id is hidden first."""
        order = np.empty(len(self._lines), np.int64)
        order[np.argsort(-self._lines, kind="stable")] = np.arange(len(order))[::-1]
        return Hidden(self._of_size(4) & (self._places(order[self.baskets.item_codes]) < 3))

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

    def _of_size(self, smallest: int) -> np.ndarray:
        return (self.sizes >= smallest)[self.basket_of]

    def _places(self, keys: np.ndarray) -> np.ndarray:
        """Each entry's place, from 0, when its basket is sorted by `keys` (all below 2³¹)."""
        places = np.empty(len(keys), np.int64)
        places[np.argsort(self.basket_of << 31 | keys)] = np.arange(len(keys))
        return places - self.baskets.offsets[self.basket_of]

    @cached_property
    def _random_places(self) -> np.ndarray:
        return self._places(np.random.default_rng(self.seed).permutation(len(self.basket_of)))

    @cached_property
    def _customer_in_train(self) -> np.ndarray:
        codes = self.train.customers.codes(self.baskets.customers)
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


class Asker:
    """Puts a test set's queries to a fitted model, in the model's own codes."""

    def __init__(self, model: Model, test: TestSet) -> None:
        self.model, self.test = model, test
        catalogue, baskets = model.catalogue, test.baskets
        codes = catalogue.items.codes(baskets.items)[baskets.item_codes]
        self._order = np.argsort(test.basket_of << 32 | codes + 1)
        codes = codes[self._order]
        self._entries = Csr(baskets.offsets, codes, np.ones(len(codes), "f4"), len(catalogue.items))
        customers = np.append(catalogue.customers.codes(baskets.customers), np.int32(-1))
        self._customers = customers[baskets.customer_codes]

    def ranks(self, protocols: Sequence[Hidden]) -> list[np.ndarray]:
        """For each protocol, the rank of each test entry; infinite for a miss or a non-target.

        All the queries go in one pass, by customer, so that what is personal is summed once.
        """
        parts, wanted = zip(*map(self._queries, protocols), strict=True)
        queries, targets = Queries.joined(parts), stack(wanted)
        order = np.argsort(queries.customers, kind="stable")
        # The targets' columns are carried along as positions, to put the ranks back in place.
        positions = targets._replace(columns=np.arange(len(targets.columns), dtype=np.int32))
        moved = take_rows(positions, order)
        found = np.empty(len(moved.columns))
        asked = moved._replace(columns=targets.columns[moved.columns])
        found[moved.columns] = self.model.ranks(queries.take(order), asked)
        found[found == 0] = np.inf
        ranks = np.full((len(protocols), len(self._order)), np.inf)
        pieces = np.split(found, np.cumsum([len(each.columns) for each in wanted[:-1]], dtype=int))
        for row, hidden, piece in zip(ranks, protocols, pieces, strict=True):
            row[self._order[hidden.targets[self._order]]] = piece
        return list(ranks)

    def offers(self, hidden: Hidden, n: int) -> tuple[np.ndarray, np.ndarray]:
        """The baskets asked about, and the top `n` for each, padded with −1."""
        model, (queries, _) = self.model, self._queries(hidden)
        queries = queries.take(np.argsort(queries.customers, kind="stable"))
        filter = model.catalogue.filter(queries)
        return queries.rows, ranking.top_n(model.job(queries), n, filter, model.threads)[0]

    def _queries(self, hidden: Hidden) -> tuple[Queries, Csr]:
        is_target = hidden.targets[self._order]
        known, targets = self._entries.columns >= 0, self._entries.where(is_target)
        if hidden.one_at_a_time:
            carts, baskets = self._entries.where(known), targets.row_of_entries()
            sizes = carts.lengths[baskets] - (targets.columns >= 0)
            rows, dropped = (np.where(sizes > 0, each, -1) for each in (baskets, targets.columns))
            queries = Queries(carts, rows, dropped, sizes, self._customers[baskets])
            return queries, targets._replace(offsets=np.arange(len(rows) + 1))
        carts = self._entries.where(known & ~is_target)
        rows = np.flatnonzero(targets.lengths).astype(np.int32)
        queries = Queries(carts, rows, None, carts.lengths[rows], self._customers[rows])
        return queries, targets._replace(offsets=offsets_from(targets.lengths[rows]))
