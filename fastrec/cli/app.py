"""The commands, put together."""

from collections.abc import Sequence
from typing import Annotated

import typer

import fastrec
from fastrec.cli.commands import evaluate, fit, inspect, recommend, reproduce, serve, tune
from fastrec.cli.errors import MisuseError
from fastrec.cli.options import with_groups

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})

for command in (
    inspect.inspect,
    evaluate.evaluate,
    fit.fit,
    recommend.recommend,
    recommend.similar,
    recommend.bought_with,
    serve.serve,
    tune.tune,
    reproduce.reproduce,
):
    app.command()(with_groups(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fastrec {fastrec.__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Given this customer and this basket, what should we offer next?

    \b
    fastrec inspect orders.csv                  was it read rightly?
    fastrec evaluate orders.csv                 does a model beat the baselines?
    fastrec fit orders.csv -o shop.fastrec
    fastrec recommend shop.fastrec milk bread
    fastrec recommend shop.fastrec --all-customers -o offers.csv
    """


def invoke(arguments: Sequence[str]) -> int:
    """Typer's own runner is bypassed: it draws boxes around errors, and hides some."""
    group = typer.main.get_command(app)
    try:
        with group.make_context("fastrec", list(arguments) or ["--help"]) as context:
            group.invoke(context)
    except typer.Exit as done:
        return done.exit_code
    except typer.TyperException as error:
        where = getattr(getattr(error, "ctx", None), "command_path", "fastrec")
        cause = " ".join(error.format_message().split())
        raise MisuseError(f"{cause} (see {where} --help)") from error
    return 0
