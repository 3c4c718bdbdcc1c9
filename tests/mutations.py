"""Hypothesis strategies that spoil a sound input a little, so that it passes the first checks."""

import io
import zipfile
from copy import deepcopy

import numpy as np
from hypothesis import strategies as st

EDGES = [0, 1, -1, 2, 255, 2**31 - 1, 2**31, -(2**31), 2**63 - 1, 2**64]
EDGES += [0.5, -0.5, 1e-40, 1e30, 1e300, np.inf, np.nan]
DTYPES = ["?", "i1", "u1", "i4", "u4", "i8", "u8", ">i4", "f2", "f4", "f8", ">f4", "c8", "U3"]
DTYPES += ["S3", "M8[s]", "M8[D]", "m8[s]", "i4,i4"]

scalars = st.sampled_from([*EDGES, None, True, "", "a", "\0", "\ud800"]) | st.integers(-3, 70)
json_values = scalars | st.lists(scalars, max_size=3) | st.dictionaries(st.just("a"), scalars)


def choose(draw, options):
    """Evenly, where `sampled_from` would keep returning to the first few."""
    return draw(st.randoms(use_true_random=True)).choice(list(options))


@st.composite
def spoilt_bytes(draw, sound, fragments=()):
    """Up to four stretches are cut, repeated, or replaced by noise or by one of `fragments`."""
    content = bytearray(sound)
    for _ in range(draw(st.integers(1, 4))):
        start = choose(draw, range(len(content) + 1))
        stop = start + draw(st.sampled_from([0, 1, 1, 2, 4, 12, len(content)]))
        stretch = bytes(content[start:stop])
        known = st.sampled_from([b"", stretch * 2, b"\xff" * len(stretch), *fragments])
        content[start:stop] = draw(known | st.binary(min_size=1, max_size=2))
    return bytes(content)


@st.composite
def spoilt_array(draw, sound):
    """With another type, shape or order, or with other values."""
    array = np.array(sound)
    way = draw(st.sampled_from(["one", "one", "all", "type", "shape", "shape"]))
    if way == "shape" or not array.size:
        rows = np.atleast_1d(array)
        shapes = [rows[:0], rows[1:], rows[..., :0], rows[..., 1:], rows[::-1], rows[None]]
        return choose(draw, [*shapes, rows.T, rows.ravel(), np.concatenate([rows, rows])])
    if way == "type":
        return _cast(array, choose(draw, DTYPES))
    place = choose(draw, range(array.size)) if way == "one" else slice(None)
    array.flat[place] = _cast(np.array(choose(draw, [*EDGES, array.size])), array.dtype)
    return array


def _cast(array, dtype):
    try:
        with np.errstate(all="ignore"):
            return array.astype(dtype)
    except (ArithmeticError, RuntimeWarning, TypeError, ValueError):
        return np.zeros(array.shape, dtype)


@st.composite
def spoilt_json(draw, sound):
    """One part, at any depth, is dropped, repeated, or replaced by another part or a new value."""
    whole = [deepcopy(sound)]
    places = [*_places(whole)]
    parent, key = choose(draw, places)
    way = draw(st.sampled_from(["new", "new", "other", "drop", "repeat"]))
    if way == "drop" and parent is not whole:
        del parent[key]
    elif way == "repeat" and isinstance(parent, list):
        parent.insert(key, parent[key])
    elif way == "other":
        other, its_key = choose(draw, places)
        parent[key] = deepcopy(other[its_key])
    else:
        parent[key] = draw(json_values)
    return whole[0]


def _places(parent):
    """Only the start of a long list of ids, which would crowd out all else."""
    for key in parent if isinstance(parent, dict) else range(len(parent)):
        if isinstance(parent[key], dict | list):
            yield from _places(parent[key])
        elif isinstance(key, int) and key > 3:
            continue
        yield parent, key


@st.composite
def spoilt_member(draw, archive, fragments=()):
    """A zip archive with right checksums, one of whose members is spoilt."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(result, "w") as new:
        victim = choose(draw, old.namelist())
        for name in old.namelist():
            content = old.read(name)
            new.writestr(
                name, draw(spoilt_bytes(content, fragments)) if name == victim else content
            )
    return result.getvalue()


def npz(arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def arrays_of(archive):
    with np.load(io.BytesIO(archive)) as arrays:
        return dict(arrays)


@st.composite
def spoilt_npz(draw, archive):
    """Spoilt as a zip file, in the bytes of a member, or in one array."""
    way = draw(st.sampled_from(["array", "array", "array", "drop", "member", "bytes"]))
    if way == "bytes":
        return draw(spoilt_bytes(archive))
    if way == "member":
        return draw(spoilt_member(archive, [b"-", b"(", b"'", b"9" * 12]))
    arrays = arrays_of(archive)
    name = choose(draw, arrays)
    sound = arrays.pop(name)
    return npz(arrays if way == "drop" else arrays | {name: draw(spoilt_array(sound))})
