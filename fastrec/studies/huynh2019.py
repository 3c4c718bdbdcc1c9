"""Huynh (2019): collaborative filtering, the random walk, ALS and BSFM on Ta-Feng's subclasses."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from fastrec.data.baskets import Baskets
from fastrec.evaluation import plots
from fastrec.evaluation.measure import measure
from fastrec.models.als import ALS
from fastrec.models.base import Model
from fastrec.models.baselines import Popularity
from fastrec.models.bsfm import BSFM
from fastrec.models.catalogue import lines_sold
from fastrec.models.item_cf import ItemCF
from fastrec.models.ranker import BasketRanker
from fastrec.studies import huynh_figures
from fastrec.studies.claims import Claim, judge, lead_table
from fastrec.studies.clusters import compare_clusters
from fastrec.studies.study import (
    RANKER,
    Source,
    Study,
    beside_published,
    describe,
    ta_feng,
    with_published,
)

ITEMS = 1093
TRAINING_BASKETS = 85_684
THESIS_BSFM = "BSFM(thesis)"
METRICS = ("bHR(pop)", "bHR(rnd)", "wHR(loo)")
PUBLISHED = {
    "pop": (0.43, 16.80, 2.65),
    "CF(cos)": (16.72, 31.62, 5.65),
    "CF(cp)": (16.46, 30.84, 5.67),
    "CF(bn)": (16.75, 31.88, 5.79),
    "CF(cos)+BSRW": (16.63, 31.70, 5.67),
    "CF(cp)+BSRW": (16.46, 30.80, 5.71),
    "CF(bn)+BSRW": (16.75, 31.84, 5.78),
    "ALS": (15.28, 26.28, 4.34),
    "Hybrid": (15.28, 26.36, 4.32),
    "BSFM": (20.17, 19.21, 2.25),
    THESIS_BSFM: (20.17, 19.21, 2.25),
}
SIMILARITIES = {"CF(cos)": "cosine", "CF(cp)": "conditional", "CF(bn)": "bipartite"}
CLAIMS = (
    Claim("CF beats pop", [(name, "pop") for name in SIMILARITIES]),
    Claim("The walk beats plain CF", [(f"{name}+BSRW", name) for name in SIMILARITIES]),
    Claim("CF(bn) beats the other similarities", [("CF(bn)", "CF(cos)"), ("CF(bn)", "CF(cp)")]),
    Claim("CF(bn) beats ALS", [("CF(bn)", "ALS")]),
    Claim("The thesis's BSFM beats CF(bn) on rare items", [(THESIS_BSFM, "CF(bn)")], "bHR(pop)"),
)
ALPHAS = (0.5, 0.7, 0.9)
DAMPINGS = tuple(tenths / 10 for tenths in range(1, 10))


def run(
    data: Source = None,
    published_split: bool = False,
    threads: int | None = None,
    seed: int = 0,
    figures: bool = False,
    clusters: bool = False,
) -> Study:
    """The thesis's table. `data` is the path of your own copy of Ta-Feng, or its baskets.

    `figures` also draws the thesis's figures, and `clusters` answers its closing question.
    """
    contenders = models(threads, seed)
    if figures:
        plots.canvas()  # without matplotlib, fail before the long work
    whole = ta_feng(data, "subclass")
    baskets = prepare(whole)
    train, test = split(baskets, published_split)
    wanted = [*METRICS, "macroHR(loo)", "HLU", "R@10"]
    measured = measure(contenders, train, test, metrics=wanted, seed=seed)
    results = with_published(measured, PUBLISHED, METRICS)
    comparisons, notes = judge(measured, CLAIMS, METRICS)
    summary = [
        describe("Ta-Feng by subclass", whole),
        describe("Made only of the best-selling items", baskets),
        describe("Training", train),
        f"{describe('Test', test)}, {test.sizes.sum():,} leave-one-out queries",
        f"The split is {'the published one' if published_split else 'chronological'}. The thesis "
        "read the dates day-first, so its split, unlike a chronological one, trains on days "
        "later than some it tests.",
    ]
    tables = {
        "Huynh (2019), in percent, beside the published": beside_published(results, METRICS),
        "Further metrics": results[wanted[len(METRICS) :]],
        **lead_table(comparisons),
    }
    details, pictures = {"comparisons": comparisons}, {}
    if clusters:
        plain = replace(_cf("bipartite"), threads=threads, seed=seed)
        both = {"CF(bn)": plain, "CF(bn)+BSRW": replace(plain, walk=True)}
        scores, differences, verdicts = compare_clusters(both, train, test, METRICS, seed)
        details |= {"clusters": scores, "cluster-comparisons": differences}
        tables["Within clusters of customers"] = scores[list(METRICS)]
        notes += verdicts
    if figures:
        details["walk-grid"] = walk_grid(train, test, threads, seed)
        pictures = huynh_figures.draw(measured.plan.test, details["walk-grid"])
        pictures["comparison"] = plots.comparison(results, metrics=METRICS)
    return Study(summary, results, tables, notes, details, pictures)


def prepare(baskets: Baskets) -> Baskets:
    """The baskets made only of the items with most lines."""
    kept = np.zeros(baskets.n_items, bool)
    kept[np.argsort(-lines_sold(baskets), kind="stable")[:ITEMS]] = True
    return baskets.take(np.logical_and.reduceat(kept[baskets.item_codes], baskets.offsets[:-1]))


def split(baskets: Baskets, published: bool = False) -> tuple[Baskets, Baskets]:
    """Customers of two or more items train, and their later baskets of four or more test."""
    if len(baskets) <= TRAINING_BASKETS or baskets.times is None:
        raise ValueError(
            f"this is not the whole of Ta-Feng: the study needs over {TRAINING_BASKETS:,} dated "
            f"baskets, and {len(baskets):,} are left. Give the full file, or none to download it"
        )
    order = _published_order(baskets.times) if published else np.arange(len(baskets))
    train, test = (baskets.take(np.sort(part)) for part in np.split(order, [TRAINING_BASKETS]))
    distinct = train.to_frame().groupby("customer")["item"].nunique()
    train = train.filter(customers=distinct.index[distinct >= 2])
    return train, test.filter(customers=train.customers, min_basket_size=4)


def _published_order(times: np.ndarray) -> np.ndarray:
    """Month-first dates read day-first; those that cannot be come last, in order of their text."""
    codes, days = pd.factorize(pd.DatetimeIndex(times).normalize())
    keys = [
        f"{day.year}-{day.day:02}-{day.month:02}"
        if day.day <= 12
        else f"last {day.month}/{day.day}/{day.year}"
        for day in days
    ]
    return np.argsort(np.unique(keys, return_inverse=True)[1][codes], kind="stable")


def models(threads: int | None = None, seed: int = 0) -> dict[str, Model]:
    """The table's rows. BSFM and the ranker have their defaults, the rest the thesis's settings."""
    plain = {name: _cf(similarity) for name, similarity in SIMILARITIES.items()}
    als = _cf(ALS(factors=10, regularization=0.1, confidence=40.0, sweeps=10, seed=seed))
    rows: dict[str, Model] = {
        "pop": Popularity(),
        **plain,
        **{f"{name}+BSRW": replace(model, walk=True) for name, model in plain.items()},
        "ALS": als,
        "Hybrid": replace(als, walk=True),
        "BSFM": BSFM(),
        THESIS_BSFM: BSFM(
            factors=5,
            associations=(1, 1, 1, 1),
            constraint=0.0,
            negatives=1,
            negative_basket="replaced",
            normalize=False,
            epochs=10,
            learning_rate=0.1,
            regularization=0.01,
        ),
        RANKER: BasketRanker(),
    }
    return {name: replace(model, threads=threads, seed=seed) for name, model in rows.items()}


def _cf(similarity: str | ALS) -> ItemCF:
    return ItemCF(similarity, walk=False, alpha=0.7, damping=0.1, conditional_alpha=1.0)


def walk_grid(train: Baskets, test: Baskets, threads: int | None, seed: int) -> pd.DataFrame:
    """CF(bn)+BSRW at each α and d. As in the thesis it is on the test baskets; it picks nothing."""
    points = list(product(ALPHAS, DAMPINGS))
    walk = ItemCF("bipartite", walk=True, threads=threads, seed=seed)
    walks = [replace(walk, alpha=alpha, damping=damping) for alpha, damping in points]
    metrics = list(huynh_figures.GRID_METRICS)
    grid = measure(walks, train, test, metrics=metrics, seed=seed).table(None)[metrics]
    return grid.set_axis(pd.MultiIndex.from_tuples(points, names=["alpha", "damping"]))
