"""Frequent itemsets of up to three items. fastrec's fit also makes the rules from them."""

from itertools import pairwise

import pytest
from judges import agreeing
from shapes import baskets

import fastrec as fr


def same_rules(model, itemsets):
    """An itemset of two or more gives a rule for each of its items, with the itemset's support."""
    theirs = sorted(support for items, support in itemsets if len(items) > 1 for _ in items)
    assert sorted(model.rules()["support"]) == theirs


@pytest.mark.cases(quick=[("S", 50), ("P", 10)], large=[("S", 10)])
def test_itemsets(race, case):
    shape, support = case
    shop = baskets(shape)
    lists = [shop.item_codes[start:stop].tolist() for start, stop in pairwise(shop.offsets)]

    def ours():
        model = fr.AssociationRules(min_support=support, max_antecedent=2)
        return lambda: model.fit(shop)

    def eclat():
        import fim

        return lambda: fim.eclat(lists, supp=-support, zmax=3)  # negative: a count, not a share

    ours()()  # the first fit on a machine compiles, which would count as memory
    entrants = {"fastrec": ours, "pyfim Eclat": eclat}
    race("Itemsets of up to 3", f"{shape}, support {support}", entrants, agreeing(same_rules))
