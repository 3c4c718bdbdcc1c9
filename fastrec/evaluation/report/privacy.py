"""Keeping customers' ids out of the text that the page takes from the shop's files."""

import re
from collections.abc import Iterable

from fastrec.data.ids import id_key

_MASK = "•••"
_LONGEST_TEXT = 120
_WORD = re.compile(r"[^\W_]+")
_SIGNS_AROUND = re.compile(r"^[\W_]+|[\W_]+$")
_ADDRESS = re.compile(r"[^\s@]{1,64}@[^\s@.]+\.\S*\w")


class Censor:
    """Masks customers' ids and e-mail addresses, as in an item named "Gift card for 17850"."""

    def __init__(self, customers: Iterable[object]) -> None:
        self._ids = {_SIGNS_AROUND.sub("", key).casefold() for key in map(id_key, customers) if key}

    def __call__(self, text: str, shortest: int = 5) -> str:
        """Ids under `shortest` characters stay: the 12 of "12 eggs" is not customer 12."""
        text = _ADDRESS.sub(_MASK, text)
        words = [*_WORD.finditer(text, 0, 2 * _LONGEST_TEXT)]
        letters = list(text[: 2 * _LONGEST_TEXT])
        for at, first in enumerate(words):
            for last in words[at:]:  # an id may have several words, as C-102 has
                phrase = text[first.start() : last.end()]
                if len(phrase) >= shortest and phrase.casefold() in self._ids:
                    letters[first.start() : last.end()] = [_MASK, *[""] * (len(phrase) - 1)]
        return "".join(letters[:_LONGEST_TEXT]) + "…" * (len(text) > _LONGEST_TEXT)
