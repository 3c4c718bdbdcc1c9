"""The five figures of Huynh (2019)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastrec.evaluation.plots import canvas
from fastrec.evaluation.protocols import Hidden, TestSet
from fastrec.models.catalogue import lines_sold

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GRID_METRICS = {"bHR(pop)": "walk-bhr-pop", "macroHR(loo)": "walk-macrohr"}


def draw(test: TestSet, grid: pd.DataFrame) -> dict[str, Figure]:
    return {
        "targets-pop": _targets(test, test.least_popular_three(), "the three least popular"),
        "targets-rnd": _targets(test, test.random_three(), "three at random"),
        "basket-sizes": _sizes(test.sizes),
        **{name: _grid(grid[metric]) for metric, name in GRID_METRICS.items()},
    }


def _targets(test: TestSet, hidden: Hidden, which: str) -> Figure:
    by_popularity = test.train.item_ids.take(np.argsort(-lines_sold(test.train), kind="stable"))
    places = by_popularity.codes(test.baskets.item_ids)[test.baskets.item_codes[hidden.targets]]
    counts = np.bincount(places[places >= 0], minlength=len(by_popularity))
    figure = canvas()
    axes = figure.add_subplot(xlabel="Item, from the most popular in training to the least")
    axes.stairs(counts, np.arange(len(counts) + 1) + 0.5, fill=True)
    axes.set(ylabel="Times hidden", title=f"Targets when {which} are hidden")
    return figure


def _sizes(sizes: np.ndarray) -> Figure:
    figure = canvas()
    axes = figure.add_subplot(xlabel="Distinct items", ylabel="Baskets", title="Test basket sizes")
    axes.bar(*np.unique(sizes, return_counts=True))
    return figure


def _grid(scores: pd.Series) -> Figure:
    figure = canvas()
    axes = figure.add_subplot(xlabel="Damping, d", ylabel=f"{scores.name}, %")
    for alpha, line in scores.unstack("alpha").items():
        axes.plot(line.index, line, marker="o", label=f"α = {alpha}")
    axes.set_title(f"CF(bn)+BSRW: {scores.name} by α and d")
    axes.grid(alpha=0.25)
    axes.legend()
    return figure
