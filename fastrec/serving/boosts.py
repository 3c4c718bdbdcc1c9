"""`boost`: factors on the items' odds, as what they add to scores that are logs of odds."""

from __future__ import annotations

from collections.abc import Hashable
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from fastrec.data.items import TextAttribute
from fastrec.options import OptionError
from fastrec.serving.attributes import attribute_named
from fastrec.serving.request import Bonus, Boost

if TYPE_CHECKING:
    from fastrec.models.catalogue import Catalogue

# A margin or price of zero or less counts as this share of the smallest positive one.
_NEXT_TO_NOTHING = 1e-12


def bonus_of(catalogue: Catalogue, boost: Boost) -> Bonus:
    if isinstance(boost, Bonus):
        return boost
    if isinstance(boost, str):
        return catalogue.cache.get(("boost", boost), _of_attribute, catalogue, boost)
    if not hasattr(boost, "items"):  # a pandas Series serves too
        problem = "must be a numeric attribute's name, or a mapping from items to factors"
        raise OptionError("boost", f"{problem}, not {boost!r:.60}")
    # A mapping can change between queries, so it is known by what it holds.
    pairs = tuple(boost.items())
    try:
        return catalogue.cache.get(("boost", pairs), _of_factors, catalogue, pairs)
    except TypeError:  # a factor that cannot be hashed, which this names
        return _of_factors(catalogue, pairs)


def _of_attribute(catalogue: Catalogue, column: str) -> Bonus:
    values = attribute_named("boost", catalogue.item_table, column)
    if isinstance(values, TextAttribute):
        attributes = catalogue.item_table.attributes.items()
        numeric = [name for name, each in attributes if isinstance(each, np.ndarray)]
        choices = ", ".join(map(repr, numeric)) or "none"
        raise OptionError("boost", f"names {column!r}, which is text. The numbers are {choices}")
    values = values[: len(catalogue.popularity)]
    if not len(logs := np.log(values[values > 0])):
        raise OptionError("boost", f"names {column!r}, in which no item has a value above 0")
    # A factor of 1 would mean something else in cents than in euros, so a gap gets the median.
    scores = np.where(np.isnan(values), np.median(logs), logs.min() + np.log(_NEXT_TO_NOTHING))
    scores[values > 0] = logs
    return Bonus(scores.astype(np.float32), [])


def _of_factors(catalogue: Catalogue, pairs: tuple[tuple[Hashable, float], ...]) -> Bonus:
    for item, factor in pairs:
        if not isinstance(factor, Real | Decimal) or not 0 < float(factor) < np.inf:
            problem = f"must give each item a number above 0, but {item!r:.60} has {factor!r:.60}"
            raise OptionError("boost", problem)
    items, factors = [item for item, _ in pairs], np.array([each for _, each in pairs], float)
    codes, scores = catalogue.items.codes(items), np.zeros(len(catalogue.popularity), np.float32)
    scores[codes[codes >= 0]] = np.log(factors[codes >= 0])
    return Bonus(scores, [*compress(items, codes < 0)])
