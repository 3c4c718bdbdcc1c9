"""What the ranker takes from the item table. It is the same at every cut of the training data."""

import re
from dataclasses import dataclass

import numpy as np

from fastrec.data.items import TextAttribute
from fastrec.engine.sparse import Csr, add, column_counts, offsets_from, scaled, transpose
from fastrec.models.ranker.vectors import nearest_others, unit_rows
from fastrec.models.visits import Visits

_GROUPINGS = 2
_JUDGED_ENTRIES = 200_000  # of the customers' histories, on which attributes are compared
_LEAST_GAIN = 0.02  # nats an item; an attribute that tells less of what people buy is left out
_PRIOR_ITEMS = 20
_NAMESAKES = 20
_COMMONEST_WORD = 500  # items; a word in more names than this says little, and costs much
_NAME_GAIN = 5


@dataclass(frozen=True)
class ProductFacts:
    """`groupings` has each item's group under the most telling attributes, where group 0 is
    for the items that are in none. `namesakes` links the items whose names share most."""

    groupings: dict[str, np.ndarray]
    namesakes: Csr | None

    @classmethod
    def of(cls, visits: Visits) -> "ProductFacts":
        table, groupings = visits.item_table, {}
        for name, column in table.attributes.items():
            if isinstance(column, TextAttribute):
                groupings[repr(name)] = _shared_values(column.codes)
        gains = _gains(visits.purchases(), groupings) if groupings else {}
        best = sorted(gains, key=lambda name: -gains[name])[:_GROUPINGS]
        chosen = {name: groupings[name] for name in best if gains[name] > _LEAST_GAIN}
        return cls(chosen, None if table.names is None else _namesakes(table.names, visits.threads))

    def of_first(self, count: int) -> "ProductFacts":
        """The same for the first items alone."""
        names = self.namesakes
        if names is not None:
            names = names.rows(0, count)
            names = names.where(names.columns < count)._replace(width=count)
        return ProductFacts({name: each[:count] for name, each in self.groupings.items()}, names)

    def describe_unsold(self) -> bool:
        return bool(self.groupings) or self.namesakes is not None


def _shared_values(codes: np.ndarray) -> np.ndarray:
    """Groups numbered from 1. Group 0 has the items with no value, or with one of their own."""
    is_shared = np.bincount(codes + 1) > 1
    is_shared[0] = False
    return (is_shared.cumsum(dtype=np.int32) * is_shared)[codes + 1]


def _gains(purchases: Csr, groupings: dict[str, np.ndarray]) -> dict[str, float]:
    judged = purchases.rows(0, int(purchases.offsets[:-1].searchsorted(_JUDGED_ENTRIES)))
    return {name: _gain(judged, groups) for name, groups in groupings.items()}


def _gain(purchases: Csr, groups: np.ndarray) -> float:
    """How much better each of a customer's items is foretold by the groups of their other items
    than by the groups' shares of all purchases."""
    customers, bought = purchases.row_of_entries().astype(np.int64), groups[purchases.columns]
    _, pair, times = np.unique(customers << 32 | bought, return_inverse=True, return_counts=True)
    share = np.bincount(bought)[bought] / len(bought)
    others = purchases.lengths[customers] - 1
    prior = _PRIOR_ITEMS + others
    return float(np.log((times[pair] - 1 + prior * share) / (others + prior) / share).mean())


def name_vectors(names: np.ndarray, threads: int | None) -> Csr:
    """Items × words, weighted by rarity, in rows of length 1, or 0 for an item with no name."""
    code_of: dict[str, int] = {}
    rows = [
        sorted({code_of.setdefault(word, len(code_of)) for word in re.findall(r"\w+", name)})
        for name in map(str.casefold, names)
    ]
    offsets = offsets_from([*map(len, rows)])
    columns = np.array([word for row in rows for word in row], np.int32)
    words = Csr(offsets, columns, np.ones(len(columns), np.float32), len(code_of))
    words = scaled(words, None, np.log1p(len(names) / column_counts(words, threads)), threads)
    return unit_rows(words, threads)


def _namesakes(names: np.ndarray, threads: int | None) -> Csr:
    vectors = name_vectors(names, threads)
    telling = column_counts(vectors, threads) <= _COMMONEST_WORD
    vectors = vectors.where(telling[vectors.columns], threads)
    table = nearest_others(vectors, transpose(vectors, threads), _NAMESAKES, threads)
    table = table.with_values(_NAME_GAIN * table.values**2)
    # Both ways, since ties go to the best sellers and nothing would lead to a launch.
    return add(table, transpose(table, threads), threads)
