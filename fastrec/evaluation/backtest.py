"""`backtest`: refit before each of the last periods, and test on that period alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastrec.data.baskets import Baskets
from fastrec.data.report import Report, counted
from fastrec.engine import cluster
from fastrec.engine.progress import steps
from fastrec.evaluation import bootstrap
from fastrec.evaluation.measure import Measurements, Models, check_confidence, measure_plan, named
from fastrec.evaluation.metrics import Ratio
from fastrec.evaluation.plan import COUNTS, NothingToFindError, Outcome, Outcomes, Plan, Task
from fastrec.evaluation.showcase import combined
from fastrec.models.base import Model, check_baskets
from fastrec.options import OptionError, check_whole

# Makes the plan for one period, from the baskets before it and those in it.
Planner = Callable[[Baskets, Baskets], Plan]


def backtest(
    models: Models,
    baskets: Baskets,
    periods: int = 6,
    days: int = 7,
    *,
    metrics: str | Sequence[str] | None = None,
    cart_size: int | Sequence[int | None] | None = None,
    repeats: str | Sequence[str] = "allow",
    at: int | Sequence[int] = 10,
    by: str | Sequence[str] = (),
    weight: str | None = None,
    confidence: float | None = 0.95,
    seed: int = 0,
    ray: str | None = None,
) -> pd.DataFrame:
    """See how the models would have done, refitted before each of the last periods.

    Copies of the models are fitted on all the baskets before a period, and tested on that period
    alone. They know the names and attributes of the items that had sold by then, as these stand
    today. They are given no prices and no other products, which could tell of the future.

    Parameters
    ----------
    models : Model, list or mapping
        As in `evaluate`.
    baskets : Baskets
        The whole history. It needs times, and must start before the first period.
    periods : int, default 6
        The number of periods. The last ends with the day of the last basket.
    days : int, default 7
        The length of each, in whole days.
    metrics, cart_size, repeats, at, by, weight, confidence, seed
        As in `evaluate`.
    ray : str, optional
        A Ray cluster to spread the periods over: ``"host:port"`` or ``"local"``.

    Returns
    -------
    pandas.DataFrame
        The frame of `evaluate`, with a first index level ``period``: the period's first day. A
        period with nothing to find, as when the shop was closed, has 0 baskets and NaN for metrics.

    Examples
    --------
    >>> import fastrec as fr
    >>> baskets = fr.datasets.synthetic(customers=100, items=40, lines=3000)
    >>> results = fr.backtest({"recent": fr.Trending()}, baskets, periods=2, days=30, cart_size=1)
    >>> results["R@10"].unstack("model").index.strftime("%d %B").tolist()
    ['01 November', '01 December']
    """
    if confidence is not None:
        check_confidence(confidence)
    planner = partial(
        Plan,
        metrics=metrics,
        cart_size=cart_size,
        repeats=repeats,
        at=at,
        by=by,
        weight=weight,
        seed=seed,
    )
    return measure_periods(models, baskets, periods, days, planner, ray).table(confidence)


class Period(NamedTuple):
    """From the midnight that begins the day `start` until the one that begins `end`."""

    start: np.datetime64
    end: np.datetime64

    @property
    def days(self) -> int:
        return int((self.end - self.start).astype(int))


@dataclass(frozen=True, repr=False)
class Backtest:
    """What `measure_periods` found.

    `pooled` counts all the periods' baskets together. For its intervals and comparisons a
    customer is one unit, however many periods they came in. Its coverage is the periods' mean.
    """

    periods: list[Period]
    measured: dict[Period, dict[str, Outcomes]]  # lacks the periods with nothing to find
    pooled: Measurements

    def table(self, confidence: float | None = 0.95) -> pd.DataFrame:
        """The frame of `backtest`."""
        tables = {
            period: replace(self.pooled, outcomes=outcomes).table(confidence)
            for period, outcomes in self.measured.items()
        }
        blank = next(iter(tables.values())).copy()
        for column in blank:
            blank[column] = blank[column] * (0 if column in COUNTS else np.nan)
        by_start = {pd.Timestamp(each.start): tables.get(each, blank) for each in self.periods}
        return pd.concat(by_start, names=["period"])

    def percents(self, model: str, task: Task, metric: str) -> pd.Series:
        """One model's metric in each period, by the period's first day."""
        values = {
            period.start: outcomes[model][task, "all"].ratios[metric].percent
            for period, outcomes in self.measured.items()
        }
        return pd.Series({each.start: values.get(each.start, np.nan) for each in self.periods})


def measure_periods(
    models: Models,
    baskets: Baskets,
    periods: int = 6,
    days: int = 7,
    planner: Planner = Plan,
    ray: str | None = None,
) -> Backtest:
    """Run a backtest once, for both its table and the comparisons that pool its periods.

    Parameters
    ----------
    models, baskets, periods, days, ray
        As in `fastrec.backtest`.
    planner : callable, optional
        Makes each period's ``Plan`` from its training and test baskets. ``Plan`` takes the options
        of `fastrec.evaluate`, less ``confidence``, ``fit`` and ``ray``.

    Returns
    -------
    Backtest
        Its ``table()`` is the frame of `fastrec.backtest`, and its ``pooled`` are the
        `~fastrec.evaluation.measure.Measurements` of all the periods together.

    Examples
    --------
    >>> import fastrec as fr
    >>> from functools import partial
    >>> from fastrec.evaluation.backtest import measure_periods
    >>> from fastrec.evaluation.plan import Plan
    >>> baskets = fr.datasets.synthetic(customers=100, items=40, lines=3000)
    >>> models = [fr.Popularity(), fr.BoughtTogether()]
    >>> measured = measure_periods(models, baskets, 3, planner=partial(Plan, cart_size=1))
    >>> len(measured.table()), len(measured.pooled.compare("R@10"))
    (6, 1)
    """
    models = named(models)
    timeline = Timeline(baskets, last_periods(baskets, periods, days), planner)
    latest = timeline.latest_plan()
    with cluster.on_ray(ray):
        tasks = [(period, models) for period in timeline.periods]
        results = cluster.spread(Timeline.measure, timeline, tasks)
        found = {period: next(results) for period in steps(timeline.periods, "periods")}
    measured = {period: outcomes for period, outcomes in found.items() if outcomes}
    pooled = {
        name: {
            case: _pooled([each[name][case] for each in measured.values()])
            for case in next(iter(measured.values()))[name]
        }
        for name in models
    }
    return Backtest(timeline.periods, measured, Measurements(latest, pooled))


def last_periods(baskets: Baskets, periods: int, days: int) -> list[Period]:
    """Cut at midnights, so an export that stops at noon moves no period and splits no day."""
    check_baskets("baskets", baskets)
    check_whole("periods", periods, 1)
    check_whole("days", days, 1)
    if baskets.times is None:
        raise OptionError("periods", "needs times, and these baskets were read without any")
    first, last = (moment.astype("M8[D]") for moment in (baskets.times.min(), baskets.times.max()))
    covered, tested = int((last - first).astype(int)) + 1, int(periods) * int(days)
    if covered <= tested:
        raise ValueError(
            f"a backtest over {counted(periods, 'period')} of {counted(days, 'day')} needs more "
            f"than {counted(tested, 'day')} of orders, and these cover {covered:,}, from {first} "
            f"to {last}: ask for fewer or shorter periods"
        )
    end, length = last + np.timedelta64(1, "D"), np.timedelta64(int(days), "D")
    return [Period(start, start + length) for start in end - length * np.arange(periods, 0, -1)]


class Timeline:
    """The baskets, and how each period is cut from them."""

    def __init__(self, baskets: Baskets, periods: list[Period], planner: Planner) -> None:
        assert baskets.times is not None
        self.baskets, self.periods, self._planner = baskets, periods, planner
        self._times = baskets.times

    def plan(self, period: Period) -> Plan:
        test = self.baskets.take(self._within(period))
        if not len(test):
            raise NothingToFindError(f"there is no basket in the period from {period.start}")
        return self._planner(
            _without_hindsight(self.baskets.take(self._times < period.start)), test
        )

    def latest_plan(self) -> Plan:
        """That of the last period with something to find. Making it checks the options."""
        errors = []
        for period in reversed(self.periods):
            try:
                return self.plan(period)
            except NothingToFindError as error:
                errors.append(error)
        raise errors[0]

    def measure(self, period: Period, models: Mapping[str, Model]) -> dict[str, Outcomes]:
        try:
            plan = self.plan(period)
        except NothingToFindError:
            return {}
        tested = self._times >= self.periods[0].start
        groups = bootstrap.deal(self.baskets.take(tested), plan.seed)
        plan.lasting_groups = groups[self._within(period)[tested]]
        return measure_plan(plan, models).outcomes

    def _within(self, period: Period) -> np.ndarray:
        return (self._times >= period.start) & (self._times < period.end)


def _without_hindsight(train: Baskets) -> Baskets:
    """The purchases, with the names and attributes of the items in them.

    The table's row for any other item may tell of a launch that is yet to come. Prices and the
    report were drawn from all the lines, the later ones included.
    """
    if (table := train.item_table) is not None:
        attributes = {name: each for name, each in table.attributes.items() if name != "price"}
        table = replace(table, attributes=attributes).where(table.ids.mask(train.item_ids))
    return replace(train, item_table=table, report=Report())


def _pooled(outcomes: list[Outcome]) -> Outcome:
    """One model's outcomes at one task, in several periods, as one."""
    ratios = {
        metric: _added([each.lasting_ratios[metric] for each in outcomes])
        for metric in outcomes[0].ratios
    }
    facts = pd.DataFrame([each.facts for each in outcomes])
    totals = {
        name: column.mean() if name.startswith("coverage") else column.sum()
        for name, column in facts.items()
    }
    showcases = [each.showcase for each in outcomes if each.showcase]
    return Outcome(ratios, totals, {}, combined(showcases) if showcases else None)


def _added(ratios: list[Ratio]) -> Ratio:
    """Group by group. A period's ratio ends at the last group that came in it."""
    groups = np.concatenate([np.arange(len(each.numerator)) for each in ratios])
    return bootstrap.pooled(Ratio(*map(np.concatenate, zip(*ratios, strict=True))), groups)
