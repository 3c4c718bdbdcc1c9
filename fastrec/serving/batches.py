"""Many queries at once: as one frame, or in pieces of bounded size for a stream or a folder."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from fastrec.data.files import atomic_folder
from fastrec.data.ids import Id, Ids, as_list, fits_int64, id_text
from fastrec.engine import cluster, ranking
from fastrec.engine.progress import steps
from fastrec.serving import writers
from fastrec.serving.answers import encode
from fastrec.serving.request import Request

if TYPE_CHECKING:
    import pandas as pd

    from fastrec.models.methods.recommend import RecommendMethods

PIECE_ROWS = 500_000


class QueryBatch:
    """A request, checked and coded once, whose lists are made when they are asked for.

    With neither baskets nor customers it is for all the model's customers. `labels` replace the
    queries' numbers.
    """

    def __init__(
        self, model: RecommendMethods, request: Request, labels: Iterable[Id] | None = None
    ) -> None:
        self._model, self._catalogue = model, model.catalogue
        customers: Ids | list[Id] | None = None
        if request.customers is not None:
            customers = as_list(request.customers, "customers")
        elif request.baskets is None and not (customers := self._catalogue.customers):
            raise ValueError("the model's orders named no customers: give the baskets to serve")
        baskets = [()] * len(customers or ()) if request.baskets is None else request.baskets
        request = request._replace(baskets=as_list(baskets, "baskets"), customers=customers)
        if request.boost is not None:
            request = request._replace(boost=model._bonus(request.boost))
        self._queries, self._restrictions, self._unknown = encode(self._catalogue, request)
        # What is coded need not be kept, nor sent to a cluster.
        self._request = Request(n=request.n, repeats=request.repeats, boost=request.boost)
        count = len(self._queries.rows)
        self._labels = np.arange(count) if labels is None else _column(as_list(labels, "labels"))
        if len(self._labels) != count:
            raise ValueError(f"got {count} baskets but {len(self._labels)} labels")
        self._customers = _column(customers) if customers else None

    def frame(self, start: int = 0, stop: int | None = None) -> pd.DataFrame:
        """A row for each recommendation of a range of the queries, or of all."""
        import pandas as pd

        model, catalogue, request = self._model, self._catalogue, self._request
        if model.catalogue is not catalogue:
            raise ValueError("the model was fitted again while its lists were being made")
        stop = len(self._labels) if stop is None else stop
        some = self._queries.part(start, stop)
        filter = self._restrictions.filter(some, slice(start, stop))
        codes, scores = ranking.top_n(model.job(some, request), request.n, filter, model.threads)
        offered = codes >= 0
        queries, places = np.nonzero(offered)
        queries, codes = queries + start, codes[offered]

        def lookup(values: np.ndarray) -> np.ndarray | pd.api.extensions.ExtensionArray:
            # Turning text into a column costs by the string, so the shorter side is converted.
            if 0 < len(codes) < len(values):
                return values[codes]
            return pd.Series(values).array.take(codes)

        columns = {
            "query": self._labels.take(queries),
            "customer": None if self._customers is None else self._customers.take(queries),
            "rank": places + 1,
            "item": lookup(catalogue.items.values),
            "score": scores[offered],
        }
        if catalogue.names is not None:
            columns["name"] = lookup(catalogue.names)
        frame = pd.DataFrame(columns, copy=False)
        frame.attrs["unknown"] = self._unknown
        return frame

    def frames(self) -> Iterator[pd.DataFrame]:
        """The same in pieces of about PIECE_ROWS rows. There is always at least one."""
        return (self.frame(*piece) for piece in self._pieces())

    def write_folder(self, folder: str | PathLike[str], ray: str | None) -> int:
        """Write each piece as a Parquet file of a new folder, and return the number of rows.

        Workers send their files back, so the nodes need no shared disk.
        """
        total = 0
        with atomic_folder(folder) as temporary, cluster.on_ray(ray):
            parts = cluster.spread(_parquet, self, self._pieces())
            for number, (rows, content) in enumerate(parts):
                (temporary / f"part-{number:06}.parquet").write_bytes(content)
                total += rows
        return total

    def _pieces(self) -> Iterator[tuple[int, int]]:
        count, longest = len(self._labels), min(self._request.n, len(self._catalogue.items))
        step = max(PIECE_ROWS // longest, 1)
        for start in steps(range(0, max(count, 1), step), "batches"):
            yield start, min(start + step, count)


def _parquet(batch: QueryBatch, start: int, stop: int) -> tuple[int, bytes]:
    file = io.BytesIO()
    rows = writers.write([writers.as_table(batch.frame(start, stop))], "parquet", file)
    return rows, file.getvalue()


def _column(ids: Ids | list[Id]) -> pd.api.extensions.ExtensionArray:
    """Whole numbers beside a missing one stay exact, and ids of mixed types become text."""
    import pandas as pd

    column = pd.Series(ids.values if isinstance(ids, Ids) else ids)
    if isinstance(ids, Ids) or (column.dtype.kind != "f" and column.dtype != object):
        return column.array
    if pd.api.types.infer_dtype(ids) == "integer":  # the usual case, with no loop in Python
        with suppress(OverflowError, TypeError):
            return pd.array(ids, "Int64")
    texts = [*map(id_text, ids)]
    present = [each for each, text in zip(ids, texts, strict=True) if text is not None]
    if present and all(map(fits_int64, present)):
        return pd.array([text and int(text) for text in texts], "Int64")
    return pd.Series(texts).array
