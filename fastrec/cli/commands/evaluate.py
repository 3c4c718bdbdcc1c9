"""`fastrec evaluate`."""

from collections.abc import Hashable
from dataclasses import replace
from enum import StrEnum
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fastrec.cli.errors import MisuseError
from fastrec.cli.holdout import (
    CART_SIZE_HELP,
    Holdout,
    Periods,
    Repeats,
    parse_cart_size,
    task_title,
)
from fastrec.cli.inputs import read_orders
from fastrec.cli.models import BASELINES, CHOICES, DEFAULT, Training
from fastrec.cli.options import Files, Filters, Format, Length, OutFolder, ShopOptions
from fastrec.cli.outputs import RESULTS, can_draw, check_folder, check_output, write
from fastrec.cli.terminal import columns_of, heading, paragraph, show_frame
from fastrec.cli.text import note
from fastrec.data.files import atomic_write
from fastrec.data.report import counted
from fastrec.options import check_whole

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

    from fastrec.cli.trial import Trial
    from fastrec.evaluation.backtest import Backtest
    from fastrec.evaluation.measure import Measurements
    from fastrec.evaluation.plan import Task

_FIGURE = "comparison.png"


class Segment(StrEnum):
    item = "item"
    customer = "customer"


def evaluate(
    files: Files,
    *,
    names: Annotated[
        list[str] | None,
        Option(
            "--model", "-m", metavar="NAME", help=f"{CHOICES} Repeatable.", show_default=DEFAULT
        ),
    ] = None,
    cart_sizes: Annotated[
        list[str] | None,
        Option(
            "--cart-size", metavar="N", help=f"{CART_SIZE_HELP} Repeatable.", show_default="1, 3, 0"
        ),
    ] = None,
    repeats: Repeats = None,
    by: Annotated[
        list[Segment] | None,
        Option(
            metavar="KIND",
            help="Split the results by item (repeat or new) or customer (known or guest). "
            "Repeatable.",
        ),
    ] = None,
    n: Length = 10,
    holdout: Holdout,
    periods: Periods,
    training: Training,
    format: Format = "table",
    out: OutFolder = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write the results as one page in plain words."),
    ] = None,
    reading: ShopOptions,
    filters: Filters,
) -> None:
    """Test models on the latest orders, beside four baselines.

    Models learn from the earlier baskets. They see a few items of each later
    basket and must find the rest. Every basket counts equally. With
    customers, "new for you" and "buy again" lists are judged too. A line
    under each table says whether the best model beats the best baseline.
    """
    from fastrec.cli.trial import Questions, run_backtest, run_split
    from fastrec.evaluation.plan import MAX_CUTOFF

    check_whole("n", n, 1, MAX_CUTOFF)  # the library calls it `at`, which here is --split-at
    periods.check(holdout)
    models = training.models(_listed(names) or [DEFAULT])
    plain = replace(training, settings=None)
    models |= plain.models([name for name in BASELINES if name not in models])
    sizes = [parse_cart_size(size) for size in _listed(cart_sizes)]
    segments = [kind.value for kind in by or ()]
    questions = Questions(sizes, repeats, segments, n, training.seed, report is not None)
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise MisuseError(f"--report writes a web page: end the name {report} in .html")
    inputs = [*files, filters.drop_file, reading.products]
    check_folder(out, inputs)
    check_output(report, inputs)

    read = partial(read_orders, files, reading)
    if periods.backtest is None:
        trial = run_split(models, read(filters), holdout, questions, training.ray)
    else:
        trial = run_backtest(models, read, filters, periods, questions, training.ray)
    measured = trial.measured
    overall = measured.table()
    results = overall if trial.backtest is None else _by_period(trial.backtest)
    if out is not None:  # before anything is printed, which a closed pipe would cut short
        _save(results, overall, out)
    if report is not None:
        _write_report(trial, n, filters, report)
    if format == "table":
        _show(measured, overall, None if trial.backtest is None else results, n)
    else:
        write(columns_of(results), format)
        for task in measured.plan.hidden:
            note(f"{task_title(*task)}: {verdict(measured, task, f'R@{n}')}")


def _listed(values: list[str] | None) -> list[str]:
    return [each.strip() for value in values or () for each in value.split(",")]


def _by_period(backtest: "Backtest") -> "DataFrame":
    return backtest.table().rename(lambda start: str(start.date()), level="period")


def _save(results: "DataFrame", overall: "DataFrame", out: Path) -> None:
    from fastrec.evaluation import plots

    write(columns_of(results), "csv", out / RESULTS)
    note(f"wrote: {out / RESULTS}")
    if can_draw():
        plots.comparison(overall, out / _FIGURE)
        note(f"wrote: {out / _FIGURE}")


def _write_report(trial: "Trial", n: int, filters: Filters, path: Path) -> None:
    from fastrec.evaluation.report.page import render

    erased = filters.drop_customers or ()
    page = render(trial.baskets, trial.measured, trial.backtest, n, BASELINES, erased)
    with atomic_write(path, private=False) as temporary:
        temporary.write_text(page, encoding="utf-8")
    note(f"wrote: {path}")


def _show(
    measured: "Measurements", overall: "DataFrame", by_period: "DataFrame | None", n: int
) -> None:
    recall = f"R@{n}"
    paragraph(
        f"In percent. {recall}: hidden items found in the top {n}, with its 95% interval. NDCG and "
        "HLU also reward an early place. Coverage: the catalogue's share that is ever offered."
    )
    if by_period is not None:
        paragraph("The first table of each pair, and the verdict, pool all the periods.")
    cases = product(measured.plan.hidden, measured.plan.segments)
    blocks = overall.groupby(level=measured.plan.levels, sort=False)
    for (task, segment), (_, block) in zip(cases, blocks, strict=True):
        case = block.index.droplevel("model")[0]
        baskets = int(block["baskets"].iloc[0])
        where = "" if segment == "all" else f", {segment}"
        heading(f"{task_title(*task)}{where}: {counted(baskets, 'basket')}")
        if not baskets:
            continue
        block = block.droplevel(measured.plan.levels).sort_values(recall, ascending=False)
        shown = block.loc[:, : f"coverage@{n}"].dropna(axis="columns", how="all")
        shown = shown[[recall, *shown.columns.drop(recall)]]
        bounds = zip(block[f"{recall} low"], block[f"{recall} high"], strict=True)
        shown.insert(1, "interval", [_interval(low, high) for low, high in bounds])
        show_frame(shown)
        if by_period is not None:
            _show_periods(by_period[recall], case, block.index)
        if segment == "all":
            print(verdict(measured, task, recall))


def _show_periods(recall: "Series", case: Hashable, models: "Index") -> None:
    """A row for each period, and a column for each model."""
    rows = recall.index.droplevel(["period", "model"]).isin([case])
    table = recall[rows].droplevel(recall.index.names[1:-1]).unstack("model")[models]
    print()
    show_frame(table.rename_axis(f"{recall.name} from"))


def _interval(low: float, high: float) -> str | None:
    return f"{low:.1f} to {high:.1f}" if low <= high else None


def verdict(measured: "Measurements", task: "Task", metric: str) -> str:
    """Whether the best model beats the best baseline, allowing for how many were tried."""
    from fastrec.evaluation.verdict import judge

    if (found := judge(measured, task, metric, BASELINES)) is None:
        return "no test basket has an item to find."
    baseline, gap = found
    if gap is None:
        return f"{baseline} is the best baseline on {metric}."
    outcome, advice = {
        "wins": ("beats", ""),
        "loses": ("loses to", f" Here use --model {baseline}."),
        "unclear": ("does not clearly beat", f" Here --model {baseline} will do."),
    }[gap.result]
    chance = "p < 0.001" if gap.p < 0.001 else f"p = {gap.p:.2g}"
    size = f"{gap.difference:+.2f} {metric}, {chance}"
    return f"{gap.model} {outcome} the best baseline, {baseline} ({size}).{advice}"
