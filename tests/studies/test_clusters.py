import numpy as np
import pandas as pd

import fastrec as fr
from fastrec.studies.clusters import WithinClusters


def test_each_customer_is_scored_by_a_model_of_their_own_cluster():
    """Two kinds of customer buy the same ten items, and ten more of their own."""
    rng = np.random.default_rng(0)
    lines = [
        (2 * customer + visit, customer, item + 10 * (item >= 10) * (customer % 2))
        for customer in range(200)
        for visit in range(2)
        for item in rng.choice(20, 9, replace=False)
    ]
    shop = fr.read(pd.DataFrame(lines, columns=["basket", "customer", "item"]))
    plain = fr.ItemCF("bipartite", walk=True)
    clustered = WithinClusters(plain, 2).fit(shop)
    together = clustered.score([[1, 2]] * 200, range(200))
    for kind in (0, 1):
        members = range(kind, 200, 2)
        alone = fr.ItemCF("bipartite", walk=True).fit(shop.filter(customers=members))
        columns = pd.Index(clustered.items).get_indexer(alone.items)
        expected = alone.score([[1, 2]] * 100, members)
        np.testing.assert_allclose(together[kind::2, columns], expected, rtol=1e-4)
