"""JSON and JSON Lines: finding the records in a file."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from fastrec.data.limits import MAX_NESTING, check_lines, check_nesting
from fastrec.data.reading.table import SourceTable
from fastrec.data.reading.text import TextFile
from fastrec.data.reading.typed import records_table
from fastrec.data.reading.words import roles_of


def json_table(file: TextFile) -> SourceTable:
    records = chain.from_iterable(map(_unwrapped, _json_documents(file)))
    table = records_table(file.name, records, unit="record")
    table.notes += file.notes
    return table


def _json_documents(file: TextFile) -> Iterator[object]:
    """JSON Lines, or one document. Numbers stay text, so that no long id is rounded."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
    first = list(islice(filter(None, map(str.strip, file.lines())), 2))
    by_line = len(first) == 2 and first[0][-1] in "]}" and first[1][0] in "[{"
    if not by_line:  # a document is held whole, and takes several bytes for each of its own
        check_lines(file.path.stat().st_size // 8, file.name)
    for line, text in enumerate(file.lines() if by_line else ["".join(file.lines())]):
        try:
            if text.strip():
                yield decode(text.rstrip())
        except json.JSONDecodeError as error:
            at = line + error.lineno
            raise ValueError(f"{file.name}, line {at}: not valid JSON ({error.msg})") from None
        except RecursionError:
            check_nesting(MAX_NESTING + 1, file.name)


def _unwrapped(document: object, depth: int = 0) -> list[Any]:
    """The records in a list, or in a wrapper such as {"orders": [...], "next": null}."""
    if isinstance(document, list):
        return document if all(isinstance(each, dict | list) for each in document) else [document]
    if isinstance(document, dict) and depth < MAX_NESTING and not _names_an_order(document):
        inner = (_unwrapped(v, depth + 1) for v in document.values() if isinstance(v, dict | list))
        for records in sorted(filter(None, inner), key=len, reverse=True):
            first = records[0]
            if isinstance(first, list):
                wraps = any(records is each for each in document.values())
            else:
                nests = "id" not in document and list in map(type, first.values())
                wraps = nests or _names_an_order(first)
            if wraps:
                return records
    return [document]


def _names_an_order(record: dict[str, object]) -> bool:
    return any({"basket", "customer"} & roles_of(name).keys() for name in record)
