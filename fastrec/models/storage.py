"""Saved models: a NumPy .npz archive of plain arrays and a JSON header, with no pickle."""

import json
import zipfile
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fastrec.data.files import atomic_write
from fastrec.data.ids import Ids
from fastrec.engine.sparse import Csr, check
from fastrec.models.catalogue import Catalogue
from fastrec.models.registry import MODULES, model_class
from fastrec.models.settings import Configurable

FORMAT_VERSION = 1
_HEADER = "fastrec"


def save(
    path: str | PathLike[str], model: Configurable, catalogue: Catalogue, learned: dict[str, Any]
) -> None:
    arrays: dict[str, Any] = {}

    def describe(value: Any) -> Any:
        """What JSON cannot hold, as a one-key object that `_rebuild` understands."""
        if isinstance(value, Configurable):
            if type(value).__name__ not in MODULES:
                raise TypeError(f"only fastrec's own models can be saved: pickle {value!r}")
            # How many threads suit is a fact about a machine, not about the model.
            return {"model": [type(value).__name__, value.get_params() | {"threads": None}]}
        if isinstance(value, Ids):
            return {"ids": value.values}
        if isinstance(value, np.generic):
            return value.item()
        if value.dtype.hasobject:
            return {"text": value.tolist()}
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}

    def entries(values: dict[str, Any]) -> dict[str, Any]:
        pairs = [[k, {"csr": list(v)} if isinstance(v, Csr) else v] for k, v in values.items()]
        return {"entries": pairs}

    shop = {field.name: getattr(catalogue, field.name) for field in fields(catalogue)}
    header = json.dumps([model, entries(shop), entries(learned)], default=describe)
    arrays |= {_HEADER: np.frombuffer(header.encode(), np.uint8), "version": FORMAT_VERSION}
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


def load(path: str | PathLike[str]) -> Any:
    """The model that `save` wrote to a file."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as arrays:
                version = int(arrays["version"])
                header = arrays[_HEADER].tobytes()
                if version == FORMAT_VERSION:
                    parts = json.loads(header, object_hook=lambda each: _rebuild(each, arrays))
                    return _assemble(*parts)
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is not a fastrec model, or is damaged or cut short ({error!s:.100})"
            ) from error
    raise ValueError(
        f"{path} has format version {version}, and this fastrec reads version {FORMAT_VERSION}: "
        "upgrade fastrec"
    )


_DAMAGE = (
    zipfile.BadZipFile,
    EOFError,
    OSError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
)


def _rebuild(described: dict[str, Any], arrays: Any) -> Any:
    match described:
        case {"array": name}:
            return arrays[name]
        case {"text": texts}:
            return np.array(texts, dtype=object)
        case {"ids": values}:
            return Ids(values)
        case {"csr": parts}:
            if not check(matrix := Csr(*parts), None):
                raise ValueError("a matrix is not sorted")
            return matrix
        case {"entries": pairs}:
            return dict(pairs)
        case {"model": [name, settings]}:
            settings = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
            return model_class(name)(**settings)
    return described


def _assemble(model: Any, shop: dict[str, Any], learned: dict[str, Any]) -> Any:
    catalogue = Catalogue(**shop)
    customers, items = len(catalogue.customers), len(catalogue.items)
    if (
        catalogue.history.shape != (customers, items)
        or catalogue.popularity.shape != (items,)
        or any(learned[name].shape[0] != customers for name in model._per_customer)
    ):
        raise ValueError("its parts differ in size")
    return model._install(catalogue, learned)
