"""The experiment behind `fastrec evaluate`: on one split, or on each period of a backtest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from fastrec.cli.holdout import Holdout, Periods
from fastrec.cli.inputs import filtered
from fastrec.cli.options import Filters
from fastrec.cli.terminal import working
from fastrec.cli.text import note
from fastrec.data.baskets import Baskets
from fastrec.data.report import counted
from fastrec.evaluation.backtest import Backtest, last_periods, measure_periods
from fastrec.evaluation.measure import Measurements, measure_plan
from fastrec.evaluation.plan import Plan
from fastrec.models.base import Model


class Trial(NamedTuple):
    baskets: Baskets
    measured: Measurements  # of a backtest, with its periods pooled
    backtest: Backtest | None = None


@dataclass(frozen=True)
class Questions:
    """What the command line asks of every model."""

    cart_sizes: list[int | None]
    repeats: str | None
    by: list[str]
    n: int
    seed: int
    for_report: bool
    has_customers: bool = False

    def suited_to(self, train: Baskets, test: Baskets) -> "Questions":
        """Short carts come first. With no customers, all models answer an empty cart alike."""
        usual: list[int | None] = [size for size in (1, 3) if size < test.sizes.max()]
        if train.n_customers or not usual:
            usual.append(0)
        return replace(
            self, cart_sizes=self.cart_sizes or usual, has_customers=train.n_customers > 0
        )

    def plan(self, train: Baskets, test: Baskets) -> Plan:
        plan = Plan(
            train,
            test,
            cart_size=self.cart_sizes,
            repeats=self.repeats or "allow",
            at=self.n,
            by=self.by,
            weight="basket",
            seed=self.seed,
        )
        if self.repeats is None and 0 in self.cart_sizes and self.has_customers:
            plan.add(0, "exclude")
            plan.add(0, "only")
        plan.gathers_showcases = self.for_report
        return plan


def run_split(
    models: Mapping[str, Model],
    baskets: Baskets,
    holdout: Holdout,
    questions: Questions,
    ray: str | None,
) -> Trial:
    train, test = holdout.split(baskets)
    with working("evaluating"):
        plan = questions.suited_to(train, test).plan(train, test)
        return Trial(baskets, measure_plan(plan, models, ray=ray))


def run_backtest(
    models: Mapping[str, Model],
    read: Callable[[Filters], Baskets],
    filters: Filters,
    periods: Periods,
    questions: Questions,
    ray: str | None,
) -> Trial:
    """Filters that count buyers or visits wait for each period's training baskets. On the whole
    file they would choose items and customers by what these went on to do."""
    assert periods.backtest is not None
    baskets = read(replace(filters, min_item_buyers=None, min_customer_baskets=None))
    counting = Filters(
        min_item_buyers=filters.min_item_buyers,
        min_basket_size=filters.min_basket_size,
        min_customer_baskets=filters.min_customer_baskets,
    )
    start = last_periods(baskets, periods.backtest, periods.days)[0].start
    length = counted(periods.days, "day")
    note(f"test: {counted(periods.backtest, 'period')} of {length} from {start}")
    planner = partial(_period_plan, questions.suited_to(*baskets.split(at=start)), counting)
    with working("backtesting"):
        backtest = measure_periods(models, baskets, periods.backtest, periods.days, planner, ray)
    for period in backtest.periods:
        if period not in backtest.measured:
            note(f"the period from {period.start} has no basket to test on", "note")
    return Trial(baskets, backtest.pooled, backtest)


def _period_plan(questions: Questions, filters: Filters, train: Baskets, test: Baskets) -> Plan:
    return questions.plan(filtered(train, filters), test)
