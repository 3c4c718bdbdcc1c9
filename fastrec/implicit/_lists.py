"""Top-N lists in the shapes that `implicit` gives them."""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.search import ItemVectors, Ranked, fill_up
from fastrec.engine.sparse import Csr

LOWEST = float(np.finfo(np.float32).min)


def top_among(
    among: np.ndarray,
    items: ItemVectors,
    queries: np.ndarray,
    n: int,
    last: Csr | None,
    threads: int | None,
    rows: np.ndarray | None = None,
) -> Ranked:
    """The top n of the sorted ids `among`, with each query's row of `last` at the end."""
    if last is not None:
        last = last.where(np.isin(last.columns, among))
        last = last._replace(columns=among.searchsorted(last.columns).astype(np.int32))
    chosen = ItemVectors(items.vectors[among], items.cosine)
    ranked = ids, scores = chosen.top_n(queries, n, last, None, threads, rows)
    if last is not None:
        fill_up(ranked, len(among), native.Filter((), native.Lists(last)), LOWEST, threads)
    return np.where(ids < 0, -1, among[ids]), scores


def shaped(ids: np.ndarray, scores: np.ndarray, single: bool, n: int) -> Ranked:
    """Rows padded with id −1, as one list without its padding or else as a batch n wide."""
    if single:
        if ids.size and ids[0, -1] < 0:
            length = ids.argmin()
            return ids[0, :length], scores[0, :length]
        return ids[0], scores[0]
    if ids.shape[1] < n:
        margins = (0, 0), (0, n - ids.shape[1])
        ids, scores = np.pad(ids, margins, constant_values=-1), np.pad(scores, margins)
    if n and (ids[:, -1] < 0).any():
        scores[ids < 0] = LOWEST
    return ids, scores
