"""The `fastrec` command."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from fastrec.cli.errors import INTERRUPTED, as_flag, describe
from fastrec.cli.text import note
from fastrec.options import options_spelt


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no partial file is left
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    if status == INTERRUPTED:
        # If the interrupt landed inside an import, Python would raise it again on its way out.
        sys.stderr.flush()
        os._exit(status)
    if status:
        # Python flushes on its way out, which would fail again on a closed pipe or a full disk.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status. A failure is one line on stderr."""
    try:
        from fastrec.cli.app import invoke

        with warnings.catch_warnings(), options_spelt(as_flag):
            warnings.showwarning = lambda message, *_: note(str(message), "warning")
            status = invoke(arguments)
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("FASTREC_TRACEBACK"):
            raise
        cause, status = describe(error)
        note(cause, "error")
    return status
