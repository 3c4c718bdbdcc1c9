"""Looking up the names of columns and the values of cells in words.toml."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from itertools import product

_WORDS = tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))
VALUES = {kind: re.split(r",\s+", text) for kind, text in _WORDS["values"].items()}
MONTHS = {name: month for month, names in _WORDS["months"].items() for name in names.split()}

_LINKS = ("", "de", "du", "do", "da", "del")
_LINE_PREFIX = re.compile(r"^(?:lineitems?|orderitems?|orderlines?|items?|products|lines)(?=...)")
_UNIT_OR_TYPE = re.compile(r"\(.*\)|\[.*\]|:(?:token|float)(?:_seq)?$")


def any_of(*kinds: str) -> str:
    """A pattern for the values of some kinds."""
    return "|".join(re.escape(value) for kind in kinds for value in VALUES[kind])


TOTAL = rf"(?:{any_of('total')})(?: ?:| ?\(.*\))?"


def key(name: str) -> str:
    """A name without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))


@cache
def spellings(entry: str) -> list[str]:
    """The keys that an entry such as ORDER+ID or LIST|cart stands for."""
    if "+" not in entry:
        names = [_WORDS["parts"].get(part, part).split() for part in entry.split("|")]
        return [key(name) for each in names for name in each]
    pairs = list(product(*map(spellings, entry.split("+"))))
    return [a + b for a, b in pairs] + [b + link + a for a, b in pairs for link in _LINKS]


@cache
def _ranks() -> dict[str, dict[str, int]]:
    ranks: dict[str, dict[str, int]] = {}
    for role, groups in _WORDS["columns"].items():
        for rank, group in enumerate(groups):
            for name in (name for entry in group.split() for name in spellings(entry)):
                ranks.setdefault(name, {}).setdefault(role, rank)
    return ranks


@lru_cache(4096)
def roles_of(name: str) -> dict[str, int]:
    """The roles that a column of this name can fill, each with a rank: the lower, the surer."""
    if len(name) > 100 or name[:1].isdigit():
        return {}
    if re.fullmatch(r"(?:(?:line)?item|product|artikel)\d+", key(name)):
        return {"numbered": 0}
    bare = key(_UNIT_OR_TYPE.sub("", name))
    if roles := _ranks().get(key(name)) or _ranks().get(bare):
        return roles
    # "Lineitem quantity" is the quantity, but "Item date" says nothing of the order.
    of_line = _ranks().get(_LINE_PREFIX.sub("", bare), {})
    return {role: rank for role, rank in of_line.items() if role not in ("time", "basket")}


@cache
def _names_of(subject: str) -> set[str]:
    return {name for entry in _WORDS["subjects"][subject].split() for name in spellings(entry)}


def is_a(subject: str, name: str) -> bool:
    return key(name) in _names_of(subject)


def positions_named(name: str, header: list[str]) -> list[int]:
    """The columns that a caller may mean by `name`: exactly, loosely, or as "#3" for the third."""
    if exact := [at for at, each in enumerate(header) if each == name]:
        return exact
    if re.fullmatch(r"#[1-9]\d{0,5}", name):
        return [int(name[1:]) - 1] if int(name[1:]) <= len(header) else []
    return [at for at, each in enumerate(header) if key(each) == key(name) != ""]
