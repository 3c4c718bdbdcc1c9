"""Models' `.npz` files. Nothing in them is ever pickled or unpickled."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from fastrec.data.damage import NPZ_ERRORS
from fastrec.data.files import atomic_write

# `implicit` reads `random_state` only as a number, so a generator goes under a key of its own.
_GENERATOR = "random_state_json"
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def write(target: Any, fields: dict[str, Any]) -> None:
    """Save the fields that are not None to a path or an open file."""
    fields = {name: value for name, value in fields.items() if value is not None}
    if np.asarray(fields.get("random_state", 0)).dtype == object:
        fields[_GENERATOR] = _seed_to_json(fields.pop("random_state"))
    if isinstance(target, str | os.PathLike):
        with atomic_write(_with_suffix(target)) as temporary, temporary.open("wb") as file:
            np.savez(file, **fields)
    else:
        np.savez(target, **fields)


def read(source: Any) -> dict[str, Any]:
    """The fields of a file, with scalars as Python's."""
    if isinstance(source, str | os.PathLike):
        with _with_suffix(source).open("rb") as file:
            return read(file)
    try:
        with np.lib.npyio.NpzFile(source) as archive:
            fields: dict[str, Any] = {}
            for name in archive.files:
                try:
                    value = np.asarray(archive[name])
                except ValueError:
                    if name == "random_state":  # `implicit` pickles a generator
                        continue
                    raise
                fields[name] = value if value.ndim else value.item()
        if _GENERATOR in fields:
            fields["random_state"] = _seed_from_json(fields.pop(_GENERATOR))
    except NPZ_ERRORS as error:
        where = getattr(source, "name", "the file")
        raise ValueError(f"{where} is damaged or not a saved model: {error}") from error
    return fields


def _with_suffix(path: str | os.PathLike[str]) -> Path:
    return Path(os.fspath(path).removesuffix(".npz") + ".npz").expanduser()


def _seed_to_json(seed: Any) -> str:
    if isinstance(seed, int):  # too large for an array
        return json.dumps(seed)
    if isinstance(seed, np.random.RandomState):
        state: Any = seed.get_state(legacy=False)
    else:
        state = np.random.default_rng(seed).bit_generator.state
    return json.dumps(state, default=np.ndarray.tolist)


def _seed_from_json(text: str) -> Any:
    state = json.loads(text)
    if isinstance(state, int):
        return state
    name = state["bit_generator"]
    if name not in _BIT_GENERATORS:
        raise ValueError(f"unknown bit generator {name!r:.60}")
    # NumPy reads its buffers at these positions without checking them.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("the generator's position is out of range")
    bits = getattr(np.random, name)()
    if "has_gauss" not in state:
        bits.state = state
        return np.random.Generator(bits)
    legacy = np.random.RandomState(bits)
    legacy.set_state(state)
    return legacy
