"""The models by name, imported only when asked for."""

from importlib import import_module
from typing import Any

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


def model_class(name: str) -> Any:
    return getattr(import_module(f"fastrec.models.{MODULES[name]}"), name)
