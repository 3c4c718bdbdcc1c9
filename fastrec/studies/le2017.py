"""Le, Lauw and Fang (2017): association rules, BFM and CBFM on Ta-Feng's products."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fastrec.data.baskets import Baskets
from fastrec.evaluation import plots
from fastrec.evaluation.measure import measure
from fastrec.models.base import Model
from fastrec.models.baselines import BoughtTogether, PersonalFrequency, Popularity
from fastrec.models.bsfm import BSFM
from fastrec.models.ranker import BasketRanker
from fastrec.models.rules import AssociationRules
from fastrec.studies.claims import Claim, judge, lead_table
from fastrec.studies.study import (
    RANKER,
    Source,
    Study,
    beside_published,
    describe,
    ta_feng,
    with_published,
)

METRICS = ("HLU", "R@10", "R@20", "R@50")
SWITCHES = ("1000", "1100", "1110", "1101", "1111")  # γ1 to γ4
PUBLISHED = {
    "ASR": (1.97, 2.72, 3.56, 4.83),
    "BFM": (2.14, 3.41, 5.77, 10.79),
    "CBFM": (2.29, 3.61, 6.00, 11.11),
    "CBFM(all pairs)": (2.29, 3.61, 6.00, 11.11),
    "BFM(1000)": (0.06,),
    "BFM(1100)": (1.47,),
    "BFM(1110)": (2.14,),
    "BFM(1101)": (1.64,),
    "BFM(1111)": (2.08,),
}
CLAIMS = (
    Claim("BFM beats ASR", [("BFM", "ASR")]),
    Claim("CBFM beats BFM", [("CBFM", "BFM")]),
    Claim("CBFM with every pair tied, as in the paper, beats BFM", [("CBFM(all pairs)", "BFM")]),
    Claim(
        "γ = 1110 beats the other settings",
        [("BFM(1110)", f"BFM({each})") for each in SWITCHES if each != "1110"],
    ),
    Claim("CBFM beats personal frequency, which the paper omits", [("CBFM", "personal frequency")]),
)
# What the paper leaves open, chosen for each model by HLU on the validation baskets.
CHOSEN = {
    "BFM": {"epochs": 10, "learning_rate": 0.1, "negative_basket": "kept"},
    "CBFM": {
        "epochs": 20,
        "learning_rate": 0.05,
        "negative_basket": "kept",
        "constraint_support": 10,
    },
    "CBFM(all pairs)": {"epochs": 40, "learning_rate": 0.02, "negative_basket": "kept"},
}


def run(
    data: Source = None, threads: int | None = None, seed: int = 0, figures: bool = False
) -> Study:
    """The paper's tables. `data` is the path of your own copy of Ta-Feng, or its baskets."""
    contenders = models(threads, seed)
    if figures:
        plots.canvas()  # without matplotlib, fail before the long work
    whole = ta_feng(data, "product")
    baskets = prepare(whole)
    train, validation, test = split(baskets)
    measured = measure(contenders, train, test, metrics=METRICS, seed=seed)
    results = with_published(measured, PUBLISHED, METRICS)
    comparisons, notes = judge(measured, CLAIMS, METRICS)
    for name in CHOSEN:
        ours, theirs = results.loc[name, ["HLU", "published HLU"]]
        verb = "reaches" if ours >= theirs else "falls short of"
        notes.append(f"{name} {verb} the published HLU: {ours:.2f} against {theirs:.2f}.")
    summary = [
        describe("Ta-Feng by product", whole),
        describe("After the paper's filters", baskets),
        describe("Training", train),
        describe("Validation, each customer's last but one", validation),
        f"{describe('Test, the last', test)}, {test.sizes.sum():,} leave-one-out queries",
    ]
    for name, settings in CHOSEN.items():
        listed = ", ".join(f"{setting}={value}" for setting, value in settings.items())
        summary.append(f"Chosen on validation for {name}: {listed}")
    by_switches = results.index.str.startswith("BFM(")
    main = results[~by_switches]
    tables = {
        "Le et al. (2017), in percent, beside the published": beside_published(main, METRICS[:2]),
        "Longer lists": beside_published(main, METRICS[2:]),
        "BFM by its associations, γ1 to γ4": beside_published(results[by_switches], ["HLU"]),
        **lead_table(comparisons),
    }
    pictures = {}
    if figures:
        pictures["comparison"] = plots.comparison(main)
        pictures["associations"] = plots.comparison(results[by_switches], metrics="HLU")
    return Study(summary, results, tables, notes, {"comparisons": comparisons}, pictures)


def prepare(baskets: Baskets) -> Baskets:
    """Drop rare and ubiquitous items, then baskets of one item, then customers under 3 baskets."""
    ubiquitous = np.bincount(baskets.item_codes) > 0.05 * len(baskets)
    kept = baskets.filter(
        drop_items=baskets.items[ubiquitous],
        min_item_buyers=10,
        min_basket_size=2,
        min_customer_baskets=3,
    )
    if not len(kept):
        raise ValueError(
            f"this is not the whole of Ta-Feng: none of its {len(baskets):,} baskets passes the "
            "paper's filters. Give the full file, or none to download it"
        )
    return kept


def split(baskets: Baskets) -> tuple[Baskets, Baskets, Baskets]:
    """Training, validation and test: a customer's last basket tests, the one before validates."""
    customers = pd.Series(baskets.customer_codes)
    later = customers.groupby(customers).cumcount(ascending=False).to_numpy()
    return baskets.take(later >= 2), baskets.take(later == 1), baskets.take(later == 0)


def bfm() -> BSFM:
    """BFM with the paper's settings, and ours where it gives none."""
    paper = BSFM(
        factors=8,
        associations=(1, 1, 1, 0),
        constraint=0.0,
        negatives=2,
        normalize=False,
        regularization=0.01,
    )
    return paper.set_params(**CHOSEN["BFM"])


def models(threads: int | None = None, seed: int = 0) -> dict[str, Model]:
    """The table's rows. BFM and BFM(1110) are one object, so that it is fitted once."""
    variants = {each: replace(bfm(), associations=tuple(map(int, each))) for each in SWITCHES}
    rows: dict[str, Model] = {
        "ASR": AssociationRules(min_support=10, max_antecedent=2),
        "BFM": variants["1110"],
        **{
            name: bfm().set_params(constraint=0.5, **CHOSEN[name])
            for name in ("CBFM", "CBFM(all pairs)")
        },
        **{f"BFM({each})": model for each, model in variants.items()},
        "pop": Popularity(),
        "personal frequency": PersonalFrequency(),
        "bought together": BoughtTogether(),
        RANKER: BasketRanker(),
    }
    return {name: model.set_params(threads=threads, seed=seed) for name, model in rows.items()}
