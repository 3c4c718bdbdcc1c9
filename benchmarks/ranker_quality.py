"""The figures of docs/basket-ranker.md: `python benchmarks/ranker_quality.py PART [DATA ...]`.

PART is `quality`, `models` or `new-items` (on test data), or `signals` or `long-tail`. DATA is
`huynh`, `le`, `products` (all Ta-Feng), or the path of an export, which tests on its last fifth.
"""

import sys

import numpy as np
import pandas as pd

import fastrec as fr
from fastrec.evaluation.measure import measure
from fastrec.models.catalogue import Catalogue
from fastrec.models.ranker import network, signals, training
from fastrec.models.ranker.explanation import GROUPS
from fastrec.studies import huynh2019, le2017

RANKER = "BasketRanker"
OTHERS = {
    "Popularity": fr.Popularity(),
    "PersonalFrequency": fr.PersonalFrequency(),
    "BoughtTogether": fr.BoughtTogether(),
    "ItemCF(cosine)": fr.ItemCF("cosine"),
    "ItemCF(bipartite)": fr.ItemCF("bipartite"),
    "ItemCF(ALS)": fr.ItemCF(fr.ALS(factors=10)),
    "RandomWalk": fr.RandomWalk(),
    "ALS": fr.ALS(),
    "BSFM": fr.BSFM(),
    "AssociationRules": fr.AssociationRules(),
}
PUBLISHED = pd.DataFrame(huynh2019.PUBLISHED, index=list(huynh2019.METRICS)).T
LEFT_OUT = {
    "nothing": (),
    **GROUPS,
    "item traits": GROUPS["popularity"][1:],
    "timing of own purchases": signals.PAIR_SIGNALS[5:10],
    "own baskets like the cart": (*signals.PAIR_SIGNALS[10:], "likeness to an own basket"),
    "the query": signals.QUERY_SIGNALS[1:],
    **{f"table: {table}": (f"cart: {table}", f"history: {table}") for table in signals.CART_TABLES},
}


def splits(data: str, validation: bool) -> tuple[fr.Baskets, fr.Baskets]:
    if data == "le":
        train, valid, test = le2017.split(le2017.prepare(fr.datasets.ta_feng("product")))
        return train, valid if validation else test
    if data == "huynh":
        train, test = huynh2019.split(huynh2019.prepare(fr.datasets.ta_feng()))
        if validation:
            train, test = train.split()
        return train, test.filter(customers=train.customers, min_basket_size=4)
    train, test = (fr.datasets.ta_feng("product") if data == "products" else fr.read(data)).split()
    return train.split() if validation else (train, test)


def quality(data: str) -> pd.DataFrame:
    """The ranker against the best other model in each case, with the 95% interval of the gap."""
    train, test = splits(data, validation=False)
    measured = measure(
        {RANKER: fr.BasketRanker(), **OTHERS},
        train,
        test,
        metrics=[*huynh2019.METRICS, "HLU", "R@10"],
        cart_size=[None, 0, 2],
        by=["item", "customer"],
    )
    rows = {}
    gaps = measured.compare(pairs=[(RANKER, other) for other in OTHERS]).sort_index()
    for (cart, segment), table in measured.table(None).groupby(level=[0, 1], sort=False):
        whole = segment == "all" and isinstance(cart, str)
        for metric in measured.plan.metrics if whole else ["R@10"]:
            values = table[metric].droplevel([0, 1]).dropna()
            if len(values):
                best = values.drop(RANKER).idxmax()
                gap = gaps.loc[cart, segment, RANKER, best, metric]
                rows[cart, segment, metric] = values[RANKER], best, values[best], gap.low, gap.high
    frame = pd.DataFrame.from_dict(rows, "index", columns=[RANKER, "other", "its", "low", "high"])
    return frame.assign(ratio=frame[RANKER] / frame["its"])


def models(data: str) -> pd.DataFrame:
    """Every model's wHR(loo), and its R@10 with carts of 2 and 0 items."""
    options = {"metrics": ["wHR(loo)", "R@10"], "cart_size": [None, 2, 0], "confidence": None}
    frame = fr.evaluate({RANKER: fr.BasketRanker(), **OTHERS}, *splits(data, False), **options)
    carts = {f"R@10, cart of {size}": frame["R@10"].xs(size) for size in (2, 0)}
    return pd.DataFrame({"wHR(loo)": frame["wHR(loo)"].dropna().droplevel(0), **carts})


def new_items(data: str) -> pd.DataFrame:
    """R@10 with `repeats="exclude"`, for one item a basket that is new to a known customer."""
    train, test = splits(data, validation=False)
    lines = test.filter(customers=train.customers, min_basket_size=2).to_frame()
    bought = train.to_frame()[["customer", "item"]].drop_duplicates()
    new = lines.merge(bought, how="left", indicator=True).query("_merge == 'left_only'")
    hidden = new.sample(frac=1, random_state=0).drop_duplicates("basket")
    carts = lines.drop(hidden.index).groupby("basket")["item"].agg(list)[hidden["basket"]]
    hits = {}
    for name, model in {RANKER: fr.BasketRanker(), **OTHERS}.items():
        fitted = type(model)(**model.get_params()).fit(train)
        top = fitted.recommend_batch(carts, hidden["customer"], repeats="exclude")
        found = top["query"][top["item"] == hidden["item"].to_numpy()[top["query"]]]
        hits[name] = 100.0 * np.isin(np.arange(len(hidden)), found)
    frame = pd.DataFrame(hits)
    gaps = frame.rsub(frame[RANKER], axis=0)
    return pd.DataFrame({"R@10": frame.mean(), "lead": gaps.mean(), "±": 1.96 * gaps.sem()})


def ablation(data: str) -> pd.DataFrame:
    """Validation scores of networks that learned from the same examples, less some signals."""
    train, valid = splits(data, validation=True)
    catalogue, visits = Catalogue.of(train, None)
    examples, counted, rows = training.gather_examples(visits, 0), signals.count(visits, 0), {}
    for name, left_out in LEFT_OUT.items():
        kept = ~np.isin(signals.SIGNALS, left_out)
        own, shared = np.split(kept, [len(signals.CANDIDATE_SIGNALS)])
        muted = examples._replace(
            signals=examples.signals * own, contexts=examples.contexts * shared
        )
        units, output = network.train(muted, training.NETWORKS, 0, None)
        learned = counted | {"units": units * kept, "output": output}
        model = fr.BasketRanker()._install(catalogue, learned)
        full = fr.evaluate(model, train, valid, fit=False, metrics=["wHR(loo)", "HLU"]).iloc[0]
        empty = fr.evaluate(model, train, valid, fit=False, metrics="R@10", cart_size=0).iloc[0]
        rows[name] = {**full[["wHR(loo)", "HLU"]], "R@10, empty cart": empty["R@10"]}
    return pd.DataFrame(rows).T.rename_axis("without")


def long_tail(data: str) -> pd.DataFrame:
    """Chooses `long_tail` on validation data, and then scores that one value on test data.

    The bar on validation data is CF(bn)'s score there, raised by as much as the published table's
    best exceeds its CF(bn). The value with the widest least margin over the bar is chosen.
    """
    metrics = list(huynh2019.METRICS)

    def scores(model: object, split: tuple[fr.Baskets, fr.Baskets]) -> pd.Series:
        return fr.evaluate(model, *split, fit=False, metrics=metrics)[metrics].iloc[0]

    valid, test = splits(data, validation=True), splits(data, validation=False)
    bar = scores(fr.ItemCF("bipartite").fit(valid[0]), valid)
    bar *= PUBLISHED.max() / PUBLISHED.loc["CF(bn)"]
    model = fr.BasketRanker().fit(valid[0])
    values = [tenths / 10 for tenths in range(9)]
    frame = pd.DataFrame({v: scores(model.set_params(long_tail=v), valid) for v in values}).T
    frame["least margin"] = (frame / bar).min(axis=1)
    chosen = frame["least margin"].idxmax()
    frame.loc["bar"] = bar
    frame.loc[f"test, at {chosen}"] = scores(fr.BasketRanker(chosen).fit(test[0]), test)
    return frame


PARTS = {
    "quality": quality,
    "models": models,
    "new-items": new_items,
    "signals": ablation,
    "long-tail": long_tail,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in PARTS:
        sys.exit(__doc__)
    for each in sys.argv[2:] or ["huynh"]:
        print(each, PARTS[sys.argv[1]](each).round(2).to_string(), sep="\n", flush=True)
