"""Filling in the page's template."""

import datetime
from collections import Counter
from collections.abc import Collection, Iterable

import jinja2
import numpy as np

from fastrec import __version__
from fastrec.data.baskets import Baskets, known_items
from fastrec.data.ids import StoredId
from fastrec.data.report import counted
from fastrec.evaluation.backtest import Backtest
from fastrec.evaluation.measure import Measurements
from fastrec.evaluation.report.jobs import jobs_of
from fastrec.evaluation.report.privacy import Censor

_PLAIN_REASONS = {
    "drop_items": "products that were left out on request",
    "drop_customers": "customers who were left out on request",
    "no item": "no product is named",
}


def render(
    baskets: Baskets,
    measured: Measurements,
    backtest: Backtest | None,
    n: int,
    baselines: Collection[str],
    erased: Iterable[object] = (),
) -> str:
    """The page, from measurements whose plan gathered showcases for lists of `n`.

    It holds no id of the baskets' customers, nor of those `erased` from them. The reading's file
    names, column names and notes may hold one anywhere, so they are not on the page at all.
    """
    censor = Censor([*baskets.customer_ids, *erased])
    jobs = jobs_of(measured, backtest, n, baselines)
    shown = {item for job in jobs if job.result for item in job.result.items_shown()}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fastrec.evaluation.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "date": _date,
        "number": "{:,}".format,
        "percent": _percent,
        "label": _labels(baskets, shown, censor).__getitem__,
    }
    test = measured.plan.test.baskets
    if backtest is not None:
        test = baskets.filter(since=backtest.periods[0].start)
    return environment.get_template("page.html").render(
        version=__version__,
        n=n,
        baskets=baskets,
        guest_baskets=int(np.count_nonzero(baskets.customer_codes < 0)),
        left_out=_left_out(baskets, censor),
        test=test,
        backtest=backtest,
        jobs=jobs,
        baselines=baselines,
    )


def _labels(baskets: Baskets, items: set[StoredId], censor: Censor) -> dict[StoredId, str]:
    """Each item's label, or else its id. Those that share a label get their ids too."""
    table = known_items(baskets)
    labels = {item: table.labels[table.ids.code(item)] for item in items}
    items_with = Counter(labels.values())

    def written(item: StoredId, text: str) -> str:
        if not text:
            return f"Product {item}" if str(item).isdecimal() else censor(str(item))
        return censor(text if items_with[text] == 1 else f"{text} (product {item})")

    return {item: written(item, text) for item, text in labels.items()}


def _left_out(baskets: Baskets, censor: Censor) -> list[tuple[str, int]]:
    """Each reason and its lines, most first. A reason quotes what it took from the file."""
    report = baskets.report
    reasons = [
        (censor(reason, shortest=1) if "'" in reason else _PLAIN_REASONS.get(reason, reason), lines)
        for reason, lines in report.left_out.items()
    ]
    if (filtered := report.lines - sum(report.left_out.values()) - baskets.n_lines) > 0:
        reasons.append(("dates, customers, products or orders that were filtered out", filtered))
    return sorted(reasons, key=lambda pair: -pair[1])


def _date(moment: np.datetime64) -> str:
    day: datetime.date = moment.astype("M8[D]").item()
    return f"{day.day} {day:%B %Y}"


def _percent(value: float) -> str:
    return f"{value:.2f}%" if 0 < value < 1 else f"{value:.1f}%"
