"""Counts in memory that all the processes share, so that any worker reports the whole server's."""

import mmap
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from fastrec.serving.http.messages import ModelFacts

_STATUSES = (200, 400, 401, 403, 404, 405, 413, 422, 500)
_BOUNDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)  # seconds
# A route's cells: one for each status, one for each bucket of time, and the sum of the times.
_STATUS_CELLS = {status: cell for cell, status in enumerate(_STATUSES)}
_FIRST_BUCKET = len(_STATUSES)
_SUM = _FIRST_BUCKET + len(_BOUNDS) + 1
_EVENTS = {
    "files_loaded": "Model and stock files taken up since the start",
    "files_refused": "Model and stock files that could not be used",
    "worker_restarts": "Workers that died and were replaced",
}


class Metrics:
    """Made before the workers are forked. Each writes only its own row, so none needs a lock."""

    def __init__(self, rows: int, routes: Sequence[str]) -> None:
        self.routes = routes
        self.requests = _shared_zeros(rows, len(routes), _SUM + 1)
        self.events = _shared_zeros(len(_EVENTS))

    def count(self, event: str) -> None:
        self.events[[*_EVENTS].index(event)] += 1

    def cells(self, row: int, route: str) -> "memoryview[float]":
        """For `record`. One number is quicker to change through a memoryview than an array."""
        return self.requests[row, self.routes.index(route)].data.cast("B").cast("d")

    def text(self, model: ModelFacts) -> bytes:
        return generate_latest(_Reading(self, model))


def record(cells: "memoryview[float]", status: int, seconds: float) -> None:
    cells[_STATUS_CELLS[status]] += 1
    cells[_FIRST_BUCKET + bisect_left(_BOUNDS, seconds)] += 1
    cells[_SUM] += seconds


def _shared_zeros(*shape: int) -> np.ndarray:
    return np.frombuffer(mmap.mmap(-1, 8 * int(np.prod(shape)))).reshape(shape)


@dataclass
class _Reading(Collector):
    metrics: Metrics
    model: ModelFacts

    def collect(self) -> Iterator[Metric]:
        counts = CounterMetricFamily("fastrec_requests", "Requests", labels=["route", "status"])
        times = HistogramMetricFamily(
            "fastrec_request_seconds", "From a request's headers to its answer", labels=["route"]
        )
        totals = self.metrics.requests.sum(axis=0).tolist()
        for route, cells in zip(self.metrics.routes, totals, strict=True):
            for status, cell in _STATUS_CELLS.items():
                if cells[cell] or status in (200, 500):
                    counts.add_metric([route, str(status)], cells[cell])
            so_far = accumulate(cells[_FIRST_BUCKET:_SUM])
            buckets = [*zip([*map(str, _BOUNDS), "+Inf"], so_far, strict=True)]
            times.add_metric([route], buckets, cells[_SUM])
        yield from (counts, times)
        for (event, meaning), count in zip(_EVENTS.items(), self.metrics.events, strict=True):
            yield CounterMetricFamily(f"fastrec_{event}", meaning, count)
        for name, meaning in [
            ("age_seconds", "Since the live model's file was written"),
            ("bytes", "The size of that file"),
            ("items", "Items that the model knows"),
        ]:
            yield GaugeMetricFamily(f"fastrec_model_{name}", meaning, getattr(self.model, name))
