"""Where a fitted model ranks the items that protocols hide."""

from collections.abc import Sequence

import numpy as np

from fastrec._kernels import native
from fastrec.data.baskets import Baskets
from fastrec.engine import ranking
from fastrec.engine.sparse import Csr
from fastrec.evaluation.protocols import Hidden
from fastrec.models.base import Model
from fastrec.models.queries import Queries
from fastrec.serving.filters import restrictions_of
from fastrec.serving.request import Request


class TargetRanker:
    """Puts test baskets to a fitted model, in the model's own codes."""

    def __init__(self, model: Model, baskets: Baskets) -> None:
        self.model, self._offsets = model, baskets.offsets
        self._codes = model.catalogue.items.codes(baskets.item_ids).take(baskets.item_codes)
        customers = np.append(model.catalogue.customers.codes(baskets.customer_ids), np.int32(-1))
        self._customers = customers[baskets.customer_codes]
        keys = self._customers.astype(np.int64) << 32 | np.arange(len(baskets))
        self._order = np.sort(keys).astype(np.int32)

    def ranks(
        self, protocols: Sequence[Hidden], offered: Hidden, n: int, repeats: str, depth: int
    ) -> tuple[dict[Hidden, np.ndarray], np.ndarray]:
        """For each protocol the rank of each test entry, 0 for a miss or a non-target; and each
        basket's top `n` under the protocol `offered`, padded with −1.

        The lists are those that `recommend` serves with `repeats`. A rank beyond `depth` may be
        given as a miss. All the queries go in one pass, by customer, so that what is personal is
        summed once.
        """
        protocols = [*dict.fromkeys([offered, *protocols] if n else protocols)]
        masks = np.array([each.targets for each in protocols]).view(np.uint8)
        alone = np.array([each.one_at_a_time for each in protocols], np.uint8)
        (offsets, columns), (rows, dropped, sizes, sources), (starts, targets, places) = (
            native.hide(self._offsets, self._codes, self._order, masks, alone)
        )
        width, baskets = len(self.model.items), sources // len(protocols)
        carts = Csr(offsets, columns, np.ones(len(columns), np.float32), width)
        hidden = dropped if alone.any() else None
        queries = Queries(carts, rows, hidden, sizes, self._customers.take(baskets))
        list_of = np.where(baskets * len(protocols) == sources, baskets, -1).astype(np.int32)
        if not n:
            list_of[:] = -1
        lists = np.full((len(self._order), min(n, width)), -1, np.int32)
        request = Request(repeats=repeats)
        restrictions = restrictions_of(request, self.model.catalogue, queries.customers, {})
        job, filter = self.model.job(queries, request), restrictions.filter(queries)
        ranks = np.zeros(masks.shape, np.int32)
        ranks.reshape(-1)[places] = ranking.ranks(
            job, filter, (starts, targets), list_of, lists, self.model.threads, depth
        )
        return dict(zip(protocols, ranks, strict=True)), lists
