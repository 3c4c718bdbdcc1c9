"""The reasons for each item of a list, as the command line and the server show them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fastrec.serving.boosts import bonus_of

if TYPE_CHECKING:
    from fastrec.data.ids import Id
    from fastrec.models.ranker.explanation import Reason
    from fastrec.models.ranker.model import BasketRanker
    from fastrec.serving.request import Boost, Items


def reasons_for(
    model: BasketRanker, basket: Items, customer: Id, offered: Sequence[Id], boost: Boost | None
) -> list[list[Reason]]:
    """Those of `explain`, and last what any `boost` adds to the item's score."""
    from fastrec.models.ranker.explanation import Reason

    reasons = [model.explain(basket, customer, item).reasons for item in offered]
    if boost is not None:
        added = bonus_of(model.catalogue, boost).scores[model.catalogue.items.codes(offered)]
        text = f"boosted by its {boost}" if isinstance(boost, str) else "boosted"
        for each, contribution in zip(reasons, added.tolist(), strict=True):
            each.append(Reason("boost", text, contribution))
    return reasons
