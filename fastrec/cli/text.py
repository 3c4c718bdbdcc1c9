"""Keeps users' text from acting on a terminal or a spreadsheet."""

import re
import sys
from collections.abc import Container, Sequence
from typing import Any

# Control codes, line separators, changes of writing direction, and bytes that were not text.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
FORMULA = r"^([\t\r]|[ \t\r\n]*[=+@-])"  # in the syntax that Python and Arrow share


def printable(text: str) -> str:
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def for_spreadsheet(text: str) -> str:
    """An apostrophe goes before whatever a spreadsheet would run as a formula."""
    return f"'{text}" if re.match(FORMULA, text) and not _NUMBER.fullmatch(text) else text


def from_spreadsheet(id: Any, known: Container[Any]) -> Any:
    """An id less the apostrophe that `for_spreadsheet` gave it, so that output can be read back."""
    escaped = isinstance(id, str) and id == for_spreadsheet(id[1:]) != ""
    return id[1:] if escaped and id not in known else id


def note(message: str, kind: str = "") -> None:
    """One line on standard error."""
    sys.stderr.write(f"{kind}{': ' * bool(kind)}{printable(message)}\n")


def some(ids: Sequence[Any], most: int = 10) -> str:
    rest = f" and {len(ids) - most:,} more" if len(ids) > most else ""
    return ", ".join(f"{each!r:.80}" for each in ids[:most]) + rest


def labelled(item: Any, name: str | None) -> str:
    return f"{item} ({name})" if name else str(item)
