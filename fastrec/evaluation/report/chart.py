"""Where the marks of the chart of periods go. The template draws them as SVG."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

_WIDTH, _HEIGHT = 460, 200
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, _WIDTH - 4, 10, _HEIGHT - 24
_MOST_DATES = 7
_MOST_STEPS = 5


class Point(NamedTuple):
    x: float
    y: float
    date: str
    value: float


class Tick(NamedTuple):
    place: float
    label: str


class Chart(NamedTuple):
    """Each line is a list of stretches: a period without a value leaves a gap."""

    lines: dict[str, list[list[Point]]]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    width: int = _WIDTH
    height: int = _HEIGHT
    left: int = _LEFT
    right: int = _RIGHT


def line_chart(dates: Sequence[str], percents: Mapping[str, Sequence[float]]) -> Chart:
    """A line for each name, on an axis that starts at 0 so that no gap looks larger than it is."""
    highest = max((v for values in percents.values() for v in values if v > 0), default=1)
    step = _round_step(highest / _MOST_STEPS)
    n_steps = math.ceil(highest / step)
    xs = [_LEFT + (_RIGHT - _LEFT) * (at + 0.5) / len(dates) for at in range(len(dates))]

    def y(value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * value / (n_steps * step)

    def stretches(values: Sequence[float]) -> list[list[Point]]:
        points = map(Point, xs, map(y, values), dates, values)
        runs = groupby(points, lambda point: math.isnan(point.value))
        return [list(run) for is_gap, run in runs if not is_gap]

    return Chart(
        {name: stretches(values) for name, values in percents.items()},
        [*map(Tick, xs, dates)][:: math.ceil(len(dates) / _MOST_DATES)],
        [Tick(y(at * step), f"{at * step:g}%") for at in range(n_steps + 1)],
    )


def _round_step(least: float) -> float:
    """The first of ..., 0.5, 1, 2, 5, 10, ... that is large enough."""
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
