"""Saved models: a NumPy .npz archive of plain arrays and a JSON header, with no pickle."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

import numpy as np

from fastrec.data.damage import NPZ_ERRORS
from fastrec.data.files import atomic_write
from fastrec.data.ids import Ids
from fastrec.engine.sparse import Csr, check
from fastrec.models.catalogue import Catalogue
from fastrec.models.migrations import from_version_1
from fastrec.models.records import Fields, built
from fastrec.models.registry import MODULES, model_class
from fastrec.models.settings import Configurable

if TYPE_CHECKING:
    from fastrec.models.base import Model

FORMAT_VERSION = 2
_HEADER = "fastrec"


def save(path: str | PathLike[str], model: Model, catalogue: Catalogue, learned: object) -> None:
    arrays: dict[str, np.ndarray] = {}
    header = json.dumps([_described(part, arrays) for part in (model, catalogue, learned)])
    arrays[_HEADER] = np.frombuffer(header.encode(), np.uint8)
    arrays["version"] = np.array(FORMAT_VERSION)
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def load(path: str | PathLike[str]) -> Model:
    """Read a model that was saved by this release or an earlier one. No pickle is read.

    Parameters
    ----------
    path : str or path
        The file that the model's ``save`` wrote.

    Returns
    -------
    Model
        The fitted model, of the class that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, its parts do not fit together, or its format is a later one.

    Examples
    --------
    >>> import fastrec as fr
    >>> fr.Trending(days=7).fit(fr.read([["jam", "tea"]])).save("shop.fastrec")
    >>> fr.load("shop.fastrec")
    Trending(days=7)
    """
    with Path(path).expanduser().open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as arrays:
                version = int(arrays["version"])
                header = arrays[_HEADER].tobytes()
                if version <= FORMAT_VERSION:
                    parts = json.loads(header, object_hook=lambda each: _rebuilt(each, arrays))
                    return restore(version, *parts)
        except NPZ_ERRORS as error:
            raise ValueError(
                f"{path} is not a fastrec model, or is damaged or cut short ({error!s:.100})"
            ) from error
    raise ValueError(
        f"{path} has format version {version}, and this fastrec reads up to version "
        f"{FORMAT_VERSION}: upgrade fastrec"
    )


def restore(version: int, model: Model, shop: Fields, learned: Fields) -> Model:
    """Give an unfitted model what a file held, once all of that is checked."""
    if version == 1:
        shop, learned = from_version_1(type(model).__name__, shop, learned)
    elif version != FORMAT_VERSION:
        raise ValueError(f"there is no format version {version}")
    sizes = model._axis_lengths()
    catalogue = built(Catalogue, shop, sizes, "the catalogue")
    kind = get_type_hints(model._learn).get("return")
    if kind is None or isinstance(kind, TypeVar):
        kind = dict[str, Any]
    return model._install(catalogue, built(kind, learned, sizes, "the learned state"))


def _described(value: object, arrays: dict[str, np.ndarray]) -> object:
    """A value as JSON can hold it, which `_rebuilt` understands. Its arrays go to `arrays`."""
    match value:
        case Configurable():
            if type(value).__name__ not in MODULES:
                raise TypeError(f"only fastrec's own models can be saved: pickle {value!r}")
            # How many threads suit is a fact about a machine, not about the model.
            settings = value.get_params() | {"threads": None}
            described = {name: _described(each, arrays) for name, each in settings.items()}
            return {"model": [type(value).__name__, described]}
        case Ids():
            return {"ids": _described(value.values, arrays)}
        case Csr():
            return {"csr": _described(list(value), arrays)}
        case np.ndarray() if value.dtype.hasobject:
            return {"text": value.tolist()}
        case np.ndarray():
            arrays[name := f"array{len(arrays)}"] = value
            return {"array": name}
        case np.generic():
            return value.item()
        case dict():
            return {"entries": [[name, _described(each, arrays)] for name, each in value.items()]}
        case list() | tuple():
            return [_described(each, arrays) for each in value]
        case _ if is_dataclass(value):
            return _described({f.name: getattr(value, f.name) for f in fields(value)}, arrays)
    return value


def _rebuilt(described: Fields, arrays: Mapping[str, np.ndarray]) -> object:
    match described:
        case {"array": name}:
            return np.asarray(arrays[name], order="C")
        case {"text": list(texts)} if set(map(type, texts)) <= {str}:
            return np.array(texts, dtype=object)
        case {"ids": np.ndarray(ndim=1) as values} if values.dtype in (np.int64, object):
            return Ids(values)
        case {"csr": [offsets, columns, values, int(width)]}:
            matrix = Csr(offsets, columns, values, width)
            if columns.shape != values.shape or not check(matrix, None):
                raise ValueError("a matrix's entries are not in order")
            return matrix
        case {"entries": pairs}:
            return dict(pairs)
        case {"model": [name, settings]}:
            settings = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
            return model_class(name)(**settings)
    return described
