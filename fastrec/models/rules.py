"""Association rules, the ASR baseline of Le, Lauw and Fang (2017)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np

from fastrec._kernels import native
from fastrec.data.limits import MAX_LINES
from fastrec.data.shapes import Shape
from fastrec.engine.rules import (
    AUTO_RULES,
    Rules,
    association_rules,
    frequent_itemsets,
    itemsets_within,
)
from fastrec.engine.sparse import Csr
from fastrec.models.base import Model, Scorer
from fastrec.models.catalogue import Catalogue
from fastrec.models.related import Evidence, Related, by_rows, or_else
from fastrec.models.visits import Visits
from fastrec.options import check_choice, check_whole

if TYPE_CHECKING:
    import pandas as pd

AUTO_SUPPORT = 10
MEASURES = ("support", "confidence", "lift")


@dataclass(frozen=True, eq=False)
class MinedRules:
    """The fields of the engine's `Rules`, and what they were mined from."""

    children: Annotated[Csr, Shape("nodes", "items")]
    confidences: Annotated[Csr, Shape("nodes", "items", low=0)]
    supports: Annotated[np.ndarray, Shape("rules", dtype=np.int32, low=1)]
    node_supports: Annotated[np.ndarray, Shape("nodes", dtype=np.int32, low=0)]
    min_support: int
    n_baskets: int

    def __post_init__(self) -> None:
        self.trie.check(self.children.width)
        check_whole("min_support", self.min_support, 1, MAX_LINES)
        check_whole("n_baskets", self.n_baskets, 1, MAX_LINES)

    @property
    def trie(self) -> Rules:
        return Rules(self.children, self.confidences, self.supports, self.node_supports)


@dataclass(eq=False, repr=False)
class AssociationRules(Model[MinedRules]):
    """Offers by rules such as "whoever buys pasta and wine buys pesto".

    An item scores the best confidence among its rules that apply. A rule's support is the number of
    baskets with both its antecedent and its item. Its confidence is their share of the baskets with
    the antecedent.

    A rule applies if its antecedent lies in the cart and the customer has bought those items
    before. For a guest the cart is enough, and for an empty cart the customer's history.

    Parameters
    ----------
    min_support : int or "auto", default "auto"
        The least support of a rule. "auto" is the lowest from 10 up that gives at most 5 million
        rules.
    max_antecedent : int, default 2
        The most items in an antecedent, from 1 to 4.
    threads, seed
        As for every model: see `~fastrec.models.base.Model`.

    Examples
    --------
    >>> import fastrec as fr
    >>> baskets = fr.read([["pasta", "pesto"], ["pasta", "pesto", "wine"], ["milk", "pasta"]])
    >>> fr.AssociationRules(min_support=2).fit(baskets).recommend(["pasta"], n=1).items
    ['pesto']
    """

    min_support: int | str = "auto"
    max_antecedent: int = 2

    _item_cost: ClassVar[float] = 1.0

    def _check_settings(self) -> None:
        super()._check_settings()
        if not (isinstance(self.min_support, str) and self.min_support == "auto"):
            name = 'min_support, a number of baskets unless it is "auto",'
            check_whole(name, self.min_support, 1, MAX_LINES)
        check_whole("max_antecedent", self.max_antecedent, 1, native.MAX_ANTECEDENT)

    def _learn(self, visits: Visits) -> MinedRules:
        baskets, length = visits.sampled(self.seed).baskets, int(self.max_antecedent) + 1
        if self.min_support == "auto":
            support, found = itemsets_within(
                AUTO_RULES, baskets, AUTO_SUPPORT, length, self.threads
            )
        else:
            support = int(self.min_support)
            found = frequent_itemsets(baskets, support, length, self.threads)
        rules = association_rules(found, baskets.width, self.threads)
        return MinedRules(*rules, support, baskets.height)

    def _scorer(self, learned: MinedRules, catalogue: Catalogue) -> Scorer:
        history, depth = catalogue.history, self.max_antecedent
        trie = native.Lists(learned.children), native.Lists(learned.confidences)
        return lambda queries: native.Confidences(
            queries.carts_or(history), native.Lists(history, queries.customers), *trie, depth
        )

    def _without_baskets(self, learned: MinedRules, scorer: Scorer, evidence: Evidence) -> Related:
        """The cosines of the pairs that made a rule."""
        confidences = by_rows(learned.confidences)
        baskets = np.maximum(learned.node_supports[: evidence.n_items], 1).astype(np.float32)
        cosines = evidence.beyond_chance(
            lambda item: confidences(item) * (baskets[item] / baskets) ** 0.5
        )
        return or_else(cosines, evidence.bought_with)

    @property
    def support(self) -> int:
        """The least support that the rules were mined at: what "auto" came to.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.AssociationRules().fit(fr.read([["pasta", "pesto"]] * 12)).support
        10
        """
        return self._state.learned.min_support

    @property
    def n_rules(self) -> int:
        """The number of rules.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.AssociationRules().fit(fr.read([["pasta", "pesto"]] * 12)).n_rules
        2
        """
        return len(self._state.learned.supports)

    def rules(self, n: int | None = None, by: str = "confidence") -> pd.DataFrame:
        """List the rules, best first.

        Parameters
        ----------
        n : int, optional
            How many to list. By default all are.
        by : {"confidence", "lift", "support"}, default "confidence"
            What to order them by. Ties go by support.

        Returns
        -------
        pandas.DataFrame
            The columns ``antecedent`` (a tuple of ids), ``item``, ``support``, ``confidence`` and
            ``lift``, and ``antecedent_names`` and ``name`` where names are known.

        Examples
        --------
        >>> import fastrec as fr
        >>> baskets = fr.read([["pasta", "pesto"], ["pasta", "pesto", "wine"], ["milk", "pasta"]])
        >>> fr.AssociationRules(min_support=2).fit(baskets).rules(1)
          antecedent   item  support  confidence  lift
        0   (pesto,)  pasta        2         1.0   1.0
        """
        import pandas as pd

        if n is not None:
            check_whole("n", n, 1, MAX_LINES)
        check_choice("by", by, MEASURES)
        catalogue, learned, *_ = self._state
        rules = learned.trie
        nodes, targets = rules.confidences.row_of_entries(), rules.confidences.columns

        def measure(name: str, at: slice | np.ndarray) -> np.ndarray:
            supports = rules.supports[at].astype(np.int64)
            if name == "support":
                return supports
            of = rules.node_supports[nodes[at]].astype(np.int64)
            if name == "confidence":
                return supports / of
            return supports * learned.n_baskets / (of * rules.node_supports[targets[at]])

        best = _best(measure(by, slice(None)), rules.supports, n)
        used, places = np.unique(nodes[best], return_inverse=True)
        members = rules.antecedents(used, self.max_antecedent)
        columns = {
            "antecedent": _tuples(members, catalogue.items.values)[places],
            "item": catalogue.items.values[targets[best]],
            **{name: measure(name, best) for name in MEASURES},
        }
        if catalogue.names is not None:
            columns["antecedent_names"] = _tuples(members, catalogue.names)[places]
            columns["name"] = catalogue.names[targets[best]]
        return pd.DataFrame(columns, copy=False)


def _best(values: np.ndarray, supports: np.ndarray, n: int | None) -> np.ndarray:
    """Where the `n` largest values are, largest first; only they and their ties are sorted."""
    lowest = np.partition(values, -n)[-n] if n and n < len(values) else 0
    near = np.flatnonzero(values >= lowest)
    return near[np.lexsort((-supports[near], -values[near]))[:n]]


def _tuples(members: np.ndarray, labels: np.ndarray) -> np.ndarray:
    rows = zip(labels[members].tolist(), (members >= 0).sum(axis=1).tolist(), strict=True)
    return np.fromiter((tuple(row[:length]) for row, length in rows), object, len(members))
