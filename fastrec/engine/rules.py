"""Frequent itemsets, and the association rules that they give. Support is a number of baskets."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastrec.engine.sparse import Csr, offsets_from, row_sums, transpose
from fastrec.engine.threads import cut, run
from fastrec.options import option

# Arranging this many rules takes about 1.5 GB.
MAX_RULES = 30_000_000
# What a support that is chosen or suggested for the user keeps within.
AUTO_RULES = 5_000_000
_STEP_NS = 4_000_000  # one call of the kernel


class Itemsets(NamedTuple):
    """Itemsets of one length. Each row of `items` descends, and the rows are in ascending order."""

    items: np.ndarray
    supports: np.ndarray

    def at_least(self, support: int) -> Itemsets:
        keep = self.supports >= support
        return self if keep.all() else Itemsets(*(part.compress(keep, axis=0) for part in self))


class Rules(NamedTuple):
    """Antecedents are the nodes of a trie: node i is item i alone, and entry e of `children` is
    node `width + e`, the antecedent of its row with the item of its column."""

    children: Csr  # nodes × items
    confidences: Csr  # nodes × targets: an entry is a rule
    supports: np.ndarray  # of each rule
    node_supports: np.ndarray

    def check(self, width: int) -> None:
        """Raise unless the parts, each sound in itself, fit together and have `width` items."""
        children, confidences, supports, node_supports = self
        if not (
            isinstance(children, Csr)
            and isinstance(confidences, Csr)
            and children.shape == confidences.shape == (width + len(children.columns), width)
            and supports.shape == confidences.columns.shape
            and node_supports.shape == (children.height,)
        ):
            raise ValueError("the rules and their antecedents differ in size")

    def antecedents(self, nodes: np.ndarray, longest: int) -> np.ndarray:
        """A row of items for each node, ascending and padded with −1."""
        width = self.children.width
        items = np.concatenate([np.arange(width), self.children.columns, [-1]])
        parents = np.concatenate([np.full(width, -1), self.children.row_of_entries(), [-1]])
        rows = np.empty((len(nodes), longest), np.int32)
        for place in range(longest):
            rows[:, place], nodes = items[nodes], parents[nodes]
        return rows


def frequent_itemsets(
    baskets: Csr, min_support: int, max_length: int, threads: int | None = None
) -> list[Itemsets]:
    """The itemsets of each length from 1 that are in `min_support` rows of `baskets` or more.

    It is fastest with the commonest items in the lowest columns.
    """
    support, itemsets = itemsets_within(
        AUTO_RULES, baskets, min_support, max_length, threads, MAX_RULES
    )
    if support > min_support:
        raise ValueError(
            f"{option('min_support', min_support)} gives more than {MAX_RULES:,} rules, too many "
            f"to hold in memory: use a higher one, such as {option('min_support', support)}"
        )
    return itemsets


def itemsets_within(
    budget: int,
    baskets: Csr,
    min_support: int,
    max_length: int,
    threads: int | None = None,
    allowance: int = 0,
) -> tuple[int, list[Itemsets]]:
    """The lowest support from `min_support` up that gives at most `budget` rules, and its itemsets.

    There is one pass, in which the support rises whenever too much has been found. `min_support`
    itself also stands if it gives no more rules than a larger `allowance`.
    """
    by_item = transpose(_with_places(baskets, threads), threads)
    singles = Itemsets(np.arange(baskets.width, dtype=np.int32)[:, None], by_item.lengths)
    sizes = row_sums(by_item, threads).astype(np.int64)
    search = _Search(budget, allowance, min_support, max_length)

    def mine(start: int, stop: int) -> None:
        part = by_item.rows(start, stop)
        slices = np.empty((len(part.columns), 2), np.int32)
        slices[:, 0] = baskets.offsets.take(part.columns)
        slices[:, 1] = slices[:, 0] + part.values.astype(np.int32)
        occurrences = sizes[start:stop], part.offsets, slices, baskets.columns.view(np.uint32)
        try:
            search.grow(singles.items[start:stop], *occurrences)
        except BaseException:
            search.abandon()
            raise

    if max_length > 1 and sizes.any():
        try:
            run(
                mine,
                cut(offsets_from(sizes), row_ns=10, entry_ns=4, shortest_ns=_STEP_NS / 4),
                threads,
                "mining rules",
            )
        except BaseException:
            search.abandon()
            raise
    longer = search.result()
    return search.support, [singles.at_least(search.support), *longer]


def _with_places(matrix: Csr, threads: int | None) -> Csr:
    """The matrix with each entry's place in its row as its value."""
    offsets, places = matrix.offsets, np.empty(len(matrix.columns), np.float32)

    def number(start: int, stop: int) -> None:
        part = matrix.rows(start, stop)
        firsts = part.offsets[:-1].repeat(part.lengths)
        places[offsets[start] : offsets[stop]] = np.arange(len(firsts)) - firsts

    run(number, cut(offsets, row_ns=10, entry_ns=3), threads)
    return matrix.with_values(places)


class _Search:
    """What the threads have found, and the support below which nothing is of use any more.

    That support is never above the final one, so the threads' timing does not change the result.
    """

    def __init__(self, budget: int, allowance: int, support: int, max_length: int) -> None:
        self.support = support
        self._budget, self._max_length = budget, max_length
        self._room = max(budget, allowance)
        self._found: list[Itemsets] = []
        self._rules = 0
        self._abandoned = False
        self._lock = threading.Lock()

    def grow(
        self,
        itemsets: np.ndarray,
        sizes: np.ndarray,
        offsets: np.ndarray,
        slices: np.ndarray,
        items: np.ndarray,
    ) -> None:
        """Find all that extends some itemsets, depth first and in short steps."""
        from fastrec._kernels.mining import extend

        deeper = itemsets.shape[1] + 1 < self._max_length
        for start, stop in pairwise(
            cut(offsets_from(sizes), row_ns=20, entry_ns=4, shortest_ns=_STEP_NS)
        ):
            if self._abandoned:
                return
            some = itemsets[start:stop]
            occurrences = sizes[start:stop], offsets[start : stop + 1], slices, items
            parents, added, supports, new_sizes, *rest = extend(
                some[:, -1].copy(), *occurrences, self.support, deeper
            )
            if len(added):
                longer = np.column_stack([some.take(parents, axis=0), added])
                self._add(Itemsets(longer, supports.copy()))
                if deeper:
                    self.grow(longer, new_sizes, offsets_from(supports), *rest)

    def abandon(self) -> None:
        """Have every thread stop after its step, since a whole chunk can take seconds."""
        self._abandoned = True

    def result(self) -> list[Itemsets]:
        if self._rules > self._room:
            self._raise_support()
        pieces = [piece.at_least(self.support) for piece in self._found]
        pieces.sort(key=lambda piece: piece.items[:1].tolist())
        result = []
        for length in range(2, self._max_length + 1):
            none = Itemsets(np.empty((0, length), np.int32), np.empty(0, np.int32))
            alike = [piece for piece in pieces if piece.items.shape[1] == length]
            result.append(Itemsets(*map(np.concatenate, zip(none, *alike, strict=True))))
        return result

    def _add(self, piece: Itemsets) -> None:
        with self._lock:
            self._found.append(piece)
            self._rules += piece.items.size  # each item of an itemset is the target of one rule
            if self._rules > 1.25 * self._room:  # the slack keeps the pruning rare
                self._raise_support()

    def _raise_support(self) -> None:
        rules = np.zeros(max(piece.supports.max() for piece in self._found) + 1, np.int64)
        for items, supports in self._found:
            counts = np.bincount(supports)
            rules[: len(counts)] += counts * items.shape[1]
        too_low = int(np.count_nonzero(rules[::-1].cumsum() > self._budget))
        self.support, self._room = max(self.support, too_low), self._budget
        pieces = (piece.at_least(self.support) for piece in self._found)
        self._found = [piece for piece in pieces if len(piece.supports)]
        self._rules = sum(piece.items.size for piece in self._found)


def association_rules(itemsets: Sequence[Itemsets], width: int, threads: int | None) -> Rules:
    """Every rule with one target, from the frequent itemsets of each length from 1 to 2 or more."""
    singles, *longer = itemsets
    node_supports = np.zeros(width, np.int32)
    node_supports[singles.items[:, 0]] = singles.supports
    node_supports = np.concatenate([node_supports, *(level.supports for level in longer[:-1])])
    keys = np.empty(0, np.int64)  # parent × width + item for each node past the first `width`

    def nodes_of(columns: Sequence[np.ndarray]) -> np.ndarray:
        nodes = columns[0].astype(np.int64)
        for items in columns[1:]:
            nodes = width + keys.searchsorted(nodes * width + items)
        return nodes

    for level in longer[:-1]:
        *parent, last = level.items.T
        keys = np.concatenate([keys, nodes_of(parent) * width + last])

    def antecedents_of(items: np.ndarray) -> np.ndarray:
        nodes = np.empty(items.shape, np.int32)

        def find(start: int, stop: int) -> None:
            columns = [*items[start:stop].T]
            for target in range(len(columns)):
                nodes[start:stop, target] = nodes_of(columns[:target] + columns[target + 1 :])

        run(find, cut(len(items), row_ns=30 * items.shape[1], shortest_ns=_STEP_NS), threads)
        return nodes.ravel()

    # Itemsets × antecedents, holding targets. The itemsets' order leaves its transpose's rows
    # ascending by target, so nothing needs sorting.
    lengths = np.arange(2, len(itemsets) + 1).repeat([len(level.items) for level in longer])
    by_node = transpose(
        Csr(
            offsets_from(lengths),
            np.concatenate([antecedents_of(level.items) for level in longer]),
            np.concatenate([level.items.ravel() for level in longer], dtype=np.float64),
            len(node_supports),
        ),
        threads,
    )
    supports = np.concatenate([level.supports for level in longer])[by_node.columns]
    confidences = (supports / node_supports.repeat(by_node.lengths)).astype(np.float32)
    children = Csr(
        offsets_from(np.bincount(keys // width, minlength=len(node_supports))),
        (keys % width).astype(np.int32),
        np.ones(len(keys), np.float32),
        width,
    )
    rules = Csr(by_node.offsets, by_node.values.astype(np.int32), confidences, width)
    return Rules(children, rules, supports, node_supports)
