"""The models by name, imported only when asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    from fastrec.models.base import Model

# The class names are also what a saved file records.
MODULES = {
    "BasketRanker": "ranker",
    "Popularity": "baselines",
    "Trending": "trending",
    "PersonalFrequency": "baselines",
    "BoughtTogether": "baselines",
    "ItemCF": "item_cf",
    "RandomWalk": "random_walk",
    "ALS": "als",
    "BSFM": "bsfm",
    "AssociationRules": "rules",
}


def model_class(name: str) -> Callable[..., Model]:
    return getattr(import_module(f"fastrec.models.{MODULES[name]}"), name)
