"""The peer of `BasketRanker`: a shortlist by sparse products, ranked by LightGBM.

It is built as a data scientist would build it, and its settings are LightGBM's own.
"""

import lightgbm
import numpy as np
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

NEIGHBOURS, LINKED, BEST_SELLERS, TRAINING_QUERIES = 100, 50, 50, 10_000


def basket_matrix(baskets):
    ones = np.ones(len(baskets.item_codes), np.float32)
    return sparse.csr_array((ones, baskets.item_codes, baskets.offsets))


def split_carts(matrix, size):
    """Each basket's first `size` items in a random order, and the rest."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    place = np.empty(matrix.nnz, int)
    place[np.argsort(rows + np.random.default_rng(0).random(matrix.nnz))] = np.arange(matrix.nnz)
    carts = matrix.copy()
    carts.data = (place - matrix.indptr[rows] < size).astype(np.float32)
    carts.eliminate_zeros()
    return carts, matrix - carts


class Features:
    """Counted on the first `stop` baskets."""

    def __init__(self, baskets, stop, threads):
        matrix, owners = basket_matrix(baskets)[:stop], baskets.customer_codes[:stop]
        ages = (baskets.times[stop - 1] - baskets.times[:stop]) / np.timedelta64(1, "D")
        self.threads, shape = threads, (baskets.n_customers + 1, stop)  # the last row is a guest's

        def history(weights):
            own = (weights * (owners >= 0)).astype(np.float32), (owners % shape[0], np.arange(stop))
            return (sparse.csr_array(own, shape=shape) @ matrix).sorted_indices()

        self.own = [history(np.exp2(-ages / days)) for days in (np.inf, 30, 7)]
        self.items = np.column_stack(
            [np.exp2(-ages / days) @ matrix for days in (np.inf, 24, 6, 1.5)]
        )
        self.items /= self.items.sum(axis=0)
        sold, buyers = matrix.sum(axis=0), (self.own[0] > 0).sum(axis=0)
        self.items = np.column_stack([self.items, (sold + 1) / (buyers + 1)])
        unit = matrix @ sparse.diags_array((sold + 3) ** -0.5)
        self.together = self.top_product(unit.T, unit, NEIGHBOURS)
        self.best_sellers = np.argsort(-self.items[:, 2])[:BEST_SELLERS]

    def top_product(self, left, right, keep):
        left, right = (sparse.csr_matrix(each, dtype=np.float32) for each in (left, right))
        return sparse.csr_array(sp_matmul_topn(left, right, keep, n_threads=self.threads))

    def of(self, carts, customers):
        """The query and the item of each shortlisted pair, and its features."""
        own, count = [each[customers] for each in self.own], len(customers)
        links = [self.top_product(rows, self.together, LINKED) for rows in (carts, own[1])]
        best = np.tile(self.best_sellers, count), np.arange(count + 1) * BEST_SELLERS
        listed = sparse.csr_array((np.ones(len(best[0])), *best), carts.shape) + own[0] + sum(links)
        rows, columns = (listed - listed.multiply(carts)).nonzero()
        pairs = [each[rows, columns] for each in (*own, *links)]
        sizes = [np.diff(each.indptr)[rows] for each in (carts, own[0])]
        return rows, columns, np.column_stack([self.items[columns], *pairs, *sizes])


class BoostedRanker:
    def __init__(self, baskets, threads):
        cut, self.threads = len(baskets) * 9 // 10, threads
        asked = np.arange(cut, min(cut + TRAINING_QUERIES, len(baskets)))
        carts, hidden = split_carts(basket_matrix(baskets)[asked], 2)
        rows, columns, features = Features(baskets, cut, threads).of(
            carts, baskets.customer_codes[asked]
        )
        labels = hidden[rows, columns]
        useful = np.bincount(rows, labels)[rows] > 0
        groups = np.unique(rows[useful], return_counts=True)[1]
        data = lightgbm.Dataset(features[useful], labels[useful], group=groups)
        settings = {"objective": "lambdarank", "num_threads": threads, "verbose": -1}
        self.trees = lightgbm.train(settings, data)
        self.features = Features(baskets, len(baskets), threads)

    def top_ten(self, carts, customers):
        rows, columns, features = self.features.of(carts, customers)
        order = np.lexsort((-self.trees.predict(features, num_threads=self.threads), rows))
        return columns[order][rows.searchsorted(np.arange(len(customers)))[:, None] + np.arange(10)]
