"""Top-N by an items × items similarity matrix."""

from typing import Any

import numpy as np

from fastrec._kernels import native
from fastrec.engine.products import top_product
from fastrec.engine.search import Ranked, fill_up, item_mask
from fastrec.engine.sparse import Csr, CsrFields, as_csr

_UNSCORED = float(np.finfo(np.float64).min)


def checked_square(similarity: Any, threads: int | None) -> Csr:
    matrix = as_csr(similarity, threads)
    if matrix.height != matrix.width:
        raise ValueError(f"similarity must be items × items, not of shape {matrix.shape}")
    return matrix


def live_operands(
    queries: CsrFields, similarity: Any, threads: int | None
) -> tuple[CsrFields, CsrFields]:
    """Checked operands of queries @ similarity, for a SciPy matrix that callers may have edited.

    Few queries copy and check only the rows they use, so their cost ignores the catalogue's size.
    """
    offsets, used, values, width = queries
    if 4 * len(used) < width and (rows := native.plain_rows(similarity, width, width, used)):
        return (offsets, np.arange(len(used), dtype=np.int32), values, len(used)), rows
    return queries, checked_square(similarity, threads)


def best(left: Csr, right: Csr, n: int, filter: native.Filter, threads: int | None) -> Ranked:
    """The top n non-zero entries in each row of left @ right, padded with id −1."""
    return _rectangle(top_product(left, right, n, threads, filter, ranked=True), n)


def best_among(
    among: np.ndarray, left: Csr, right: Csr, n: int, last: Csr | None, threads: int | None
) -> Ranked:
    """The same for the ids `among` alone. Those with no score follow, then those in `last`."""
    n, width = min(n, len(among)), right.width
    mask = item_mask(among, width, True)
    lists = [] if last is None else [native.Lists(last)]
    scored = top_product(left, right, n, threads, native.Filter(lists, None, mask), ranked=True)
    ids, scores = ranked = _rectangle(scored, n)
    unscored = native.Filter([native.Lists(scored), *lists], None, mask)
    fill_up(ranked, width, unscored, _UNSCORED, threads)
    if lists:
        fill_up(ranked, width, native.Filter((), lists[0], mask), _UNSCORED, threads)
    return ids.astype(among.dtype), scores


def _rectangle(rows: Csr, n: int) -> Ranked:
    shape = rows.height, min(n, rows.width)
    if len(rows.columns) == shape[0] * shape[1]:
        return rows.columns.reshape(shape).copy(), rows.values.astype(np.float64).reshape(shape)
    ids, scores = np.full(shape, -1, np.int32), np.empty(shape)
    filled = np.arange(shape[1]) < rows.lengths[:, None]
    ids[filled], scores[filled] = rows.columns, rows.values
    return ids, scores
