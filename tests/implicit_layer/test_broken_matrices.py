"""SciPy lets a program edit a matrix's arrays, and then reads them without a check."""

import io

import numpy as np
import pytest
from scipy import sparse

from fastrec.implicit import evaluation, nearest_neighbours, utils
from fastrec.implicit.als import AlternatingLeastSquares
from fastrec.implicit.cpu.als import calculate_loss, least_squares
from fastrec.implicit.nearest_neighbours import BM25Recommender

pytestmark = pytest.mark.filterwarnings("ignore")

WHOLE = sparse.csr_matrix(np.random.default_rng(0).random((20, 20)) < 0.5, dtype=np.float32)
IDS = np.arange(20)


def fitted(model):
    model.fit(WHOLE)
    return model


def als():
    return fitted(AlternatingLeastSquares(4, iterations=1))


def with_similarity(matrix):
    model = BM25Recommender()
    model.similarity = matrix
    return model


ENTRIES = {
    "fit": lambda m: als().fit(m),
    "explain": lambda m: als().explain(3, m, 1),
    "recommend": lambda m: als().recommend(IDS, m),
    "recommend_all": lambda m: als().recommend_all(m),
    "recalculate_user": lambda m: als().recalculate_user(IDS, m),
    "partial_fit_items": lambda m: als().partial_fit_items(IDS, m),
    "similar_items": lambda m: als().similar_items(IDS, recalculate_item=True, item_users=m),
    "calculate_loss": lambda m: calculate_loss(m, np.ones((20, 2)), np.ones((20, 2)), 1),
    "least_squares": lambda m: least_squares(m, np.ones((20, 2)), np.ones((20, 2)), 1),
    "neighbours' fit": lambda m: BM25Recommender().fit(m),
    "neighbours' recommend": lambda m: fitted(BM25Recommender()).recommend(IDS, m),
    "similarity": lambda m: with_similarity(m).similar_items(3),
    "save": lambda m: with_similarity(m).save(io.BytesIO()),
    "all_pairs_knn": nearest_neighbours.all_pairs_knn,
    "bm25_weight": nearest_neighbours.bm25_weight,
    "tfidf_weight": nearest_neighbours.tfidf_weight,
    "normalize": nearest_neighbours.normalize,
    "train_test_split": evaluation.train_test_split,
    "leave_k_out_split": evaluation.leave_k_out_split,
    "metrics' train": lambda m: evaluation.ranking_metrics_at_k(als(), m, WHOLE),
    "metrics' test": lambda m: evaluation.ranking_metrics_at_k(als(), WHOLE, m),
    "check_csr": lambda m: als().fit(utils.check_csr(m)),
}
FAULTS = [
    ("indptr", lambda a: np.where(np.arange(len(a)) == 4, 2**30, a)),
    ("indptr", lambda a: np.where(np.arange(len(a)) == 3, -(2**30), a)),
    ("indptr", lambda a: a[::-1]),
    ("indptr", lambda a: a[:3]),
    ("indptr", lambda a: a[:, None]),
    ("indices", lambda a: a + 2**30),
    ("indices", lambda a: a[:5]),
    ("data", lambda a: a[:5]),
]


@pytest.mark.parametrize("format", ["csr", "csc", "bsr"])
@pytest.mark.parametrize("entry", ENTRIES)
def test_every_entry_refuses_a_broken_matrix(entry, format):
    for name, change in FAULTS:
        matrix = WHOLE.asformat(format).copy()
        setattr(matrix, name, change(getattr(matrix, name)))
        with pytest.raises(ValueError):
            ENTRIES[entry](matrix)
