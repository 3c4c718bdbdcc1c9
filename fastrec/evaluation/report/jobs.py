"""What the page says about each job, which is a task of the evaluation."""

from collections.abc import Collection
from typing import NamedTuple

from fastrec.data.ids import StoredId
from fastrec.data.report import counted
from fastrec.evaluation.backtest import Backtest
from fastrec.evaluation.measure import Measurements
from fastrec.evaluation.plan import Task
from fastrec.evaluation.report.chart import Chart, line_chart
from fastrec.evaluation.showcase import Sample
from fastrec.evaluation.verdict import Gap, judge

_OFFERED_MOST = 10
_WITHOUT_CART = {
    "allow": ("The next order", "What to show before anything is in the cart."),
    "exclude": ("New for you", "Products that the customer has never bought, as for an e-mail."),
    "only": ("Buy again", "Reminders of products that the customer has bought before."),
}
_WITH_CART = {"allow": "", "exclude": ", new products only", "only": ", repeat purchases only"}


class Result(NamedTuple):
    """How a job came out. Shares are in percent."""

    baskets: int
    model: str  # the best one, which is the baseline if there were only baselines
    baseline: str
    gap: Gap | None
    found: dict[str, float]  # by each model, best first
    revenue: dict[str, float]  # empty without prices
    chart: Chart | None
    periods_ahead: int
    periods_tested: int
    offered_most: list[tuple[StoredId, float]]
    items_offered: int
    samples: list[Sample]

    def items_shown(self) -> list[StoredId]:
        in_samples = [item for each in self.samples for item in [*each.cart, *each.offered]]
        return [*in_samples, *(item for item, _ in self.offered_most)]


class Job(NamedTuple):
    title: str
    purpose: str
    result: Result | None  # None if no basket had an item to find


def jobs_of(
    measured: Measurements, backtest: Backtest | None, n: int, baselines: Collection[str]
) -> list[Job]:
    return [
        Job(*_title_and_purpose(task), _result(measured, backtest, task, f"R@{n}", baselines))
        for task in measured.plan.hidden
    ]


def _title_and_purpose(task: Task) -> tuple[str, str]:
    size, repeats = task
    if size == 0:
        return _WITHOUT_CART[repeats]
    if isinstance(size, str):
        return f"A nearly full cart{_WITH_CART[repeats]}", "The last product that an order lacks."
    purpose = f"What to add, after seeing {counted(size, 'product')} of the order."
    return f"{counted(size, 'product')} in the cart{_WITH_CART[repeats]}", purpose


def _result(
    measured: Measurements,
    backtest: Backtest | None,
    task: Task,
    metric: str,
    baselines: Collection[str],
) -> Result | None:
    if (verdict := judge(measured, task, metric, baselines)) is None:
        return None
    baseline, gap = verdict
    model = baseline if gap is None else gap.model
    outcomes = {name: each[task, "all"] for name, each in measured.outcomes.items()}
    found = {name: each.ratios[metric].percent for name, each in outcomes.items()}
    showcases = {name: each.showcase for name, each in outcomes.items() if each.showcase}
    own = showcases[model]
    n_baskets = int(outcomes[model].facts["baskets"])
    chart, leads = None, []
    if backtest is not None:
        lines = {name: backtest.percents(name, task, metric) for name in (baseline, model)}
        chart = line_chart([f"{day.day} {day:%b}" for day in lines[model].index], lines)
        leads = (lines[model] - lines[baseline]).dropna().tolist()
    return Result(
        baskets=n_baskets,
        model=model,
        baseline=baseline,
        gap=gap,
        found=dict(sorted(found.items(), key=lambda pair: -pair[1])),
        revenue={
            name: 100 * each.revenue_found / each.revenue_hidden
            for name, each in showcases.items()
            if each.revenue_hidden
        },
        chart=chart,
        periods_ahead=sum(lead > 0 for lead in leads),
        periods_tested=len(leads),
        offered_most=[
            (item, 100 * lists / n_baskets)
            for item, lists in own.offered.most_common(_OFFERED_MOST)
        ],
        items_offered=len(own.offered),
        samples=own.samples,
    )
