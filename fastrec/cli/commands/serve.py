"""`fastrec serve`."""

import logging
import os
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fastrec.cli.commands.recommend import ModelFile
from fastrec.cli.errors import MisuseError
from fastrec.cli.inputs import load_model
from fastrec.cli.options import ReadOptions
from fastrec.cli.text import printable
from fastrec.serving.request import SharedAndOwn

if TYPE_CHECKING:
    from fastrec.models.base import Model


def serve(
    path: ModelFile,
    *,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Beyond loopback it needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[
        int, Option(metavar="N", min=1, max=256, help="Processes that answer, each on one core.")
    ] = 1,
    stock: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=FILE",
            help="A list that a request can name, in the forms of --candidates-file. Repeatable.",
        ),
    ] = None,
    reading: ReadOptions,
) -> None:
    """Answer over HTTP, and take up the model and the stock whenever they are replaced.

    \b
    fastrec serve shop.fastrec --stock web=stock.csv --workers 4

    If FASTREC_TOKEN is set, callers must send it as a bearer token. Column and reading options
    apply to the stock files.
    """
    from fastrec.serving.http import supervisor
    from fastrec.serving.http.sources import Files

    files = Files(
        path, partial(load_model, threads=1), _by_name(stock or []), partial(_read_stock, reading)
    )
    token = os.fsencode(os.environ.get(supervisor.TOKEN_VARIABLE, "").strip())
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    supervisor.serve(files, host, port, workers, token or None)


def _by_name(pairs: list[str]) -> dict[str, Path]:
    paths = {}
    for pair in pairs:
        name, _, path = pair.partition("=")
        if not name or not path:
            raise MisuseError(f"--stock takes NAME=FILE, such as web=stock.csv, not {pair!r}")
        if name in paths:
            raise MisuseError(f"--stock names {name!r} twice")
        paths[name] = Path(path)
    return paths


def _read_stock(reading: ReadOptions, path: Path, model: "Model") -> SharedAndOwn:
    from fastrec.cli.list_files import read_item_lists

    # The reader's warnings may quote the file, and so a customer's id.
    with warnings.catch_warnings(action="ignore"):
        return read_item_lists(path, reading.given(), offers=True, model=model)


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))
