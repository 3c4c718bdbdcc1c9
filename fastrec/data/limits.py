"""How much data fastrec takes."""

from fastrec.engine.machine import memory_bytes

MAX_LINES = 2**31 - 1
MAX_BASKET_SIZE = 100_000
MAX_ID_LENGTH = 1_000
MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 2**21
MAX_NESTING = 32  # of records in records, and of archives in archives
MAX_EMPTY_CELLS = 5_000_000  # in a sheet, beyond 20 for each filled cell

# Real exports shrink some 5 to 30 times.
MAX_EXPANSION = 200
_ALWAYS_UNPACKED_BYTES = 2**26

# The least that reading needs. An input that fails on this figure could never have finished.
_BYTES_PER_LINE = 32
_SURE_TO_FIT_LINES = 100_000


def check_lines(lines: int, source: str) -> None:
    """Refuse, before the work starts, more lines than the codes or this machine can hold."""
    if lines <= min(_SURE_TO_FIT_LINES, MAX_LINES):
        return
    memory = memory_bytes()
    limit = min(MAX_LINES, memory // _BYTES_PER_LINE)
    if lines > limit:
        raise ValueError(
            f"{source} has about {lines:,} lines, and the limit with {memory / 2**30:.0f} GB of "
            f"memory is {limit:,}: use a shorter period"
        )


def check_columns(columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}: "
            "save it with a line per purchase"
        )


def check_nesting(depth: int, source: str) -> None:
    if depth > MAX_NESTING:
        raise ValueError(f"{source} is nested deeper than the limit of {MAX_NESTING} levels")


def check_expansion(packed_bytes: int, unpacked_bytes: int, source: str) -> None:
    if unpacked_bytes > max(_ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed_bytes):
        raise ValueError(
            f"{source} expands past the limit of {MAX_EXPANSION} times its size: "
            "if you trust it, unpack it or save it as CSV first"
        )
