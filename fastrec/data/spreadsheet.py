"""Keeps users' text from running as a formula in a spreadsheet, in a way that can be undone."""

import re

# In the syntax that Python and Arrow share. Text that looks guarded already is guarded again, so
# that reading a file back takes off exactly what writing put on.
FORMULA = r"^'*([\t\r]|[ \t\r\n]*[=+@-])"
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def guarded(text: str) -> str:
    """An apostrophe goes before whatever a spreadsheet would run as a formula."""
    return f"'{text}" if re.match(FORMULA, text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    """The text that `guarded` was given."""
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text
