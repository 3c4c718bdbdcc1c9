"""Which attribute says what kind of product an item is. The sales decide, helped by the headers."""

import re
from dataclasses import dataclass

import numpy as np

from fastrec.data.items import ItemTable, TextAttribute
from fastrec.data.labels import BRAND_HEADER, KIND_HEADER, SIZE_HEADER
from fastrec.engine.sparse import members_of
from fastrec.models.pairs import row_of
from fastrec.models.ranker.behaviour import Behaviour

# Like a brand or a size, these are shared by products of many kinds.
_TRAIT_HEADER = re.compile(
    "colou?r|farbe|couleur|manufactur|hersteller|vendor|supplier|price|preis|prix|cost|margin"
    "|weight|gewicht|stock|quantity|status|season|year|rating",
    re.I,
)
_SAMPLED_ITEMS, _BEST_SELLERS, _ALTERNATIVES = 150, 5000, 5
_SLIGHT_GAIN = 0.1  # nats a pair
_NEARLY = 0.8  # a finer attribute is the kind if it has this share of a coarser one's gain
_NESTED = 0.6
_TRAITS = 3


class Grouping:
    """Each item's group, or −1 for none, and each group's items."""

    def __init__(self, groups: np.ndarray) -> None:
        self.groups, self.members = groups, members_of(groups, int(groups.max()) + 1, 1)

    def fellows(self, item: int) -> np.ndarray:
        """The items of this one's group, itself among them, in ascending order."""
        group = self.groups[item]
        return row_of(self.members, group)[0] if group >= 0 else np.empty(0, np.int32)


@dataclass(frozen=True)
class Kinds:
    """Items grouped by their `kind` (dry dog food), the `family` that holds
    the kind (dog food), and other `traits` that alternatives tend to share (maker, size)."""

    kind: Grouping
    family: Grouping
    traits: tuple[np.ndarray, ...] = ()

    @classmethod
    def of(cls, table: ItemTable, behaviour: Behaviour, n_sold: int) -> "Kinds":
        groups, nothing = _groupings(table), np.full(len(table), -1, np.int32)
        if not groups:
            return cls(Grouping(nothing), Grouping(nothing))
        pairs = _alike_in_sales(behaviour, n_sold)
        gain = {header: _gain(groups[header][:n_sold], *pairs) for header in groups}
        headers = sorted(groups, key=lambda header: -gain[header])
        kind, family = _kind_and_family(groups, {header: gain[header] for header in headers})
        traits = [h for h in headers if h not in (kind, family) and gain[h] > _SLIGHT_GAIN]
        kinds, families = (nothing if h is None else groups[h] for h in (kind, family))
        # A value such as PREMIUM may be found under both ice cream and beer.
        both = _numbered(kinds.astype(np.int64) << 32 | families + 1)
        both[kinds < 0] = -1
        return cls(Grouping(both), Grouping(families), tuple(groups[h] for h in traits[:_TRAITS]))


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1].astype(np.int32)


def _groupings(table: ItemTable) -> dict[str, np.ndarray]:
    """The attributes whose values are shared. Whole numbers may be codes, so they count too."""
    groups = {}
    for header, column in table.attributes.items():
        if isinstance(column, TextAttribute):
            codes = column.codes
        elif (column % 1 > 0).any():
            continue
        else:
            codes = np.where(np.isnan(column), -1, _numbered(column))
        sizes = np.bincount(codes[codes >= 0])
        if np.count_nonzero(sizes) > 1 and 4 * sizes[sizes > 1].sum() >= sizes.sum():
            groups[header] = codes.astype(np.int32)
    return groups


def _alike_in_sales(behaviour: Behaviour, n_sold: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A column of some good sellers, a row of alternatives to each, and weights that sum to 1."""
    step = min(n_sold, _BEST_SELLERS) // _SAMPLED_ITEMS or 1
    items, count = np.arange(0, min(n_sold, _BEST_SELLERS), step), min(_ALTERNATIVES, n_sold)
    others, weights = np.empty((len(items), count), int), np.empty((len(items), count))
    for at, item in enumerate(items.tolist()):
        scores = (behaviour.likeness(item) * behaviour.standing)[:n_sold]
        others[at] = np.argpartition(-scores, count - 1)[:count]
        weights[at] = scores[others[at]] / (scores[others[at]].sum() or 1)
    return items[:, None], others, weights / (weights.sum() or 1)


def _gain(groups: np.ndarray, items: np.ndarray, others: np.ndarray, weights: np.ndarray) -> float:
    """How much better an item's alternatives are foretold by its group than by chance."""
    same = (groups[items] == groups[others]) & (groups[items] >= 0)
    best_sellers = groups[: 2 * _BEST_SELLERS] + 1
    chance = np.bincount(best_sellers)[groups[items] + 1] / len(best_sellers)
    share = min((weights * same).sum(), 0.99)
    return max(float((weights * np.log(1 - share + share * same / chance)).sum()), 0)


def _kind_and_family(
    groups: dict[str, np.ndarray], gain: dict[str, float]
) -> tuple[str | None, str | None]:
    """`gain` has the most telling attribute first."""
    traits = BRAND_HEADER, SIZE_HEADER, _TRAIT_HEADER
    worth = {h: gain[h] + _SLIGHT_GAIN for h in gain if not any(t.search(h) for t in traits)}
    hinted = {h: worth[h] * (2 if KIND_HEADER.search(h) else 1) for h in worth}
    kind = max(hinted, key=hinted.__getitem__, default=None)
    if kind is None or hinted[kind] < 2 * _SLIGHT_GAIN:
        return None, None
    for header in worth:
        if worth[header] >= _NEARLY * worth[kind] and _divides(groups[header], groups[kind]):
            kind = header
    return kind, next((h for h in worth if _divides(groups[kind], groups[h])), None)


def _divides(fine: np.ndarray, coarse: np.ndarray) -> bool:
    """Whether `fine` has more groups, and two items of one of them mostly share a `coarse` one."""
    known = np.flatnonzero((fine >= 0) & (coarse >= 0))
    # Neighbouring rows of a table are alike, so they are shuffled.
    known = np.random.default_rng(0).permutation(known)[: 4 * _BEST_SELLERS]
    known = known[np.argsort(fine[known], kind="stable")]
    fine, coarse = fine[known], coarse[known]
    paired = fine[1:] == fine[:-1]
    if not paired.any() or len(np.unique(fine)) <= len(np.unique(coarse)):
        return False
    chance = np.square(np.bincount(coarse) / len(coarse)).sum()
    return (coarse[1:] == coarse[:-1])[paired].mean() > chance + _NESTED * (1 - chance)
