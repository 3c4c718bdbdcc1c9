"""Fitted models for the races of queries, with the same parameters in fastrec and in `implicit`."""

import copy
from functools import cache, cached_property

import numpy as np
from judges import agreeing
from shapes import confidences
from timing import THREADS

from fastrec import implicit as ours

MOST_CUSTOMERS, SINGLE_QUERIES = 50_000, 300
# ALS gives a few items long vectors, so a search may stop early. BPR's are of like length.
MODELS = {
    "ALS": lambda: ours.als.AlternatingLeastSquares(64, 10, iterations=5, random_state=0),
    "BPR": lambda: ours.bpr.BayesianPersonalizedRanking(64, 0.05, iterations=20, random_state=0),
    "neighbours": lambda: ours.nearest_neighbours.CosineRecommender(K=100),
}


class Fitted:
    """Races get copies of the model, so that none inherits an index that another built."""

    def __init__(self, shape, kind):
        train, test = ours.evaluation.train_test_split(confidences(shape), 0.8, random_state=0)
        self.kind, self._model = kind, MODELS[kind]()
        self._model.fit(train, show_progress=False)
        self.train, self.test = train[:MOST_CUSTOMERS], test[:MOST_CUSTOMERS]
        # Whom and what the races of single queries ask about.
        generator = np.random.default_rng(0)
        self.users, self.items = (
            generator.choice(np.flatnonzero(self.train.getnnz(axis)), SINGLE_QUERIES).tolist()
            for axis in (1, 0)
        )
        self.rows = [self.train[user] for user in self.users]

    def fresh(self):
        """Our model, as its fit left it."""
        return copy.deepcopy(self._model)

    @cached_property
    def arrays(self):
        """A copy to read the factors or the similarity from."""
        return self.fresh()

    @cached_property
    def in_implicit(self):
        from implicit import als, nearest_neighbours

        if self.kind == "neighbours":
            model = nearest_neighbours.CosineRecommender(100, THREADS)
            model.__setstate__(vars(model) | {"similarity": self.arrays.similarity})
        else:  # all of implicit's factor models share one search
            model = als.AlternatingLeastSquares(num_threads=THREADS, use_gpu=False)
            model.user_factors = self.arrays.user_factors.copy()
            model.item_factors = self.arrays.item_factors.copy()
        return model

    @cached_property
    def unit_vectors(self):
        factors = self.arrays.item_factors
        norms = np.linalg.norm(factors, axis=1, keepdims=True)
        return factors / np.where(norms > 0, norms, 1)

    def scores(self, user, ids):
        if self.kind == "neighbours":
            return (self.train[user] @ self.arrays.similarity).toarray()[0, ids]
        return self.arrays.item_factors[ids] @ self.arrays.user_factors[user]

    def cosines(self, item, ids):
        return self.unit_vectors[ids] @ self.unit_vectors[item]

    def recommend_each(self, model):
        queries = zip(self.users, self.rows, strict=True)
        return [model.recommend(user, row, N=10) for user, row in queries]

    def similar_to_each(self, model):
        return [model.similar_items(item, N=10) for item in self.items]


fitted = cache(Fitted)


def same_lists(queries, true_scores):
    """A judge of (ids, scores) for each query.

    The scores must agree at every place. So must the ids, unless the two items tie: both are
    scored again from the model's arrays, so that a wrong id cannot pass as a tie.
    """

    def check(ours, theirs):
        for query, *lists in zip(queries, ours, theirs, strict=True):
            # Where neighbours find under ten items, `implicit` adds liked ones with score 0.
            (ids, scores), (their_ids, their_scores) = (
                (ids[(ids >= 0) & (scores != 0)], scores[(ids >= 0) & (scores != 0)])
                for ids, scores in lists
            )
            assert len(set(ids)) == len(their_ids), query
            assert np.allclose(scores, their_scores, 1e-4, 1e-6), query
            if not np.array_equal(ids, their_ids):
                assert np.allclose(true_scores(query, ids), their_scores, 1e-4, 1e-6), query

    return agreeing(check)
