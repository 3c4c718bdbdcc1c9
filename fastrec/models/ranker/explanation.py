"""Why an item is offered: its score shared out among groups of signals."""

from __future__ import annotations

from dataclasses import dataclass
from math import comb
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.models.ranker.facts import Facts, group_of
from fastrec.models.ranker.items import SHARE_OF_SALES

if TYPE_CHECKING:
    import pandas as pd

    from fastrec.models.catalogue import Catalogue
    from fastrec.models.queries import Queries
    from fastrec.models.ranker.network import Network
    from fastrec.models.ranker.signals import Signals
    from fastrec.models.ranker.state import RankerState
    from fastrec.serving.request import Id


class Reason(NamedTuple):
    """A group of signals, what it says of the item, and what it adds to the score."""

    signal: str
    text: str
    contribution: float


@dataclass(eq=False, repr=False, slots=True)
class Explanation:
    """Why an item gets its score, as `BasketRanker.explain` gives it.

    Attributes
    ----------
    item : id
        The item that is explained.
    score : float
        Its score in the query.
    baseline : float
        The score in the query of an average item that has no link to the cart or the customer.
    reasons : list of (signal, text, contribution)
        The strongest comes first. The contributions add up to `score` less `baseline`.
    """

    item: Id
    score: float
    baseline: float
    reasons: list[Reason]

    def to_frame(self) -> pd.DataFrame:
        """The reasons as a frame, with the columns `signal`, `text` and `contribution`."""
        import pandas as pd

        return pd.DataFrame(self.reasons, columns=list(Reason._fields))

    def __repr__(self) -> str:
        lines = [f"{self.item!r} scores {self.score:.2f}, from a baseline of {self.baseline:.2f}"]
        return "\n".join(lines + [f"{r.contribution:+7.2f}  {r.text}" for r in self.reasons])


def explain(
    item: Id,
    query: Queries,
    catalogue: Catalogue,
    state: RankerState,
    signals: Signals,
    long_tail: float,
) -> Explanation:
    code, log_shares = catalogue.items.code(item), signals.log_shares
    if state.for_guests is not None or query.sizes[0] or query.customers[0] >= 0:
        reader = signals.reader(query)
        network = state.by_occasion[reader.occasion_at(0)].network.over(signals.names)
        inputs = reader.signals_of(0, code)
        score = float(network.scores(inputs) - long_tail * log_shares[code])
        average = dict(zip(signals.item_names, signals.average_item, strict=True))
        parts = share_out(network, inputs, average)
        parts["long tail"] = long_tail * float(average[SHARE_OF_SALES] - log_shares[code])
    else:
        score = float(catalogue.popularity[code])
        parts = {"popularity": score}
    facts = Facts(catalogue, state.statistics, query, code)
    reasons = [Reason(name, facts.text(name), part) for name, part in parts.items() if part]
    reasons.sort(key=lambda reason: -reason.contribution)
    return Explanation(
        catalogue.items.values.item(code), score, score - sum(parts.values()), reasons
    )


def share_out(network: Network, inputs: np.ndarray, average: dict[str, float]) -> dict[str, float]:
    """Each group's exact Shapley value: its mean effect over every order in which the groups
    could be changed from an average, unlinked item's signals to this one's."""
    plain = np.array([average.get(name, 0) for name in network.signals])
    groups = np.array([*map(group_of, network.signals)])
    differs = (inputs != plain) & ~np.isin(network.signals, native.QUERY_SIGNALS)
    names = [*dict.fromkeys(groups[differs].tolist())]
    members = np.array([groups == name for name in names], bool).reshape(-1, len(groups)) & differs
    n, subsets = len(names), np.arange(2 ** len(names))
    present = (subsets[:, None] >> np.arange(n) & 1).astype(bool)
    scores = network.scores(np.where(~present @ members, plain, inputs))
    contributions = {}
    for group, name in enumerate(names):
        without = subsets[~present[:, group]]
        orders = [n * comb(n - 1, size) for size in present[without].sum(axis=1)]
        effects = scores[without | 1 << group] - scores[without]
        contributions[name] = float((effects / orders).sum())
    return contributions
