"""Frequent itemsets of up to three items. Set FASTREC_BASKETS to race on a file of your own too."""

import os
from pathlib import Path

import pandas as pd
import pytest
from shapes import baskets

import fastrec as fr
from fastrec.engine.rules import frequent_itemsets
from fastrec.models.catalogue import Catalogue

OWN = [(path, 10) for path in [os.environ.get("FASTREC_BASKETS")] if path]
MINERS = ["mlxtend fpgrowth", "mlxtend apriori"]


@pytest.mark.race(peers=MINERS, quick=[("S", 500), *OWN], large=[("S", 100)])
@pytest.mark.filterwarnings("ignore")
def test_itemsets(race, case):
    source, support = case
    shop = baskets(source) if source == "S" else fr.read(source)
    matrix = Catalogue.of(shop, None)[1].baskets

    def ours(threads):
        return lambda: sum(
            len(each.supports) for each in frequent_itemsets(matrix, support, 3, threads)
        )

    def miner(name, **options):
        from mlxtend import frequent_patterns

        frame, mine = (
            pd.DataFrame(matrix.to_scipy().toarray() > 0),
            getattr(frequent_patterns, name),
        )
        return lambda: len(mine(frame, (support - 0.5) / len(frame), max_len=3, **options))

    def agree(ours, theirs):
        assert ours == theirs

    entrants = {
        "fastrec": ours,
        "mlxtend fpgrowth": lambda _: miner("fpgrowth"),
        "mlxtend apriori": lambda _: miner("apriori", low_memory=True),
    }
    race("Frequent itemsets", f"{Path(source).stem}, support {support}", 10, entrants, agree)
