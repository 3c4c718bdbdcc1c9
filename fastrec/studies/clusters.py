"""Huynh's closing question: does collaborative filtering gain from clustering the customers?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fastrec._kernels import native
from fastrec.data.baskets import Baskets
from fastrec.engine.blas import serial_blas
from fastrec.engine.ranking import as_array
from fastrec.engine.sparse import Csr, log1p, take_rows
from fastrec.evaluation.measure import measure
from fastrec.evaluation.plan import TIMES
from fastrec.models.base import Model, Scorer
from fastrec.models.catalogue import Catalogue
from fastrec.models.item_cf import ItemCF, WeightedSimilarity
from fastrec.models.queries import Queries
from fastrec.models.visits import Visits
from fastrec.studies.claims import Claim

CLUSTER_COUNTS = (2, 4, 8)
_SINGULAR_VECTORS = 20
_K_MEANS_STEPS = 50


@dataclass(frozen=True, eq=False)
class Clusters:
    labels: np.ndarray  # each customer's cluster
    learned: tuple[WeightedSimilarity, ...]  # each cluster's


@dataclass(eq=False, repr=False)
class WithinClusters(Model[Clusters]):
    """`model` fitted on each cluster of customers apart. A customer is served by their own
    cluster's, and a stranger by the largest cluster's."""

    model: ItemCF = field(default_factory=ItemCF)
    clusters: int = 2

    def _learn(self, visits: Visits) -> Clusters:
        labels = cluster_customers(log1p(visits.history, self.threads), self.clusters, self.seed)
        learned = []
        for cluster in range(labels.max() + 1):
            members = np.flatnonzero(labels == cluster)
            own = np.flatnonzero(np.isin(visits.customers, members))
            within = replace(
                visits,
                baskets=take_rows(visits.baskets, own, self.threads),
                customers=members.searchsorted(visits.customers[own]).astype(np.int32),
                days=None if visits.days is None else visits.days[own],
                n_customers=len(members),
            )
            learned.append(self.model._learn(within))
        return Clusters(labels, tuple(learned))

    def _scorer(self, learned: Clusters, catalogue: Catalogue) -> Scorer:
        scorers = [self.model._scorer(each, catalogue) for each in learned.learned]
        # A stranger's code, −1, finds the largest cluster at the end.
        labels = np.append(learned.labels, np.bincount(learned.labels).argmax())

        def scores(queries: Queries) -> native.Scores:
            out = np.empty((len(queries.rows), len(catalogue.items)), np.float32)
            for cluster, scorer in enumerate(scorers):
                if len(at := np.flatnonzero(labels[queries.customers] == cluster)):
                    own = queries._replace(
                        rows=queries.rows[at],
                        hidden=None if queries.hidden is None else queries.hidden[at],
                        sizes=queries.sizes[at],
                        customers=queries.customers[at],
                    )
                    out[at] = as_array(scorer(own))
            return native.Precomputed(out, len(out))

        return scores


def cluster_customers(purchases: Csr, count: int, seed: int) -> np.ndarray:
    """Each row's cluster, by k-means on its leading singular vectors.

    The rows are scaled to one length, so that clusters differ in taste and not in spending.
    """
    from scipy.cluster.vq import kmeans2
    from scipy.sparse.linalg import svds

    generator, smaller_side = np.random.default_rng(seed), min(purchases.shape)
    with serial_blas():
        left, weights, _ = svds(
            purchases.to_scipy().astype(float),
            min(_SINGULAR_VECTORS, smaller_side - 1),
            v0=generator.normal(size=smaller_side),
        )
        points = left * weights
        points /= np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-12)
        _, labels = kmeans2(points, count, _K_MEANS_STEPS, minit="++", rng=generator)
    return np.unique(labels, return_inverse=True)[1]  # a cluster may have ended empty


def compare_clusters(
    models: Mapping[str, ItemCF], train: Baskets, test: Baskets, metrics: Sequence[str], seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Each model whole and within clusters: the results, the paired comparisons, and verdicts."""
    rows: dict[str, Model] = {}
    claims = []
    for name, model in models.items():
        within = {
            f"{name}, {count} clusters": WithinClusters(
                model, count, threads=model.threads, seed=seed
            )
            for count in CLUSTER_COUNTS
        }
        rows |= {name: model, **within}
        claims.append(Claim(f"Clustering improves {name}", [(each, name) for each in within]))
    measured = measure(rows, train, test, metrics=metrics, seed=seed)
    comparisons = measured.compare(metrics, pairs=[pair for each in claims for pair in each.pairs])
    verdicts = [claim.verdict(comparisons) for claim in claims]
    return measured.table().drop(columns=list(TIMES)), comparisons, verdicts
