"""The shop's own ids, and the integer codes that stand for them everywhere else."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from itertools import compress, repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from fastrec.data.spreadsheet import unguarded

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

Id = Hashable  # as a user gives it: a whole number or text, in any of its spellings
StoredId = int | str  # as fastrec holds it and gives it back

# From here on, one float stands for several whole numbers.
EXACT_FLOAT_LIMIT = 2**53

ADDRESS = re.compile(r"[^\s@]+@[^\s@.]+\.\S+")
_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)(?:\.0+|,00?)")
_MAY_DIFFER_FROM_KEY = re.compile(r"^['\s]|[.,]0|@|[^\x00-\x7f]|\s$")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_FEW = 256


def id_text(value: object) -> str | None:
    """How an id of any type is written, or None for a missing one."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, int | np.integer):
        return str(value)
    if isinstance(value, float | np.floating | Decimal):
        if value != value:
            return None
        return str(int(value)) if float(value).is_integer() else str(value)
    if isinstance(value, bytes):
        return id_text(value.decode(errors="replace"))
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    return id_text(value.as_py() if hasattr(value, "as_py") else str(value))


def one_spelling(text: str) -> str:
    """Text that looks the same made the same: accents composed, no-break spaces made plain."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")


def id_key(value: object) -> str | None:
    """The same text for all the spellings of one id, or None for a missing id.

    Those are 17850, 17850.0 and "17850.0"; accents composed or not; an email address in any letter
    case; and text with or without the apostrophe that guards it in a CSV file.
    """
    text = id_text(value)
    if text is None or not _MAY_DIFFER_FROM_KEY.search(text):
        return text
    text = one_spelling(unguarded(text))
    if ADDRESS.fullmatch(text):
        return text.lower()
    whole = _WHOLE_WITH_POINT.fullmatch(text)
    return whole[1] if whole else text


def as_list(values: object, name: str = "item ids") -> list[Any]:
    """A collection as a list. Text, a table and a mapping can be iterated too, but misleadingly."""
    if isinstance(values, list):
        return values
    if hasattr(values, "columns") or isinstance(values, Mapping):
        raise TypeError(
            f"expected a list of {name}, not a {type(values).__name__}: pass one column"
        )
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"expected a list of {name}, not {values!r:.60}: write [{values!r:.60}]")
    return values.tolist() if hasattr(values, "tolist") else list(values)


def one_or_more(ids: Id | Iterable[Id]) -> Iterable[Id]:
    """For an argument that takes a collection of ids, or a single one."""
    return ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]


class Ids:
    """An immutable list of distinct ids: all whole numbers, or all text.

    An id's code is its position. An id is found as it is written, or else by its `id_key`: so
    100205, 100205.0 and "100205" find the same id, while "00123" and 123 are different ids.
    """

    __slots__ = ("_by_key", "_lookup", "_values")

    def __init__(self, values: Iterable[Id]) -> None:
        self._values: np.ndarray = values.values if isinstance(values, Ids) else _as_ids(values)
        self._lookup: dict[Id, int] | None = None
        self._by_key: dict[str | None, int] | None = None

    @property
    def values(self) -> np.ndarray:
        """The ids as a read-only array, int64 or object (str)."""
        return self._values

    @property
    def lookup(self) -> dict[Id, int]:
        """Each id's position, under its own spelling alone."""
        return self._lookup or self._build_lookup()

    def code(self, id: Id) -> int:
        """The position of one id, or -1 if it is unknown or missing."""
        lookup = self._lookup or self._build_lookup()
        try:
            code = lookup.get(id)
        except TypeError:
            raise TypeError(f"an id must be a number or text, not {id!r:.60}") from None
        return self._code_by_spelling(id, lookup) if code is None else code

    def codes(self, ids: Iterable[Id]) -> np.ndarray:
        """The position of each id as int32, -1 for unknown and missing ones."""
        if type(ids) is not list and type(ids) is not tuple:
            if ids is self:
                return np.arange(len(self), dtype=np.int32)
            if isinstance(ids, Ids):
                ids = ids.values
            if getattr(ids, "dtype", None) == np.int64 == self._values.dtype:
                numbers = np.asarray(ids)
                if numbers.ndim == 1 and len(numbers) > max(_FEW, len(self) // 16) and len(self):
                    return self._search(numbers)
            ids = as_list(ids, "ids")
        if len(ids) > _FEW:
            lookup = self.lookup
            with suppress(TypeError):  # `code` says which id is at fault
                codes = np.fromiter(map(lookup.get, ids, repeat(-1)), np.int32, len(ids))
                missed = [*compress(ids, (codes < 0).tolist())]
                spelt = {id: self._code_by_spelling(id, lookup) for id in set(missed)}
                codes[codes < 0] = [*map(spelt.__getitem__, missed)]
                return codes
        return np.array([*map(self.code, ids)], np.int32)

    def take(self, codes: ArrayLike) -> Ids:
        """The ids at the given distinct positions, or where a mask is true."""
        codes = np.asarray(codes)
        return trusted(self._values[codes if codes.size else slice(0)])

    def mask(self, chosen: Id | Iterable[Id]) -> np.ndarray:
        """True at each of the chosen ids, which may also be a single id."""
        mask = np.zeros(len(self) + 1, dtype=bool)
        mask[self.codes(one_or_more(chosen))] = True
        return mask[:-1]

    def _search(self, numbers: np.ndarray) -> np.ndarray:
        order = np.argsort(self._values, kind="stable")
        ascending = self._values[order]
        at = np.searchsorted(ascending, numbers).clip(max=len(self) - 1)
        return np.where(ascending[at] == numbers, order[at], -1).astype(np.int32)

    def _build_lookup(self) -> dict[Id, int]:
        # Threads that race here build equal dicts, so there is no lock to inherit through fork.
        lookup = dict(zip(self._values.tolist(), range(len(self)), strict=True))
        self._lookup = lookup
        return lookup

    def _code_by_spelling(self, id: Id, lookup: dict[Id, int]) -> int:
        if id is None or (key := id_key(id)) is None:
            return -1
        if not self._values.dtype.hasobject:
            return lookup.get(int(key), -1) if _PLAIN_INTEGER.fullmatch(key) else -1
        if (code := lookup.get(id_text(id), lookup.get(key))) is not None:
            return code
        if self._by_key is None:  # for the few ids that are not written as their own keys
            unusual = filter(_MAY_DIFFER_FROM_KEY.search, self._values.tolist())
            self._by_key = {id_key(text): lookup[text] for text in unusual}
        return self._by_key.get(key, -1)

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[StoredId]:
        return iter(self._values.tolist())

    def __contains__(self, id: object) -> bool:
        return self.code(id) >= 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ids) and np.array_equal(self._values, other._values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._values, dtype=dtype, copy=copy)

    def __reduce__(self) -> tuple[object, tuple[np.ndarray]]:
        return trusted, (self._values,)

    def __repr__(self) -> str:
        shown = [repr(value) for value in self._values[:5].tolist()]
        if len(self) > len(shown):
            shown.append(f"... {len(self):,} in all")
        return f"Ids([{', '.join(shown)}])"


def trusted(values: np.ndarray) -> Ids:
    """Ids over an array that is known to be valid and that nobody else holds."""
    ids = Ids.__new__(Ids)
    values.setflags(write=False)
    ids._values, ids._lookup, ids._by_key = values, None, None
    return ids


def joined(first: Ids, second: Ids) -> Ids:
    """One list after the other. Whole numbers stay numbers, unless other text joins them."""
    if first.values.dtype == second.values.dtype:
        return Ids(np.concatenate([first.values, second.values]))
    added = second.values.tolist()
    if first.values.dtype != object and all(_PLAIN_INTEGER.fullmatch(str(id)) for id in added):
        added = [*map(int, added)]
    return Ids([*first, *added])


def _as_ids(values: Iterable[Any]) -> np.ndarray:
    if isinstance(values, np.ndarray) and values.dtype.kind == "i":
        array = values.astype(np.int64)
        distinct = bool((array[1:] > array[:-1]).all()) or len(np.unique(array)) == len(array)
    else:
        listed = values.tolist() if hasattr(values, "tolist") else list(values)
        if set(map(type, listed)) == {str}:
            array = np.array(listed, dtype=object)
        elif all(fits_int64(value) for value in listed):
            array = np.array([int(value) for value in listed], dtype=np.int64)
        else:
            listed = [id_text(value) for value in listed]
            if None in listed:
                raise ValueError(f"id number {listed.index(None) + 1} is missing")
            array = np.array(listed, dtype=object)
        distinct = len(set(listed)) == len(listed)
    if not distinct:
        unique, times = np.unique(array, return_counts=True)
        raise ValueError(f"ids must be distinct, but {unique[times > 1].tolist()[0]!r} repeats")
    array.setflags(write=False)
    return array


def fits_int64(value: object) -> bool:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        if abs(float(value)) >= EXACT_FLOAT_LIMIT:
            raise ValueError(f"the id {value} is too large to be exact as a float: pass it as text")
        return True
    return isinstance(value, int | np.integer) and int(value).bit_length() < 64
