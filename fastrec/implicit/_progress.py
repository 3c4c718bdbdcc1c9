"""The progress bar behind `show_progress`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from fastrec.engine.progress import listening


@contextmanager
def progress_bar(label: str, wanted: bool) -> Iterator[None]:
    """Show the engine's reports that have this label, in a terminal or a notebook only."""
    if not (wanted and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()))):
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1)

        def show(reported: str, done: int, total: int) -> None:
            if reported == label:
                bar.update(task, completed=done, total=total)

        with listening(show):
            yield
        show(label, 1, 1)
