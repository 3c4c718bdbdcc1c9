"""Tells whoever listens how far long work has come."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Listener = Callable[[str, int, int], None]
Step = TypeVar("Step")

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Have `listener(label, done, total)` called for work started by this thread."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(label: str, done: int, total: int) -> None:
    if listener := _listener.get():
        listener(label, done, total)


def steps(sequence: Sequence[Step], label: str) -> Iterator[Step]:
    """Iterate, reporting each step."""
    for done, step in enumerate(sequence):
        report(label, done, len(sequence))
        yield step
    report(label, len(sequence), len(sequence))
