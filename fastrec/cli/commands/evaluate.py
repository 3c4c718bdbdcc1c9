"""`fastrec evaluate`."""

from dataclasses import replace
from enum import StrEnum
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fastrec.cli.holdout import CART_SIZE_HELP, Holdout, Repeats, parse_cart_size, task_title
from fastrec.cli.inputs import read_orders
from fastrec.cli.models import BASELINES, CHOICES, DEFAULT, Training
from fastrec.cli.options import Files, Filters, Format, Length, OutFolder, Reading
from fastrec.cli.outputs import RESULTS, can_draw, check_folder, write
from fastrec.cli.terminal import columns_of, heading, paragraph, show_frame, working
from fastrec.cli.text import note
from fastrec.data.report import counted
from fastrec.options import check_whole

if TYPE_CHECKING:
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
    training: Training,
    format: Format = "table",
    out: OutFolder = None,
    reading: Reading,
    filters: Filters,
) -> None:
    """Test models on the latest orders, beside four baselines.

    Models learn from the earlier baskets. They see a few items of each later
    basket and must find the rest. Every basket counts equally. With
    customers, "new for you" and "buy again" lists are judged too.
    """
    from fastrec.evaluation.measure import measure_plan
    from fastrec.evaluation.plan import MAX_CUTOFF, Plan

    check_whole("n", n, 1, MAX_CUTOFF)  # the library calls it `at`, which here is --split-at
    models = training.models(_listed(names) or [DEFAULT])
    plain = replace(training, settings=None)
    models |= plain.models([name for name in BASELINES if name not in models])
    sizes = [parse_cart_size(size) for size in _listed(cart_sizes)]
    check_folder(out, [*files, filters.drop_file])
    train, test = holdout.split(read_orders(files, reading, filters))
    sizes = sizes or _usual_sizes(train, test)
    with working("evaluating"):
        plan = Plan(
            train,
            test,
            cart_size=sizes,
            repeats=repeats or "allow",
            at=n,
            by=[kind.value for kind in by or ()],
            weight="basket",
            seed=training.seed,
        )
        if repeats is None and 0 in sizes and train.n_customers:
            plan.add(0, "exclude")
            plan.add(0, "only")
        measured = measure_plan(plan, models, ray=training.ray)
        results = measured.table()
    if out is not None:  # before anything is printed, which a closed pipe would cut short
        _save(results, out)
    if format == "table":
        _show(measured, results, n)
    else:
        write(columns_of(results), format)
        for task in plan.hidden:
            note(f"{task_title(*task)}: {verdict(measured, task, f'R@{n}')}")


def _listed(values: list[str] | None) -> list[str]:
    return [each.strip() for value in values or () for each in value.split(",")]


def _usual_sizes(train: Any, test: Any) -> list[int | None]:
    """Short carts first. With no customers, all models answer an empty cart alike."""
    short: list[int | None] = [size for size in (1, 3) if size < test.sizes.max()]
    return [*short, 0] if train.n_customers or not short else short


def _save(results: Any, out: Path) -> None:
    from fastrec.evaluation import plots

    write(columns_of(results), "csv", out / RESULTS)
    note(f"wrote: {out / RESULTS}")
    if can_draw():
        plots.comparison(results, out / _FIGURE)
        note(f"wrote: {out / _FIGURE}")


def _show(measured: "Measurements", results: Any, n: int) -> None:
    recall = f"R@{n}"
    paragraph(
        f"In percent. {recall}: hidden items found in the top {n}, with its 95% interval. NDCG and "
        "HLU also reward an early place. Coverage: the catalogue's share that is ever offered."
    )
    cases = product(measured.plan.hidden, measured.plan.segments)
    blocks = results.groupby(level=measured.plan.levels, sort=False)
    for (task, segment), (_, block) in zip(cases, blocks, strict=True):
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
        if segment == "all":
            print(verdict(measured, task, recall))


def _interval(low: float, high: float) -> str | None:
    return f"{low:.1f} to {high:.1f}" if low <= high else None


def verdict(measured: "Measurements", task: "Task", metric: str) -> str:
    """Whether the best model beats the best baseline, allowing for how many were tried."""
    case = task, "all"
    outcomes = {name: {case: each[case]} for name, each in measured.outcomes.items()}
    ratios = {name: each[case].ratios[metric] for name, each in outcomes.items()}
    if not ratios[BASELINES[0]].baskets:
        return "no test basket has an item to find."
    ranked = sorted(ratios, key=lambda name: -ratios[name].percent)
    baseline = next(name for name in ranked if name in BASELINES)
    rivals = [name for name in ranked if name not in BASELINES]
    if not rivals:
        return f"{baseline} is the best baseline on {metric}."
    pairs = [(name, baseline) for name in rivals]
    best = replace(measured, outcomes=outcomes).compare(metric, pairs=pairs).iloc[0]
    if not best["significant"]:
        outcome, advice = "does not clearly beat", f" Here --model {baseline} will do."
    elif best["difference"] < 0:
        outcome, advice = "loses to", f" Here use --model {baseline}."
    else:
        outcome, advice = "beats", ""
    chance = "p < 0.001" if best["p"] < 0.001 else f"p = {best['p']:.2g}"
    gap = f"{best['difference']:+.2f} {metric}, {chance}"
    return f"{rivals[0]} {outcome} the best baseline, {baseline} ({gap}).{advice}"
