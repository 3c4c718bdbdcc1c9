"""Checks of the options that users give, and how a message names an option."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real

import numpy as np

# Given an option's name in Python, and a value for it or None, how a user would write them.
Spelling = Callable[[str, object], str]


def _as_in_python(name: str, value: object) -> str:
    return name if value is None else f"{name}={value!r}"


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=_as_in_python)


def option(name: str, value: object = None) -> str:
    """An option for a message to mention: `dayfirst=True` in Python, `--dayfirst` in a shell."""
    return _spelling.get()(name, value)


@contextmanager
def options_spelt(spelling: Spelling) -> Iterator[None]:
    """Within the block, messages name options as another interface does."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


class OptionError(ValueError):
    """A bad value for the option `name`. The message is the option, and then `problem`."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"{option(name)} {problem}")
        self.name, self.problem = name, problem

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return OptionError, (self.name, self.problem)


def check_whole(name: str, value: object, low: int, high: int = 2**31 - 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise OptionError(name, f"must be a whole number from {low:,} to {high:,}, not {value!r}")


def check_number(name: str, value: object, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise OptionError(name, f"must be a number from {low:g} to {high:g}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(name, f"must be one of {', '.join(choices)}, not {value!r}")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise OptionError(name, f"must be True or False, not {value!r}")
