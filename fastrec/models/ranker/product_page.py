"""The ranker's two lists for a product page. Nothing is fitted or saved for them: what they need
is indexed at the first request."""

from functools import cached_property

import numpy as np

from fastrec._kernels import native
from fastrec.engine import ranking
from fastrec.engine.products import Matrix, top_product
from fastrec.engine.sparse import Csr, transpose
from fastrec.models.pairs import Pairs, row_of, weighted_sum
from fastrec.models.ranker.behaviour import Behaviour
from fastrec.models.ranker.kinds import Kinds
from fastrec.models.ranker.products import name_vectors
from fastrec.models.related import Evidence, as_job

# An alternative's tier is the whole part of its score.
_SAME_KIND, _NEW_IN_KIND, _SAME_FAMILY, _UNSOLD_IN_KIND = 4, 3, 2, 1
_CHANCE_NAME = 0.2  # names with a lower cosine share only a word that says little
_NAME_GAIN, _TRAIT_GAIN = 30, 1.25
_BY_NAME, _BY_KIND = 0.01, 0.001  # what these are worth alone, against a likeness in sales

_FEW_LINES = 10  # an item that has sold less borrows its alternatives' partners
_LENDERS, _PARTNERS = 3, 5
_UNPROVEN = 1e-20  # the scale of unsold items' scores, which is below that of any shared basket
_OWN_KIND_LIFT = 2  # more would fill this list with the other one


class ProductPage:
    """`together` has each item's nearest neighbours in baskets. Sold items come first."""

    def __init__(self, evidence: Evidence, together: Matrix) -> None:
        self._evidence, self._together = evidence, together
        self._table, self._lines = evidence.catalogue.item_table, evidence.catalogue.popularity
        self._n_sold = int(np.count_nonzero(self._lines))

    @cached_property
    def _behaviour(self) -> Behaviour:
        return Behaviour(self._evidence, self._together)

    @cached_property
    def _kinds(self) -> Kinds:
        return Kinds.of(self._table, self._behaviour, self._n_sold)

    @cached_property
    def _kind_pairs(self) -> Pairs | None:
        """Pairs of kinds in the baskets."""
        members, kept = self._kinds.kind.members, self._evidence.catalogue.baskets
        if not members.height or kept is None:
            return None
        baskets = top_product(kept.matrix(members.width), transpose(members, 1), members.height, 1)
        return Pairs(baskets.ones())

    @cached_property
    def _words(self) -> tuple[Csr, native.Table] | None:
        """Items × words, and words × items."""
        if self._table.names is None:
            return None
        vectors = name_vectors(self._table.names, 1)
        return vectors, native.Table(transpose(vectors, 1))

    def alternatives(self, item: int) -> np.ndarray:
        """A tier by kind of product, plus a fraction that grows with the likeness in sales, in
        names and in other attributes."""
        scores, tiers = self._behaviour.likeness(item), self._tiers(item)
        kin = np.concatenate([members for _, members in tiers], dtype=np.intp)
        scores[kin] += _BY_KIND
        if self._words is not None:
            namesakes, likeness = self._namesakes(item)
            scores[namesakes] += _BY_NAME * likeness
            scores[namesakes] *= 1 + _NAME_GAIN * likeness
        scores *= self._behaviour.standing
        for trait in self._kinds.traits:
            if trait[item] >= 0:
                scores[kin[trait[kin] == trait[item]]] *= _TRAIT_GAIN
        scores /= 1 + scores
        for tier, members in tiers:
            scores[members] += tier
        scores[item] = 0
        return scores

    def complements(self, item: int) -> np.ndarray:
        """What the baskets show, with attributes and names standing in where they show little."""
        scores = self._evidence.bought_with(item)
        if self._lines[item] < _FEW_LINES:
            scores += self._borrowed(item) * (1 - self._lines[item] / _FEW_LINES)
        kind = self._kinds.kind.groups
        if kind[item] >= 0 and self._kind_pairs:
            # A few shared baskets say more where the two kinds are known to go together.
            lifts = np.append(self._kind_pairs.lifts(kind[item]), np.float32(1))  # 1 for no kind
            lifts[kind[item]] = _OWN_KIND_LIFT
            scores[: self._n_sold] *= lifts.take(kind[: self._n_sold])
        if self._n_sold < len(scores) and (partners := _best(scores, _PARTNERS)).size:
            scores[self._n_sold :] = _UNPROVEN * self._unsold_like(partners, scores[partners])
        return scores

    def _tiers(self, item: int) -> list[tuple[int, np.ndarray]]:
        """Each tier and its members, none of which is in two."""
        kind = self._kinds.kind
        alike, relatives = kind.fellows(item), self._kinds.family.fellows(item)
        if len(alike):
            relatives = relatives[kind.groups[relatives] != kind.groups[item]]
        sold, unsold = alike[alike < self._n_sold], alike[alike >= self._n_sold]
        # Where most of a kind is unsold, those are more likely discontinued than new.
        are_new = np.count_nonzero(unsold != item) <= len(sold)
        return [
            (_SAME_KIND, sold),
            (_NEW_IN_KIND if are_new else _UNSOLD_IN_KIND, unsold),
            (_SAME_FAMILY, relatives[relatives < self._n_sold]),
            (0, relatives[relatives >= self._n_sold]),
        ]

    def _namesakes(self, item: int) -> tuple[np.ndarray, np.ndarray]:
        """The items whose names share telling words with this one's, and how alike, up to 1."""
        assert self._words is not None
        vectors, by_word = self._words
        cosines = weighted_sum(by_word, *row_of(vectors, item))
        namesakes = np.flatnonzero(cosines > _CHANCE_NAME)
        return namesakes, np.square((cosines[namesakes] - _CHANCE_NAME) / (1 - _CHANCE_NAME))

    def _borrowed(self, item: int) -> np.ndarray:
        """What goes with the best alternatives that are also described as this item is."""
        described = np.zeros(len(self._lines), bool)
        for _, members in self._tiers(item):
            described[members] = True
        if self._words is not None:
            described[self._namesakes(item)[0]] = True
        described[self._n_sold :] = False
        scores = np.zeros(len(self._lines), np.float32)
        if described.any():
            ranks = self.alternatives(item) * described
            lenders = _best(ranks, _LENDERS)
            # A lower tier lends nothing while a higher one can.
            lenders = lenders[ranks[lenders] >= np.floor(ranks.max())]
            for lender in lenders:
                scores += self._evidence.bought_with(lender) / len(lenders)
        scores[item] = 0
        return scores

    def _unsold_like(self, partners: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each unsold item, from 0 to 1, how much it is described as the partners are."""
        scores = np.zeros(len(self._lines), np.float32)
        for partner, weight in zip(partners, weights / weights.sum() / 2, strict=True):
            scores[self._kinds.kind.fellows(partner)] += weight
            if self._words is not None:
                namesakes, likeness = self._namesakes(partner)
                scores[namesakes] += weight * likeness
        return scores[self._n_sold :]


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores above 0."""
    places, best = ranking.top_n(as_job(scores), count)
    return places[best > 0]
