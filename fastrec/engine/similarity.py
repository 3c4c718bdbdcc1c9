"""Item similarities of a customers × items matrix R, indexed S[evidence i, target j].

Each is diag(evidence) Rᵀ diag(customers) R diag(targets), so all share one product.
"""

import numpy as np

from fastrec.engine.products import Matrix, item_product, top_product
from fastrec.engine.sparse import Csr, inverse_power, row_sums, scaled, transpose

SIMILARITIES = ("cosine", "conditional", "bipartite")


def operands(matrix: Csr, kind: str, alpha: float, threads: int | None) -> tuple[Csr, Csr]:
    """Two matrices whose product is the similarity.

    cosine       R[:, i] · R[:, j] / (‖R[:, i]‖ ‖R[:, j]‖)
    conditional  Σ over buyers c of i of R[c, j] / Σ R[c, :], over n_i n_j^α; n counts buyers
    bipartite    Σ_c R[c, i] R[c, j] / ((Σ R[:, i])^α (Σ R[c, :])^α)
    """
    by_item = transpose(matrix, threads)
    if kind == "cosine":
        evidence = inverse_power(row_sums(by_item, threads, squared=True), 0.5)
        customers, targets = None, evidence
    elif kind == "conditional":
        by_item = by_item.ones(threads)
        evidence, targets = inverse_power(by_item.lengths), inverse_power(by_item.lengths, alpha)
        customers = inverse_power(row_sums(matrix, threads))
    elif kind == "bipartite":
        evidence, targets = inverse_power(row_sums(by_item, threads), alpha), None
        customers = inverse_power(row_sums(matrix, threads), alpha)
    else:
        raise ValueError(f"similarity must be one of {', '.join(SIMILARITIES)}, not {kind!r}")
    return scaled(by_item, evidence, None, threads), scaled(matrix, customers, targets, threads)


def similarity(
    matrix: Csr,
    kind: str = "cosine",
    alpha: float = 1,
    keep: int | None = None,
    threads: int | None = None,
) -> Matrix:
    """Each row's `keep` best entries; or without `keep`, as many as the budget allows."""
    left, right = operands(matrix, kind, alpha, threads)
    if keep is None:
        return item_product(left, right, threads)
    return top_product(left, right, keep, threads)


def column_sums(left: Csr, right: Csr, threads: int | None) -> np.ndarray:
    """The column sums of left @ right, without making it."""
    through = row_sums(transpose(left, threads), threads)
    return row_sums(transpose(right, threads), threads, through)
