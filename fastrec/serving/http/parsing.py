"""A request's body or query string as a checked message, or a refusal that names the field."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import parse_qs

import msgspec

from fastrec.serving.http.messages import RefusalError, Rules

Message = TypeVar("Message", bound=msgspec.Struct)

_LISTS = frozenset({"exclude", "candidates", "where", "where_not", "max_per"})
# msgspec has the place of a fault in its message alone.
_PLACE = re.compile(r"`\$\.(\w+)[^`]*`\Z|(?:unknown|required) field `(.*)`\Z", re.DOTALL)


def body_parser(kind: type[Message]) -> Callable[[bytes], Message]:
    decode = msgspec.json.Decoder(kind).decode

    def parse(body: bytes) -> Message:
        try:
            return decode(body)
        except msgspec.ValidationError as error:
            raise _invalid(error) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise RefusalError(400, "body", f"body is not JSON in UTF-8: {error}") from None

    return parse


def query_parser(kind: type[Message]) -> Callable[[bytes], Message]:
    def parse(query: bytes) -> Message:
        given = parse_qs(query.decode(errors="replace"), keep_blank_values=True)
        fields: dict[str, str | list[str]] = {}
        for name, values in given.items():
            if name not in _LISTS and len(values) > 1:
                raise RefusalError(422, name[:60], f"{name:.60} is given more than once")
            fields[name] = values if name in _LISTS else values[0]
        return _converted(fields, kind)

    return parse


def rules_in_pairs(**pairs: list[str] | None) -> Rules:
    """`where`, `where_not` and `max_per`, from lists of KEY=VALUE."""
    rules: dict[str, dict[str, Any]] = {}
    for name, texts in pairs.items():
        for key, _, value in (text.partition("=") for text in texts or ()):
            if name == "max_per":
                rules.setdefault(name, {})[key] = value
            else:
                rules.setdefault(name, {}).setdefault(key, []).append(value)
    return _converted(rules, Rules)


def _converted(texts: Mapping[str, object], kind: type[Message]) -> Message:
    try:
        return msgspec.convert(texts, kind, strict=False)
    except msgspec.ValidationError as error:
        raise _invalid(error) from None


def _invalid(error: msgspec.ValidationError) -> RefusalError:
    place = _PLACE.search(str(error))
    field = (place[1] or place[2])[:60] if place else "body"
    return RefusalError(422, field, f"{field}: {error!s:.200}")
