"""What pruning costs in quality: `python benchmarks/pruning.py [FILE ...]`.

Each model is fitted twice on Ta-Feng's products, or on the given exports, the second time with a
budget that makes every items × items matrix dense. Ta-Feng then needs about 6 GB.
"""

import sys
from unittest.mock import patch

import pandas as pd

import fastrec as fr
from fastrec.engine import products
from fastrec.models import item_cf

MODELS = [
    fr.BoughtTogether(),
    fr.RandomWalk(),
    fr.ItemCF("cosine"),
    fr.ItemCF("conditional"),
    fr.ItemCF("bipartite"),
    fr.ItemCF("bipartite", walk=True),
    fr.ItemCF(fr.ALS(factors=10), walk=True),
]
METRICS = ["wHR(loo)", "HLU", "R@10"]


def report(baskets: fr.Baskets) -> pd.DataFrame:
    train, test = baskets.split(test_size=0.2)
    pruned = fr.evaluate(MODELS, train, test)[METRICS]
    walks, walk_matrix = [], item_cf.walk_matrix

    def same_walk(*arguments):  # every ItemCF here needs the same large inverse
        walks[:] = walks or [walk_matrix(*arguments)]
        return walks[0]

    with (
        patch.object(products, "MATRIX_BUDGET", 2**40),
        patch.object(item_cf, "walk_matrix", same_walk),
    ):
        dense = fr.evaluate(MODELS, train, test)[METRICS]
    change = 100 * (pruned / dense - 1)
    return pd.concat({"dense": dense, "pruned": pruned, "change %": change}, axis=1).round(2)


if __name__ == "__main__":
    for each in [fr.read(path) for path in sys.argv[1:]] or [fr.datasets.ta_feng("product")]:
        print(report(each).to_string())
