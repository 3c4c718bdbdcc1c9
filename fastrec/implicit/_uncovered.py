"""Refusals for the parts of `implicit` that this layer lacks."""

from typing import Any, NoReturn


class NotCoveredError(NotImplementedError, ValueError):
    """Also a ValueError, which is what `implicit` raises on a machine without a GPU."""


def not_covered(what: str) -> str:
    return f"{what} is not covered by fastrec.implicit: use the implicit package for it"


def refuse_gpu(use_gpu: bool) -> None:
    if use_gpu:
        raise NotCoveredError(not_covered("the GPU"))


def refusing_class(name: str, what: str = "") -> type:
    """A class that programs can import and pass to `isinstance`, but not call."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotCoveredError(not_covered(what or name))

    return type(name, (), {"__new__": refuse, "load": staticmethod(refuse)})
