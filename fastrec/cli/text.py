"""Keeps users' text from acting on a terminal."""

import re
import sys
from collections.abc import Sequence

# Control codes, line separators, changes of writing direction, and bytes that were not text.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def note(message: str, kind: str = "") -> None:
    """One line on standard error."""
    prefix = f"{kind}: " if kind else ""
    sys.stderr.write(f"{prefix}{printable(message)}\n")


def some(ids: Sequence[object], most: int = 10) -> str:
    rest = f" and {len(ids) - most:,} more" if len(ids) > most else ""
    return ", ".join(f"{each!r:.80}" for each in ids[:most]) + rest


def labelled(item: object, name: str | None) -> str:
    """As in "1042 (Rye loaf)". The label of an item that has no name is in that form already."""
    if not name:
        return str(item)
    return name if name.startswith(f"{item} (") else f"{item} ({name})"
