"""`fastrec fit`."""

from collections import Counter
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fastrec.cli.errors import MisuseError
from fastrec.cli.inputs import DATA_SUFFIXES, read_orders
from fastrec.cli.lists import columns_of_list, item_label
from fastrec.cli.models import DEFAULT, ModelName, Training
from fastrec.cli.options import Files, Filters, Format, ShopOptions
from fastrec.cli.outputs import check_output, write
from fastrec.cli.terminal import heading, show_table, working
from fastrec.cli.text import note
from fastrec.data.report import counted
from fastrec.serving.writers import Columns

if TYPE_CHECKING:
    from fastrec.data.baskets import Baskets
    from fastrec.data.ids import Id
    from fastrec.models.base import Model

_SAMPLED_CARTS = 1000
_EXAMPLES = 3


def fit(
    files: Files,
    *,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ],
    name: ModelName = DEFAULT,
    training: Training,
    format: Format = "table",
    reading: ShopOptions,
    filters: Filters,
) -> None:
    """Fit a model on all the orders, and save it.

    Ends with a few real recommendations and the items that the model offers
    most. CSV and JSON hold the latter.
    """
    model = training.models([name])[name]
    check_output(output, [*files, filters.drop_file, reading.products])
    if output.suffix.lower() in DATA_SUFFIXES:
        raise MisuseError(f"{output} is a name for data: call the model {output.stem}.fastrec")
    baskets = read_orders(files, reading, filters)
    started = perf_counter()
    with working(f"fitting {name}"):
        model.fit(baskets, ray=training.ray)
        model.save(output)
    note(f"saved: {output}, {model!r}, fitted in {perf_counter() - started:.1f} s")

    carts, customers = _recent_carts(baskets, training.seed)
    offered = _offered_most(model, carts, customers)
    if format != "table":
        write(offered, format)
        return
    for (item,), customer in list(dict(zip(carts, customers, strict=True)).items())[:_EXAMPLES]:
        who = "A guest" if customer is None else f"Customer {customer}"
        heading(f"{who} with {item_label(model, item)} in the cart is offered")
        show_table(columns_of_list(model.recommend([item], customer, n=5)))
    heading(f"Offered most, in the top 10 for {counted(len(carts), 'recent cart')}")
    show_table(offered)
    print("If any of these is not for sale, fit again with --drop-item ID.")


def _recent_carts(baskets: "Baskets", seed: int) -> tuple[list[tuple["Id"]], list["Id"]]:
    """One random item from each of the last baskets, latest first, and their customers."""
    import numpy as np

    recent = baskets.take(slice(None, -_SAMPLED_CARTS - 1, -1))
    picked = recent.offsets[:-1] + np.random.default_rng(seed).integers(recent.sizes)
    items = recent.items[recent.item_codes[picked]].tolist()
    customers = [*recent.customer_ids, None]
    return [(item,) for item in items], [customers[code] for code in recent.customer_codes]


def _offered_most(model: "Model", carts: list[tuple["Id"]], customers: list["Id"]) -> Columns:
    offers = model.recommend_batch(carts, customers)
    top = Counter(offers["item"].tolist()).most_common(10)
    columns = {"item": [item for item, _ in top]}
    if (names := model.catalogue.names) is not None:
        columns["name"] = names[model.catalogue.items.codes(columns["item"])].tolist()
    return columns | {"% of carts": [100 * times / len(carts) for _, times in top]}
