"""What the ranker's parts are worth: `python benchmarks/ranker_quality.py PART DATA ...`.

PART is `shortlist`, `table` or `launches`, on test data, or `signals` or `long-tail`, on validation
data. splits.py says what DATA can be.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from quality import Emails
from splits import splits, thinned

import fastrec as fr
from fastrec._kernels import native
from fastrec.models.catalogue import Catalogue
from fastrec.models.ranker import learning, training
from fastrec.models.ranker.first_stage import FirstStage
from fastrec.models.ranker.products import ProductFacts
from fastrec.models.ranker.state import Ranker, RankerState
from fastrec.studies import huynh2019

PUBLISHED = pd.DataFrame(huynh2019.PUBLISHED, index=list(huynh2019.METRICS)).T
# The signals to leave out, by how their names start.
LEFT_OUT = {
    "nothing": (),
    "own purchases": native.OWN_SIGNALS,
    "cart: together": ("cart: together",),
    "cart: completes": ("cart: completes",),
    "taste: together": ("taste: together",),
    "same customers": ("taste: same customers", "lately: same customers"),
    "follows": ("lately: follows",),
    "trends": ("trend", "new buyers over"),
    "attributes": ("history:", "cart: same '", "cart: goes with", "buyers in"),
    "names": ("cart: names", "taste: names"),
}


def recalls(model, train, test):
    """R@10 for an empty cart and a cart of 2 on up to 6,000 baskets, and all but one on 1,500."""
    cases = {"empty cart": (0, 6000), "cart of 2": (2, 6000), "all but one": (None, 1500)}
    options = {"metrics": "R@10", "confidence": None, "fit": False}
    return {
        name: fr.evaluate(model, train, thinned(test, most), cart_size=size, **options)[
            "R@10"
        ].item()
        for name, (size, most) in cases.items()
    }


def changed(model, rankers):
    """The same model, with other rankers for its occasions."""
    learned = RankerState(model._state.learned.statistics, *rankers)
    return fr.BasketRanker()._install(model.catalogue, learned)


def shortlist(data):
    """The two stages beside the same network on every item."""
    train, test = splits(data)
    model = fr.BasketRanker().fit(train)
    whole = [replace(each, first_stage=None) for each in model._state.learned.by_occasion]
    models = {"two stages": model, "every item": changed(model, whole)}
    return pd.DataFrame({name: recalls(each, train, test) for name, each in models.items()}).T


def table(data):
    """The ranker with the product table, and without."""
    train, test = splits(data)
    both = {"with": train, "without": replace(train, item_table=None)}
    models = {name: fr.BasketRanker().fit(baskets) for name, baskets in both.items()}
    return pd.DataFrame({name: recalls(each, train, test) for name, each in models.items()}).T


def launches(data):
    """R@10 among the unsold items that sell later, beside a rule: the customer's lines of the
    item's value of an attribute."""
    train, test = splits(data)
    earlier, later = train.to_frame(), test.to_frame()
    later = later[~later.item.isin(set(earlier.item))]
    model = fr.BasketRanker().fit(train)
    new = model.products.loc[model.products.index.isin(set(later.item))]
    bought = later[later.customer.isin(set(earlier.customer))][["customer", "item"]]
    bought = bought.drop_duplicates()
    customers = bought.customer.unique().tolist()

    def recall(offers):
        found = bought.merge(offers[["customer", "item"]], how="left", indicator=True)
        return 100 * (found["_merge"] == "both").groupby(found.customer).mean().mean()

    rows = {"ranker": recall(model.recommend_batch(customers=customers, candidates=new.index))}
    for column in new.select_dtypes(exclude="number").columns.drop("name", errors="ignore"):
        values = pd.Index(new[column].dropna().unique())
        lines = np.zeros((len(customers) + 1, len(values) + 1))  # the last of each is for none
        of_line = values.get_indexer(earlier.item.map(model.products[column]))
        np.add.at(
            lines, (pd.Index(customers).get_indexer(earlier.customer), of_line), earlier["count"]
        )
        lines[:, -1] = 0
        scores = lines[:-1, values.get_indexer(new[column])]
        scores += np.random.default_rng(0).random(scores.shape) / 2
        best = new.index[np.argpartition(-scores, 10)[:, :10].ravel()]
        offers = pd.DataFrame({"customer": np.repeat(customers, 10), "item": best})
        rows[f"own lines of its {column}"] = recall(offers)
    return pd.DataFrame({"R@10": rows})


def muted(lessons, starts, is_large):
    """Rankers that learn from the examples without the signals whose names start so."""
    kept = np.array([not signal.startswith(starts) for signal in lessons[0].names])
    own, shared = np.split(kept, [lessons[0].signals.shape[2]])
    lessons = [replace(e, signals=e.signals * own, contexts=e.contexts * shared) for e in lessons]
    networks = learning.train(lessons, training.NETWORKS, 0, None)
    for network, examples in zip(networks, lessons, strict=True):
        without = replace(network, hidden=network.hidden * kept, linear=network.linear * kept)
        yield Ranker(without, FirstStage.imitating(without, examples) if is_large else None)


def ablation(data):
    """Validation scores of networks that learned from the same examples, less some signals."""
    train, valid = splits(data, validation=True)
    model, visits = fr.BasketRanker().fit(train), Catalogue.of(train, None, with_unsold=True)[1]
    lessons, rows = training.gather_examples(visits, ProductFacts.of(visits), 0), {}
    emails = Emails(train, valid) if Emails.suit(train) else None
    for_guests = model._state.learned.for_guests
    for name, starts in LEFT_OUT.items():
        if starts and not any(signal.startswith(starts) for signal in lessons[0].names):
            continue
        rankers = muted(lessons, starts, for_guests.first_stage is not None)
        without = changed(model, [*rankers, for_guests])
        rows[name] = recalls(without, train, valid) | (emails.lifts(without) if emails else {})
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
    "shortlist": shortlist,
    "table": table,
    "launches": launches,
    "signals": ablation,
    "long-tail": long_tail,
}

if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in PARTS:
        sys.exit(__doc__)
    for each in sys.argv[2:]:
        print(each, PARTS[sys.argv[1]](each).round(2).to_string(), sep="\n", flush=True)
