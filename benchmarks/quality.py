"""Every model on every job: `python benchmarks/quality.py DATA ... [--models NAME ...]`.

splits.py says what DATA can be. The jobs are measured by R@10 on up to 10,000 evenly spaced test
baskets, "all but one" on up to 1,000, and a guest's empty cart on all. The two e-mails are top-10
hits in the next 14 days, over those of the better of two simple rules.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from splits import is_next_basket, next_fortnight, splits, thinned

import fastrec as fr
from fastrec.evaluation.measure import measure

RANKER = "BasketRanker"
BASELINES = {
    "Popularity": fr.Popularity(),
    "Trending": fr.Trending(),
    "PersonalFrequency": fr.PersonalFrequency(),
    "BoughtTogether": fr.BoughtTogether(),
}
MODELS = {
    RANKER: fr.BasketRanker(),
    **BASELINES,
    "ItemCF": fr.ItemCF(),
    "RandomWalk": fr.RandomWalk(),
    "ALS": fr.ALS(),
    "BSFM": fr.BSFM(),
    "AssociationRules": fr.AssociationRules(),
}


def jobs(data, train, test):
    """For each job that the data allows, its test baskets and its options of `evaluate`."""
    some = thinned(test, 10_000)
    found = {"Next basket": (some, {"cart_size": 0})} if train.n_customers else {}
    if is_next_basket(data):
        return found
    if train.n_customers:
        found["New for you"] = some, {"cart_size": 0, "repeats": "exclude"}
        found["Buy again"] = some, {"cart_size": 0, "repeats": "only"}
    guests = replace(
        test,
        customer_codes=np.full(len(test), -1, np.int32),
        customer_ids=test.customer_ids.take([]),
    )
    carts = {"Cart of 2": (some, {"cart_size": 2}), "All but one": (thinned(test, 1000), {})}
    return carts | found | {"Guest, no cart": (guests, {"cart_size": 0})}


def recall(models, train, test, options):
    """Each model's R@10, and the ranker's lead over the best baseline, starred if significant."""
    measured = measure(models, train, test, fit=False, metrics="R@10", **options)
    scores = measured.table(None)["R@10"]
    lead = measured.compare(pairs=[(RANKER, scores[[*BASELINES]].idxmax())]).iloc[0]
    verdict = f"{lead.difference:+.2f}{'*' * bool(lead.significant)}"
    return scores.map("{:.2f}".format).to_dict() | {"Ranker less best baseline": verdict}


class Emails:
    """The two e-mails' hits in the fortnight after the training data."""

    def __init__(self, train, test):
        earlier, self.bought = next_fortnight(train, test)
        self.customers = self.bought.customer.unique().tolist()
        self.best_rule = {
            "exclude": max(self._of(fr.Trending(days).fit(train), "exclude") for days in (7, 28)),
            "only": max(self._hits(own_lines(earlier, half_life)) for half_life in (30, 90)),
        }

    @staticmethod
    def suit(train):
        return train.times is not None and train.n_customers > 0

    def lifts(self, model):
        """The model's hits over those of the better rule."""
        lists = {"E-mail: new": "exclude", "E-mail: again": "only"}
        return {name: self._of(model, each) / self.best_rule[each] for name, each in lists.items()}

    def _of(self, model, repeats):
        return self._hits(model.recommend_batch(customers=self.customers, repeats=repeats))

    def _hits(self, offers):
        return len(offers[["customer", "item"]].merge(self.bought))


def own_lines(earlier, half_life):
    """Each customer's ten items with most lines, the older counting for less."""
    lines = earlier.assign(weight=earlier["count"] * np.exp2(-earlier.age / half_life))
    own = lines.groupby(["customer", "item"]).weight.sum().sort_values(ascending=False)
    return own.groupby("customer").head(10).reset_index()


def table(data, names):
    train, test = splits(data)
    models = {name: replace(MODELS[name]).fit(train) for name in dict.fromkeys(names)}
    columns = {name: recall(models, train, *job) for name, job in jobs(data, train, test).items()}
    if Emails.suit(train):
        emails = Emails(train, test)
        lifts = pd.DataFrame({name: emails.lifts(model) for name, model in models.items()}).T
        columns |= lifts.map("{:.2f}×".format).to_dict()
    return pd.DataFrame(columns).fillna("")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--models", nargs="*", choices=MODELS, default=MODELS)
    arguments = parser.parse_args()
    for data in arguments.data:
        frame = table(data, [RANKER, *BASELINES, *arguments.models])
        rows = [[data, *frame], ["---"] * (frame.shape[1] + 1), *frame.itertuples()]
        print(*(f"| {' | '.join(row)} |" for row in rows), "", sep="\n", flush=True)
