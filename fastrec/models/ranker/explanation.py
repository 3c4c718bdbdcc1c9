"""Why an item is offered: its score shared out among groups of signals, and put into words."""

from __future__ import annotations

from dataclasses import dataclass
from math import comb
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastrec.engine.sparse import Csr, take_rows
from fastrec.models.base import Learned
from fastrec.models.catalogue import Catalogue
from fastrec.models.queries import Queries
from fastrec.models.ranker.items import ITEM_SIGNALS, TREND_SIGNALS
from fastrec.models.ranker.signals import (
    CART_SIGNALS,
    CART_TABLES,
    HISTORY_SIGNALS,
    HISTORY_TABLES,
    PAIR_SIGNALS,
    SIGNALS,
    Weights,
)

if TYPE_CHECKING:
    import pandas as pd

GROUPS = {
    "own purchases": PAIR_SIGNALS,
    "cart": CART_SIGNALS,
    "taste": HISTORY_SIGNALS,
    "trend": TREND_SIGNALS,
    "popularity": tuple(name for name in ITEM_SIGNALS if name not in TREND_SIGNALS),
}
_LAST_VISITS = 5


class Reason(NamedTuple):
    signal: str
    text: str
    contribution: float


@dataclass(eq=False, repr=False, slots=True)
class Explanation:
    """`reasons`, strongest first, add up to `score` less `baseline`: the score in this query of an
    average item that has no link to the cart or the customer."""

    item: Any
    score: float
    baseline: float
    reasons: list[Reason]

    def to_frame(self) -> pd.DataFrame:
        """The columns `signal, text, contribution`."""
        import pandas as pd

        return pd.DataFrame(self.reasons, columns=list(Reason._fields))

    def __repr__(self) -> str:
        lines = [f"{self.item!r} scores {self.score:.2f}, from a baseline of {self.baseline:.2f}"]
        return "\n".join(lines + [f"{r.contribution:+7.2f}  {r.text}" for r in self.reasons])


def share_out(weights: Weights, signals: np.ndarray, items: np.ndarray) -> dict[str, float]:
    """Each group's exact Shapley value: its mean effect over every order in which the groups
    could be changed from an average, unlinked item's signals to this one's."""
    plain = np.zeros(len(SIGNALS))
    plain[np.isin(SIGNALS, ITEM_SIGNALS)] = items.mean(axis=1, dtype=float)
    members = np.array([np.isin(SIGNALS, names) for names in GROUPS.values()])
    n, subsets = len(GROUPS), np.arange(2 ** len(GROUPS))
    present = (subsets[:, None] >> np.arange(n) & 1).astype(bool)
    scores = weights.scores(np.where(~present @ members, plain, signals))
    contributions = {}
    for group, name in enumerate(GROUPS):
        if (signals == plain)[members[group]].all():
            continue
        without = subsets[~present[:, group]]
        orders = [n * comb(n - 1, size) for size in present[without].sum(axis=1)]
        effects = scores[without | 1 << group] - scores[without]
        contributions[name] = float((effects / orders).sum())
    return contributions


@dataclass
class Facts:
    """What is true of one item in one query, in a shopkeeper's words."""

    catalogue: Catalogue
    learned: Learned
    query: Queries
    item: int

    def text(self, signal: str) -> str:
        return getattr(self, signal.replace(" ", "_"))()

    def own_purchases(self) -> str:
        masks = take_rows(self.learned["masks"], self.query.customers)
        mask = int(masks.values[masks.columns == self.item].sum())
        visits = int((self.learned["ages"][self.query.customers[0]] >= 0).sum())
        if not mask:
            return f"bought before, but not in the last {visits} visits"
        if visits == 1:
            return "bought on the last visit"
        if mask % 2**_LAST_VISITS:
            visits = min(visits, _LAST_VISITS)
        return f"bought in {(mask % 2**visits).bit_count()} of the last {visits} visits"

    def cart(self) -> str:
        partners = self._closest(self.query.baskets, CART_TABLES)
        return f"goes with {partners}" if partners else "seldom bought with what is in the cart"

    def taste(self) -> str:
        history = take_rows(self.catalogue.history, self.query.customers)
        if alike := self._closest(history, HISTORY_TABLES):
            return f"bought by those who, like this customer, buy {alike}"
        return "seldom bought by customers like this one"

    def trend(self) -> str:
        pace = float(
            np.exp(self.learned["items"][ITEM_SIGNALS.index("trend over 6 days"), self.item])
        )
        when = "in the latest baskets" if self.learned["today"] is None else "this week"
        if 0.8 < pace < 1.2:
            return f"selling at its usual pace {when}"
        speed = "fast" if pace > 1 else "slowly"
        return f"selling {speed} {when}, at about {pace:.1f} times its usual share"

    def popularity(self) -> str:
        return f"number {self.item + 1:,} of {len(self.catalogue.items):,} in sales"

    def long_tail(self) -> str:
        return "long_tail favours items that sell less"

    def _closest(self, owned: Csr, tables: tuple[str, ...]) -> str:
        """The one or two of some items that link most strongly to this one."""
        links = np.zeros(len(owned.columns))
        for table in map(self.learned.__getitem__, tables):
            if isinstance(table, Csr):
                rows = take_rows(table, owned.columns)
                found = rows.columns == self.item
                links[rows.row_of_entries()[found]] += rows.values[found]
            else:
                links += table[owned.columns, self.item]
        best = np.argsort(-links, kind="stable")[:2]
        codes = owned.columns[best[links[best] > links.max(initial=0) / 2]]
        ids = self.catalogue.items.values[codes].tolist()
        names = ids if self.catalogue.names is None else self.catalogue.names[codes].tolist()
        return " and ".join(repr(name or id) for name, id in zip(names, ids, strict=True))
