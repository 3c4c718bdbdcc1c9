"""Rules on the products' attributes: `where`, `where_not` and `max_per`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastrec.data.ids import id_text
from fastrec.data.items import ItemTable
from fastrec.data.text_attribute import TextAttribute, folded
from fastrec.options import OptionError, check_whole, option
from fastrec.serving.request import Conditions

if TYPE_CHECKING:
    from fastrec.models.catalogue import Catalogue

# Conditions as a cache's key: attributes, each with its values as text. None is a missing value.
Frozen = tuple[tuple[str, tuple[str | None, ...]], ...]

_ALL_CHOICES, _NEAREST_CHOICES, _LONGEST_COMPARED = 40, 8, 100
_FLAGS = {"true": "1", "false": "0"}


class Quotas(NamedTuple):
    """What `native.Caps` takes: for each attribute the items' groups, and each group's limit."""

    groups: np.ndarray
    limits: np.ndarray


def frozen(name: str, conditions: Conditions | None) -> Frozen:
    """The conditions given as the option `name`."""
    if conditions is None:
        return ()
    if type(conditions) is not dict and not isinstance(conditions, Mapping):
        example = "{'brand': 'Acme'}"
        raise OptionError(name, f"must be a mapping such as {example}, not {conditions!r:.60}")
    return tuple([(column, _texts(name, values)) for column, values in conditions.items()])


def _texts(name: str, values: object) -> tuple[str | None, ...]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return (id_text(values),)
    if isinstance(values, Mapping):
        raise OptionError(name, f"takes a value or a list of values, not {values!r:.60}")
    return tuple(map(id_text, values))


def qualifying(table: ItemTable, where: Frozen, where_not: Frozen) -> np.ndarray:
    """True for the rows that meet every condition of `where`, and none of `where_not`."""
    allowed = np.ones(len(table), bool)
    for column, values in where:
        allowed &= _having("where", table, column, values)
    for column, values in where_not:
        allowed &= ~_having("where_not", table, column, values)
    return allowed


def quotas_of(catalogue: Catalogue, max_per: Mapping[str, int]) -> Quotas | None:
    if type(max_per) is not dict and not isinstance(max_per, Mapping):
        example = "{'category': 2}"
        raise OptionError("max_per", f"must be a mapping such as {example}, not {max_per!r:.60}")
    for limit in max_per.values():
        if type(limit) is not int or not 0 < limit < 2**31:
            check_whole("max_per", limit, 1)
    if not max_per:
        return None
    return catalogue.cache.get(("max_per", *max_per.items()), _quotas, catalogue, max_per)


def _quotas(catalogue: Catalogue, max_per: Mapping[str, int]) -> Quotas:
    groups: list[np.ndarray] = []
    limits: list[int] = []
    for column, limit in max_per.items():
        attribute = attribute_named("max_per", catalogue.item_table, column)
        if isinstance(attribute, TextAttribute):
            codes, count = attribute.folded.codes, len(attribute.folded.values)
        else:
            distinct, codes = np.unique(attribute, return_inverse=True)
            codes, count = np.where(np.isnan(attribute), -1, codes), len(distinct)
        groups.append(np.where(codes < 0, -1, codes + len(limits))[: len(catalogue.popularity)])
        limits += [limit] * count
    return Quotas(np.array(groups, np.int32), np.array(limits, np.int32))


def attribute_named(name: str, table: ItemTable, column: object) -> TextAttribute | np.ndarray:
    """The attribute that the option `name` calls `column`, in that letter case or the only one."""
    if not table.attributes:
        raise OptionError(
            name,
            f"needs the products' attributes, such as {column!r:.60}, and this model has none: "
            f"fit it on orders read with {option('products')}",
        )
    if (attribute := table.attributes.get(str(column))) is not None:
        return attribute
    alike = [each for each in table.attributes if folded(each) == folded(str(column))]
    if len(alike) != 1:
        choices = _choices(str(column), table.attributes)
        raise OptionError(name, f"names {column!r:.60}, which is no attribute. {choices}")
    return table.attributes[alike[0]]


def _having(name: str, table: ItemTable, column: str, values: Collection[str | None]) -> np.ndarray:
    """True for the rows that have one of the values."""
    attribute = attribute_named(name, table, column)
    texts = [value for value in values if value is not None]
    if isinstance(attribute, TextAttribute):
        cells = attribute.folded.codes
        missing = cells < 0
        wanted = [attribute.folded.code_of.get(folded(text), np.nan) for text in texts]
    else:
        cells, missing, wanted = attribute, np.isnan(attribute), [*map(_number, texts)]
    found = np.isin(cells, wanted)
    if not (present := np.isin(wanted, cells[found])).all():
        absent = texts[int(present.argmin())]
        choices = _values_like(absent, attribute)
        if "," in absent:
            several = {column: [part.strip() for part in absent.split(",")]}
            choices += f". For several values, write {option(name, several):.200}"
        raise OptionError(name, f"names the {column} {absent!r:.60}, which no item has. {choices}")
    return found | missing if None in values else found


def _number(text: str) -> float:
    try:
        return float(_FLAGS.get(text.casefold(), text))
    except ValueError:
        return np.nan


def _values_like(typed: str, attribute: TextAttribute | np.ndarray) -> str:
    if isinstance(attribute, TextAttribute):
        codes = np.unique(attribute.codes[attribute.codes >= 0]).tolist()
        return _choices(typed, sorted(attribute.values[code] for code in codes))
    numbers = np.unique(attribute[~np.isnan(attribute)])
    nearest = np.argsort(np.abs(numbers - _number(typed)), kind="stable")[:_NEAREST_CHOICES]
    return _sentence([*map(id_text, numbers[np.sort(nearest)])], len(numbers))


def _choices(typed: str, choices: Collection[str]) -> str:
    """A sentence that lists them all or, of many, those most like what was typed."""
    if len(choices) <= _ALL_CHOICES:
        return _sentence(choices, len(choices))
    typed, spelt = typed[:_LONGEST_COMPARED].casefold(), {each.casefold(): each for each in choices}
    holding = sorted((each for each in spelt if typed in each), key=len)
    nearest = holding + get_close_matches(typed, spelt, _NEAREST_CHOICES) or [*spelt]
    shown = [*dict.fromkeys(nearest)][:_NEAREST_CHOICES]
    return _sentence([spelt[each] for each in shown], len(choices))


def _sentence(shown: Collection[object], total: int) -> str:
    listed = ", ".join(f"{each!r:.60}" for each in shown) or "none"
    if len(shown) == total:
        return f"The choices are {listed}"
    return f"The nearest of {total:,} choices are {listed}"
