"""`fastrec recommend`, `fastrec similar` and `fastrec bought-with`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from typer import Argument, Option

import fastrec
from fastrec.cli.errors import MisuseError
from fastrec.cli.inputs import load_model, summary
from fastrec.cli.limits import Limits, limit_option
from fastrec.cli.lists import (
    columns_of_list,
    note_unknown_customers,
    note_unknown_items,
    show_reasons,
    suggestion,
)
from fastrec.cli.options import FormatName, Length, Ray, ReadOptions, Threads, in_panel
from fastrec.cli.outputs import check_output, format_for, write, write_pieces
from fastrec.cli.terminal import working
from fastrec.cli.text import note
from fastrec.data.report import counted
from fastrec.serving.reasons import reasons_for
from fastrec.serving.request import RecommendOptions
from fastrec.serving.writers import Columns, Piece, as_table

if TYPE_CHECKING:
    import pandas as pd

    from fastrec.models.base import Model
    from fastrec.models.ranker import BasketRanker

_who = in_panel("Whom to serve")

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model saved by fastrec fit.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write to a .csv, .parquet or .json file."),
]
ListFormat = Annotated[
    FormatName | None,
    Option("--format", help="How results are printed.", show_default="table; csv for many lists"),
]


def recommend(
    path: ModelFile,
    items: Annotated[
        list[str] | None, Argument(metavar="ITEM", help="The ids of the items in the cart.")
    ] = None,
    *,
    customer: Annotated[str | None, _who("ID", "Whose cart it is.", "--customer", "-c")] = None,
    all_customers: Annotated[
        bool, _who(None, "A list for every customer, with an empty cart.", "--all-customers")
    ] = False,
    carts: Annotated[
        Path | None,
        _who("FILE", "A list for each cart: a cart a line, or cart, customer and item columns."),
    ] = None,
    history: Annotated[
        Path | None, _who("FILE", "Orders of new customers, used without fitting again.")
    ] = None,
    replace_history: Annotated[
        bool, _who(None, "Let --history replace a known customer's.", "--replace-history")
    ] = False,
    n: Length = 10,
    explain: Annotated[
        bool, Option("--explain", help="Say why each item is offered. For one cart and the ranker.")
    ] = False,
    output: Output = None,
    format: ListFormat = None,
    threads: Threads = None,
    ray: Ray = None,
    repeats: Annotated[
        Literal["allow", "exclude", "only"],
        limit_option(
            "RULE", "Items that the customer has bought: allow (default), exclude or only."
        ),
    ] = "allow",
    boost: Annotated[
        str | None,
        limit_option("KEY", "Multiply the ranker's odds by this attribute, such as a margin."),
    ] = None,
    limits: Limits,
    reading: ReadOptions,
) -> None:
    """Recommend for one cart, a file of carts, or all customers.

    \b
    fastrec recommend shop.fastrec milk bread --customer 00123
    fastrec recommend shop.fastrec --carts carts.csv -o offers.parquet
    fastrec recommend shop.fastrec --all-customers --repeats exclude -o mail.csv

    Column and reading options apply to --carts and --history, or without those to the other files.
    """
    one_cart = not all_customers and carts is None
    if (bool(items) or customer is not None) + all_customers + (carts is not None) > 1:
        raise MisuseError("give only one of: ITEM and --customer, --carts, --all-customers")
    if explain and not one_cart:
        raise MisuseError("--explain is for one cart: give ITEM or --customer")
    if ray and (one_cart or output is None or format or output.suffix not in ("", ".parquet")):
        raise MisuseError(
            "--ray writes Parquet files: give --carts or --all-customers, and -o FOLDER"
        )
    kind = format_for(output, format, "table" if one_cart else "csv")
    if not ray:
        check_output(output, [path, carts, history, *limits.files])
    model = load_model(path, threads)
    if explain and not hasattr(model, "explain"):
        raise MisuseError(f"--explain needs a model fitted with --model ranker, not {model!r}")
    if history is not None:
        model = _with_history(model, history, replace_history, reading)
    options = limits.given(model, {} if carts or history else reading.given())
    options["repeats"], options["boost"] = repeats, boost
    if one_cart:
        _serve_one(model, items or [], customer, n, options, explain, kind, output)
    else:
        _serve_many(model, carts, reading, n, options, kind, output, ray)


def _product_list(name: str, method: str, purpose: str) -> Callable[..., None]:
    """A command that prints what the model's `method` gives for one item."""

    def command(
        path: ModelFile,
        item: Annotated[str, Argument(metavar="ITEM", help="An item's id.")],
        *,
        n: Length = 10,
        output: Output = None,
        format: ListFormat = None,
        limits: Limits,
    ) -> None:
        kind = format_for(output, format, "table")
        check_output(output, [path, *limits.files])
        model = load_model(path, None)
        if item not in model.catalogue.items:
            raise MisuseError(f"the model does not know the item {item!r}{suggestion(model, item)}")
        top = getattr(model, method)(item, n, **limits.given(model, {}))
        _write_list(columns_of_list(top), kind, output)

    command.__name__, command.__doc__ = name, purpose
    return command


similar = _product_list("similar", "similar_items", "List what to offer instead of one item.")
bought_with = _product_list("bought-with", "bought_with", "List what to offer with one item.")


def _with_history(model: "Model", history: Path, replace: bool, reading: ReadOptions) -> "Model":
    baskets = fastrec.read(history, **reading.given())
    model = model.with_history(baskets, replace)
    note(f"history: {summary(baskets)}")
    note_unknown_items(model, baskets.item_ids, str(history))
    return model


def _write_list(columns: Columns, format: str, output: Path | None) -> None:
    if not columns["rank"]:
        note("no item is left to offer", "note")
    write(columns, format, output)


def _serve_one(
    model: "Model",
    items: list[str],
    customer: str | None,
    n: int,
    options: RecommendOptions,
    explain: bool,
    format: str,
    output: Path | None,
) -> None:
    top = model.recommend(items, customer, n, **options)
    note_unknown_items(model, items, "the cart")
    note_unknown_customers(model, [customer])
    if customer not in model.catalogue.customers and set(items) <= set(top.unknown):
        note("with no known item or customer, this is the list that any guest gets", "note")
    columns = columns_of_list(top)
    if explain and top.items:
        reasons = reasons_for(
            cast("BasketRanker", model), items, customer, top.items, options.get("boost")
        )
        if format == "table":
            show_reasons(top, reasons)
            return
        columns["why"] = [
            "; ".join(f"{reason.text} ({reason.contribution:+.2f})" for reason in each)
            for each in reasons
        ]
    _write_list(columns, format, output)


def _serve_many(
    model: "Model",
    path: Path | None,
    reading: ReadOptions,
    n: int,
    options: RecommendOptions,
    format: str,
    output: Path | None,
    ray: str | None,
) -> None:
    if path is not None:
        queries = _read_queries(model, path, reading)
        served, keys = counted(len(queries["labels"]), "cart"), ["cart", "customer"]
    elif len(model.customers):
        queries, served, keys = {}, counted(len(model.customers), "customer"), ["customer"]
    else:
        raise MisuseError("the model's orders named no customers: give items or --carts instead")
    # A bar would be drawn over results that go to the same terminal.
    with working("recommending") if output else nullcontext():
        if ray and output:
            rows = model.recommend_parquet(output, n=n, ray=ray, **queries, **options)
        else:
            frames = model.recommend_stream(n=n, **queries, **options)
            rows = write_pieces(_as_tables(frames, keys), format, output)
    note(f"wrote: {counted(rows, 'recommendation')} for {served} to {output or 'standard output'}")


def _read_queries(model: "Model", path: Path, reading: ReadOptions) -> dict[str, Any]:
    """A file of carts as `recommend_stream` takes it. Carts without ids are counted from 1."""
    from fastrec.data.reading import read_carts

    carts = read_carts(path, **reading.given())
    if not len(carts):
        raise ValueError(f"{path} holds no carts")
    note_unknown_items(model, carts.items, str(path))
    note_unknown_customers(model, carts.customers)
    labels = carts.ids if carts.ids.dtype.hasobject else carts.ids + 1
    return {"baskets": carts.baskets(), "customers": carts.customers, "labels": labels}


def _as_tables(frames: Iterable["pd.DataFrame"], keys: list[str]) -> Iterator[Piece]:
    for frame in frames:
        frame.attrs = {}  # pandas would copy the unknown ids at every step
        named = frame.rename(columns={"query": "cart"}).astype({"rank": "int32"})
        table = as_table(named.filter([*keys, "rank", "item", "name", "score"]))
        yield table.replace_schema_metadata()
