"""How much data fastrec takes."""

from __future__ import annotations

import os

MAX_LINES = 2**31 - 1
MAX_BASKET_SIZE = 100_000
MAX_ID_LENGTH = 1_000

# The least that reading needs. An input that fails on this figure could never have finished.
_BYTES_PER_LINE = 32


def check_lines(lines: int, source: str) -> None:
    """Refuse, before the work starts, more lines than the codes or this machine can hold."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = min(MAX_LINES, memory // _BYTES_PER_LINE)
    if lines > limit:
        raise ValueError(
            f"{source} has about {lines:,} lines, and the limit with {memory / 2**30:.0f} GB of "
            f"memory is {limit:,}: use a shorter period"
        )
