"""Top-N lists in the shapes that `implicit` gives them."""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.ranking import Job, top_n
from fastrec.engine.threads import cut
from fastrec.implicit.recommender_base import Ranked

LOWEST = float(np.finfo(np.float32).min)


def ceiling(ids: np.ndarray, width: int, allowed: bool) -> np.ndarray:
    """A filter's ceiling that allows only these ids, or all but them."""
    listed = np.inf if allowed else -np.inf
    out = np.full(width, -listed, np.float32)
    out[ids] = listed
    return out


def append(
    ranked: Ranked, width: int, filter: native.Filter, score: float, threads: int | None
) -> None:
    """Fill the rows' free places with the columns that pass `filter`, all with one score."""
    ids, scores = ranked
    free = ids < 0
    if not free.any():
        return
    level = np.zeros((1, width), np.float32)
    job = Job(
        lambda start, stop: native.Given(level, stop - start), cut(len(ids), row_ns=width), width
    )
    extra, _ = top_n(job, ids.shape[1], filter, threads)
    ids[free] = extra[free[:, ::-1]]  # free places end a row, and take the start of its extras
    scores[free] = score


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
