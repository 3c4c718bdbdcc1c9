"""The figures of docs/product-page.md, for any export with times.

The ranker is fitted on the first 80% of the export's period, with and without its attributes, and
asked for the top 5 of 500 items drawn from the 5,000 best sellers.
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

import fastrec as fr

PLACES, SUBJECTS, BEST_SELLERS = 5, 500, 5000


def percent_of_slots(lists: dict, holds) -> float:
    """An empty slot counts as one for which it does not hold."""
    found = sum(holds(item, other) for item, others in lists.items() for other in others)
    return 100 * found / (PLACES * len(lists))


def later_buyers(lists: dict, buyers: dict) -> float:
    """The mean cosine, in percent, between an item's later buyers and its alternatives'."""

    def cosine(item, other) -> float:
        mine, theirs = buyers.get(item, set()), buyers.get(other, set())
        return len(mine & theirs) / max(len(mine) * len(theirs), 1) ** 0.5

    return percent_of_slots(lists, cosine)


def measures(model: fr.BasketRanker, types: pd.Series | None, buyers: dict) -> dict[str, float]:
    lines = model.products["lines_sold"]
    sold = lines.index[lines > 0]
    drawn = np.random.default_rng(0).permutation(min(len(sold), BEST_SELLERS))[:SUBJECTS]
    similar = {item: model.similar_items(item, PLACES).items for item in sold[drawn]}
    partners = {item: model.bought_with(item, PLACES).items for item in similar}
    appearances = Counter(other for others in partners.values() for other in others)
    figures = {
        "goes with: most lists that hold one item, %": 100
        * appearances.most_common(1)[0][1]
        / len(partners),
        "alternatives: unsold, %": percent_of_slots(similar, lambda _, other: lines[other] == 0),
        "alternatives: shared later buyers": later_buyers(similar, buyers),
    }
    if types is None:
        return figures
    type_of = types.dropna().to_dict()
    leaders = types[sold].groupby(types, observed=True).head(PLACES + 1)
    of_type = leaders.groupby(leaders, observed=True).groups
    rule = {
        item: [other for other in of_type.get(type_of.get(item), []) if other != item][:PLACES]
        for item in similar
    }
    return figures | {
        "the type's best sellers: shared later buyers": later_buyers(rule, buyers),
        "alternatives: of the item's type, %": percent_of_slots(
            similar, lambda item, other: item in type_of and type_of[item] == type_of.get(other)
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export")
    parser.add_argument("products", nargs="?")
    parser.add_argument("--type", help="the attribute that alternatives should share")
    given = parser.parse_args()
    baskets = fr.read(given.export, products=given.products)
    first, last = baskets.times.min(), baskets.times.max()
    train, test = baskets.split(at=first + (last - first) * 0.8)
    later = test.to_frame().dropna(subset="customer")
    buyers = later.groupby("item")["customer"].agg(set).to_dict()
    models = {"as read": fr.BasketRanker().fit(train)}
    if train.item_table is not None:
        models["no attributes"] = fr.BasketRanker().fit(replace(train, item_table=None))
    types = models["as read"].products[given.type] if given.type else None
    frame = pd.DataFrame({name: measures(model, types, buyers) for name, model in models.items()})
    print(frame.round(1).to_string())


if __name__ == "__main__":
    main()
