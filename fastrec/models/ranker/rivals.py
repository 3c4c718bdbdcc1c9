"""Examples from one cut of the training data: the targets, and rivals that are hard to beat."""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import Csr
from fastrec.engine.threads import cut, run
from fastrec.models.ranker.examples import TARGETS, Asking, Examples
from fastrec.models.ranker.items import UNSOLD
from fastrec.models.ranker.signals import Signals
from fastrec.models.ranker.state import Ranker

_OWN_RIVALS, _TAIL_RIVALS = 8, 8  # the rest come from the shortlist
_TAIL_FLATNESS = 0.7  # the tail is drawn by this power of the odds that items have without links
_UNSOLD_IN_TAIL = 0.6  # for each draw among the sold
_LAUNCH_WEIGHT = 3  # few targets are launches, so their order counts for more
_SHORTLIST = 128
_QUERY_NS = 30_000


def write_examples(
    ask: Asking,
    baskets: Csr,
    customers: np.ndarray,
    signals: Signals,
    on_sale: np.ndarray,
    sampler: Ranker,
    generator: np.random.Generator,
    out: Examples,
    threads: int | None,
) -> int:
    """Write examples that `ask` about some baskets to the start of `out`, and say how many. Rivals
    are drawn from the items `on_sale`, by the scores of `sampler`."""
    baskets = baskets.where(on_sale.take(baskets.columns), threads).ones(threads)
    if not len(baskets.columns):
        return 0
    questions = queries, rows, items = ask(baskets, customers, len(out), generator)
    starts, out = generator.random(len(rows), np.float32), out.take(slice(len(rows)))
    filter = native.Filter(mask=np.where(on_sale, np.float32(np.inf), np.float32(-np.inf)))
    network, first_stage, tail = sampler.network.for_kernel(signals, threads), None, None
    if sampler.first_stage is not None:
        first_stage = sampler.first_stage.for_kernel(signals, shortlist=_SHORTLIST)
        tail = _tail(
            sampler.first_stage.prior(signals), signals.is_sold, on_sale & ~signals.is_sold
        )

    def write(start: int, stop: int) -> None:
        reader = signals.reader(queries.part(start, stop))
        scores, whole = (
            native.NetworkScores(reader, lambda _: (network, first_stage)),
            native.Lists(baskets, rows),
        )
        rivals = native.RivalSampler(scores, filter, whole, _OWN_RIVALS, _TAIL_RIVALS, tail)
        rivals.draw(start, starts, TARGETS, items, out.signals, out.contexts, out.chances)

    if len(rows):
        run(write, cut(len(rows), row_ns=_QUERY_NS, shortest_ns=4e6), threads)
    is_repeat, is_unsold = (
        out.signals[:, :TARGETS, out.names.index(name)] > 0 for name in ("bought before", UNSOLD)
    )
    out.weights[:] = questions.weights(baskets.lengths[rows], is_repeat)
    out.weights[is_unsold, 1] *= _LAUNCH_WEIGHT
    return len(rows)


def _tail(prior: np.ndarray, is_sold: np.ndarray, is_launch: np.ndarray) -> np.ndarray:
    """The running sum of each item's chance to be drawn from beyond the shortlist."""
    odds = np.exp(_TAIL_FLATNESS * (prior - prior.max()).clip(-30).astype(float)) * is_sold
    ends = (odds / odds.sum() + _UNSOLD_IN_TAIL * is_launch / max(is_launch.sum(), 1)).cumsum()
    return ends / ends[-1]
