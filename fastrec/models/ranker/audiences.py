"""Groups of items that the same kinds of customer buy, and how alike those audiences are.

The other tables keep an item's few nearest neighbours. This one is coarse, but it links every item
to a customer's whole history, which is what choosing among best sellers that are new to them needs.
"""

import numpy as np

from fastrec.engine.blas import serial_blas
from fastrec.engine.products import dense_product
from fastrec.engine.sparse import Csr, column_counts, scaled, transpose
from fastrec.models.ranker.tables import LinkTable

AUDIENCES = "audiences"
_GROUPS, _DIRECTIONS = 64, 8
_SEARCHED_DIRECTIONS, _POWER_STEPS = 16, 3
_CLUSTERED_ITEMS = 3000  # those with most buyers; the rest join the nearest group
# Added to counts, so that a few purchases prove little.
_MORE_BUYERS, _MORE_ITEMS, _PROFILE_ITEMS = 3, 5, 20


def profiles(history: Csr, threads: int | None) -> Csr:
    """Customers × items: the weights of a mean over all that a customer bought."""
    return scaled(history.ones(threads), 1 / (history.lengths + _PROFILE_ITEMS), None, threads)


def audiences(history: Csr, seed: int, threads: int | None) -> LinkTable:
    """Summed over a profile, the table's entries have a mean square of about 1."""
    from scipy.cluster.vq import kmeans, vq

    buyers = column_counts(history, threads)
    common = np.argsort(-buyers, kind="stable")[: min(_CLUSTERED_ITEMS, np.count_nonzero(buyers))]
    if min(len(common), int(np.count_nonzero(history.lengths))) <= _SEARCHED_DIRECTIONS:
        return LinkTable(np.zeros((1, 1), np.float32), np.zeros(history.width, np.int32))
    with serial_blas():
        vectors = _item_vectors(history.ones(threads), buyers, seed, threads)
        vectors /= vectors[common].std() or 1
        starts = vectors[common[:: -(-len(common) // _GROUPS)]]
        centres, _ = kmeans(vectors[common], starts, thresh=0.01)
        groups = vq(vectors, centres)[0].astype(np.int32)
        customers = dense_product(profiles(history, threads), centres[groups], threads)
        mean_square = np.vdot(np.cov(customers.T), np.cov(centres[groups[common]].T))
        return LinkTable((centres @ centres.T / (mean_square**0.5 or 1)).astype(np.float32), groups)


def _item_vectors(bought: Csr, buyers: np.ndarray, seed: int, threads: int | None) -> np.ndarray:
    """Correspondence analysis: the leading singular vectors of the purchases over the roots of both
    sides' counts. The first is left out, as it says only how much an item sells."""
    per_item = (buyers + _MORE_BUYERS) ** -0.5
    matrix = scaled(bought, (bought.lengths + _MORE_ITEMS) ** -0.5, per_item, threads)
    by_item, generator = transpose(matrix, threads), np.random.default_rng(seed)
    items = generator.standard_normal((matrix.width, _SEARCHED_DIRECTIONS), np.float32)
    for _ in range(_POWER_STEPS + 1):
        customers, squares = _principal_axes(dense_product(matrix, items, threads))
        lengths = np.sqrt(np.maximum(squares, 1e-6 * squares[0]))
        items = dense_product(by_item, customers / lengths, threads)
    leading = _principal_axes(items)[0][:, 1 : _DIRECTIONS + 1]
    return (leading * per_item[:, None]).astype(np.float32)


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows turned so that their columns are orthogonal, longest first, and squared lengths."""
    squares, turn = np.linalg.eigh(rows.T @ rows)
    return rows @ turn[:, ::-1], squares[::-1]
