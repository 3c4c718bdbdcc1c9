"""fastrec: given this customer and this basket, what should we offer next?

`read` turns a shop's orders into `Baskets`. A model such as `BasketRanker` is fitted on them, and
then recommends. `evaluate` says how well it does.

>>> import fastrec as fr
>>> baskets = fr.read([["pasta", "pesto"], ["tea", "milk"]])
>>> fr.BoughtTogether().fit(baskets).recommend(["pasta"], n=1).items
['pesto']
"""

import concurrent.futures.thread  # noqa: F401 (for pandas; too late once the main thread ends)
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastrec import implicit as implicit
    from fastrec.data import datasets as datasets
    from fastrec.data.baskets import Baskets as Baskets
    from fastrec.data.reading import inspect as inspect
    from fastrec.data.reading import read as read
    from fastrec.evaluation.backtest import backtest as backtest
    from fastrec.evaluation.compare import compare as compare
    from fastrec.evaluation.evaluate import evaluate as evaluate
    from fastrec.evaluation.tune import tune as tune
    from fastrec.models.als import ALS as ALS
    from fastrec.models.baselines import BoughtTogether as BoughtTogether
    from fastrec.models.baselines import PersonalFrequency as PersonalFrequency
    from fastrec.models.baselines import Popularity as Popularity
    from fastrec.models.bsfm import BSFM as BSFM
    from fastrec.models.factorization_machine import FactorizationMachine as FactorizationMachine
    from fastrec.models.factorization_machine import (
        FactorizationMachineRegressor as FactorizationMachineRegressor,
    )
    from fastrec.models.item_cf import ItemCF as ItemCF
    from fastrec.models.random_walk import RandomWalk as RandomWalk
    from fastrec.models.ranker import BasketRanker as BasketRanker
    from fastrec.models.rules import AssociationRules as AssociationRules
    from fastrec.models.storage import load as load
    from fastrec.models.trending import Trending as Trending
    from fastrec.serving.results import Recommendations as Recommendations

from fastrec.models.registry import MODULES as _MODELS

__version__ = "0.2.0"

# Each name is imported on first use, so that a program pays only for what it calls.
_HOMES = {
    **{name: f"models.{module}" for name, module in _MODELS.items()},
    "FactorizationMachine": "models.factorization_machine",
    "FactorizationMachineRegressor": "models.factorization_machine",
    "Recommendations": "serving.results",
    "load": "models.storage",
    "Baskets": "data.baskets",
    "read": "data.reading",
    "inspect": "data.reading",
    "evaluate": "evaluation.evaluate",
    "backtest": "evaluation.backtest",
    "compare": "evaluation.compare",
    "tune": "evaluation.tune",
}
_SUBMODULES = {"datasets": "data.datasets", "implicit": "implicit"}

__all__ = [*_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        value = import_module(f"fastrec.{_SUBMODULES[name]}")
    elif name in _HOMES:
        value = getattr(import_module(f"fastrec.{_HOMES[name]}"), name)
    else:
        raise AttributeError(f"module 'fastrec' has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
