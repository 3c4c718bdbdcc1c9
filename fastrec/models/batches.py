"""Many queries at once: as one frame, or in pieces of bounded size for a stream or a folder."""

from __future__ import annotations

from collections.abc import Iterator
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastrec.data.files import atomic_folder
from fastrec.data.ids import as_list, fits_int64, id_text
from fastrec.engine import cluster
from fastrec.engine.progress import steps
from fastrec.models.catalogue import Catalogue, exclusions_by_query, is_per_query

if TYPE_CHECKING:
    import pandas as pd

PIECE_ROWS = 500_000


class Batch(NamedTuple):
    """Lists with an entry a query, and the `query` and `customer` columns that label them."""

    baskets: list[Any]
    customers: list[Any] | None
    exclude: list[Any] | None
    query_column: Any
    customer_column: Any

    @classmethod
    def of(cls, baskets: Any, customers: Any, exclude: Any, labels: Any = None) -> Batch:
        baskets, customers = listed("baskets", baskets), listed("customers", customers)
        baskets = [()] * len(customers) if baskets is None else baskets
        if customers is not None and len(baskets) != len(customers):
            raise ValueError(f"got {len(baskets)} baskets but {len(customers)} customers")
        if labels is not None and len(labels) != len(baskets):
            raise ValueError(f"got {len(baskets)} baskets but {len(labels)} labels")
        if exclude is not None:
            exclude = exclusions_by_query(exclude, customers, len(baskets))
        queries = np.arange(len(baskets)) if labels is None else _column(listed("labels", labels))
        return cls(baskets, customers, exclude, queries, customers and _column(customers))

    def pieces(self, rows_a_query: int) -> Iterator[Batch]:
        step = max(PIECE_ROWS // rows_a_query, 1)
        shared = self.exclude is None or not is_per_query(self.exclude)
        for start in steps(range(0, max(len(self.baskets), 1), step), "batches"):
            piece = Batch(*(each if each is None else each[start : start + step] for each in self))  # type: ignore[arg-type]
            yield piece._replace(exclude=self.exclude) if shared else piece

    def frame(
        self, catalogue: Catalogue, codes: np.ndarray, scores: np.ndarray, unknown: list[Any]
    ) -> pd.DataFrame:
        """A row for each recommendation of each query."""
        import pandas as pd

        offered = codes >= 0
        queries, places = np.nonzero(offered)
        codes = codes[offered]

        def lookup(values: np.ndarray) -> Any:
            # Turning text into a column costs by the string, so the shorter side is converted.
            if 0 < len(codes) < len(values):
                return values[codes]
            return pd.Series(values).array.take(codes)

        columns = {
            "query": self.query_column.take(queries),
            "customer": self.customer_column.take(queries) if self.customers else None,
            "rank": places + 1,
            "item": lookup(catalogue.items.values),
            "score": scores[offered],
        }
        if catalogue.names is not None:
            columns["name"] = lookup(catalogue.names)
        frame = pd.DataFrame(columns, copy=False)
        frame.attrs["unknown"] = unknown
        return frame


def write_parquet(
    folder: str | PathLike[str], answer: Any, pieces: Iterator[Batch], ray: str | None
) -> int:
    """Write `answer(piece)` for each piece as a file of a new folder. Returns the rows written.

    Workers send their files back, so the nodes need no shared disk.
    """
    total = 0
    with atomic_folder(folder) as temporary, cluster.on_ray(ray):
        parts = cluster.spread(_parquet, answer, ((piece,) for piece in pieces))
        for number, (rows, content) in enumerate(parts):
            (temporary / f"part-{number:06}.parquet").write_bytes(content)
            total += rows
    return total


def _parquet(answer: Any, piece: Batch) -> tuple[int, bytes]:
    frame = answer(piece)
    frame.attrs = {}
    text = [name for name in frame if frame[name].dtype == object]  # also typed when empty
    return len(frame), frame.astype(dict.fromkeys(text, "string")).to_parquet(index=False)


def listed(name: str, values: Any) -> Any:
    """A collection as a list, which can be sliced and read again."""
    return None if values is None else as_list(values, name)


def _column(ids: list[Any]) -> Any:
    """Whole numbers beside a missing one stay exact, and ids of mixed types become text."""
    import pandas as pd

    column = pd.Series(ids)
    if column.dtype.kind != "f" and column.dtype != object:
        return column.array
    texts = [*map(id_text, ids)]
    present = [each for each, text in zip(ids, texts, strict=True) if text is not None]
    if present and all(map(fits_int64, present)):
        return pd.array([text and int(text) for text in texts], "Int64")
    return pd.Series(texts).array
