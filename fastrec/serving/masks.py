"""What a request rules out for all its queries alike, as one mask that is made once."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fastrec.options import OptionError, check_number
from fastrec.serving.attributes import Frozen, frozen, qualifying
from fastrec.serving.item_sets import ALLOWED, RULED_OUT, CodedItems
from fastrec.serving.request import Request

if TYPE_CHECKING:
    from fastrec.models.catalogue import Catalogue


def mask_of(
    request: Request, catalogue: Catalogue, stocked: CodedItems | None, banned: CodedItems | None
) -> np.ndarray | None:
    """For `where`, `where_not` and `sold_within`, and prepared lists to keep to and to avoid."""
    where, where_not = frozen("where", request.where), frozen("where_not", request.where_not)
    if (days := request.sold_within) is not None:
        check_number("sold_within", days, 0, 1e6)
    elif not (where or where_not or banned):
        return None if stocked is None else stocked.only_these
    rules = where, where_not, days, stocked, banned
    return catalogue.cache.get(rules, _mask, catalogue, *rules)


def _mask(
    catalogue: Catalogue,
    where: Frozen,
    where_not: Frozen,
    days: float | None,
    stocked: CodedItems | None,
    banned: CodedItems | None,
) -> np.ndarray:
    allowed = qualifying(catalogue.item_table, where, where_not)[: len(catalogue.popularity)]
    if days is not None:
        if catalogue.idle_days is None:
            raise OptionError("sold_within", "needs times, and the model was fitted without any")
        allowed &= catalogue.idle_days <= days
    if banned is not None:
        allowed[banned.codes] = False
    return np.where(allowed, ALLOWED if stocked is None else stocked.only_these, RULED_OUT)
