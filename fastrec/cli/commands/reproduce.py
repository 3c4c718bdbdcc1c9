"""`fastrec reproduce`."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fastrec.cli.errors import MisuseError
from fastrec.cli.options import Format, OutFolder, Seed, Threads
from fastrec.cli.outputs import can_draw, check_folder, write
from fastrec.cli.terminal import columns_of, heading, paragraph, show_frame, working
from fastrec.cli.text import note


def reproduce(
    name: Annotated[
        Literal["huynh2019", "le2017"], Argument(metavar="STUDY", help="Which paper's results.")
    ],
    *,
    data: Annotated[
        Path | None,
        Option(metavar="PATH", help="Your own copy of Ta-Feng.", show_default="downloaded once"),
    ] = None,
    published_split: Annotated[
        bool,
        Option(
            "--published-split",
            help="huynh2019 only: split as the thesis did, with its dates read day first.",
        ),
    ] = False,
    out: OutFolder = None,
    format: Format = "table",
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Repeat a paper's experiment on Ta-Feng, beside its published figures."""
    if published_split and name != "huynh2019":
        raise MisuseError(f"--published-split is for huynh2019; {name} has only its paper's split")
    check_folder(out, [data])
    options = {"figures": out is not None and can_draw()}
    if name == "huynh2019":
        options |= {"published_split": published_split, "clusters": out is not None}
    with working(name):
        run = import_module(f"fastrec.studies.{name}").run
        study = run(data=data, threads=threads, seed=seed, **options)
    if out is not None:
        note(f"wrote: {', '.join(path.name for path in study.write(out))} in {out}")
    if format != "table":
        write(columns_of(study.results), format)
        for line in (*study.summary, *study.notes):
            note(line)
        return
    for line in study.summary:
        paragraph(line)
    for title, table in study.tables.items():
        heading(title)
        show_frame(table)
    for line in study.notes:
        print()
        paragraph(line)
