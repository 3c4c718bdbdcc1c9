"""`fastrec tune`."""

import shlex
from typing import Annotated, Any

from typer import Option

import fastrec
from fastrec.cli.holdout import (
    CART_SIZE_HELP,
    LEAVE_ONE_OUT,
    Holdout,
    Repeats,
    parse_cart_size,
    share_or_count,
    task_title,
)
from fastrec.cli.inputs import read_orders
from fastrec.cli.models import DEFAULT, ModelName, Training, having, key_and_value, parse_values
from fastrec.cli.options import Files, Filters, Format, ShopOptions
from fastrec.cli.outputs import write
from fastrec.cli.terminal import columns_of, heading, show_table, working
from fastrec.cli.text import note


def tune(
    files: Files,
    *,
    name: ModelName = DEFAULT,
    axes: Annotated[
        list[str],
        Option(
            "--grid",
            metavar="KEY=A,B",
            help="Values to try, such as factors=16,64 or 'associations=(1,1,0,0),(1,1,1,0)'. "
            "Repeatable; every combination is tried.",
        ),
    ],
    metric: Annotated[
        str, Option(metavar="NAME", help="What to maximise: R@n, NDCG@n, HLU, bHR(rnd), ...")
    ] = "R@10",
    cart_size: Annotated[
        str | None, Option(metavar="N", help=CART_SIZE_HELP, show_default="1")
    ] = None,
    repeats: Repeats = None,
    validation_size: Annotated[
        float, Option(metavar="SHARE", help="The share of the training baskets to choose on.")
    ] = 0.2,
    holdout: Holdout,
    training: Training,
    format: Format = "table",
    reading: ShopOptions,
    filters: Filters,
) -> None:
    """Choose a model's settings from a grid.

    The baskets that evaluate tests on are set aside, so its results stay
    fair. Settings are compared on the latest of the others, with the
    --cart-size and --repeats of the list that is to be served. The winner is
    printed as options for fit.
    """
    from fastrec.evaluation.plan import HIT_RATES

    model = training.models([name])[name]
    grid: dict[str, list[object]] = {}
    for key, values in (key_and_value("--grid", axis) for axis in axes):
        having(key, {name: model})
        grid.setdefault(key, []).extend(parse_values(values))
    usual_size = LEAVE_ONE_OUT if metric in HIT_RATES else "1"
    size = parse_cart_size(cart_size or usual_size)
    train, test = holdout.split(read_orders(files, reading, filters))
    repeats = repeats or "allow"
    options: dict[str, Any] = {"cart_size": size, "repeats": repeats, "weight": "basket"}
    options["seed"] = training.seed
    with working("tuning"):
        share = share_or_count(validation_size)
        results, best = fastrec.tune(
            model, grid, train, metric=metric, validation_size=share, ray=training.ray, **options
        )
        tested = fastrec.evaluate(best, train, test, metrics=metric, fit=False, **options)

    columns = columns_of(results)
    if format == "table":
        heading(f"{task_title(size, repeats)}, on the validation baskets, in percent")
        shown = {key: values for key, values in columns.items() if key.startswith((metric, "fit"))}
        show_table({key: list(map(_typed, columns[key])) for key in grid} | shown, len(grid))
    else:
        write(columns, format)
    chosen = [*(training.settings or ()), *(f"{key}={_typed(columns[key][0])}" for key in grid)]
    note(f"best: --model {name} {' '.join(f'--set {shlex.quote(each)}' for each in chosen)}")
    note(f"on the test baskets: {metric} {tested[metric].iloc[0]:.2f}")


def _typed(value: object) -> str:
    return str(value).replace(" ", "")
