"""The kernels share one namespace, so each file states which others it needs."""

import re
from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[1] / "kernels"
FILES = re.findall(r'include "(.*)\.pxi"', (KERNELS / "single.pxi").read_text())
EVERYWHERE = "core/simd"


def source(name):
    return (KERNELS / f"{name}.pxi").read_text()


def code(name):
    return re.sub(r'""".*?"""|#.*?$', "", source(name), flags=re.DOTALL | re.MULTILINE)


def defined(name):
    """Functions, types and constants at the top level, and the members of enums and externs."""
    text = code(name)
    functions = re.findall(r"^(?:cdef|def) [^=:(\n]*?(\w+)\(", text, re.MULTILINE)
    capitals = re.findall(r"^cdef (?:class|struct|enum) (\w+)", text, re.MULTILINE)
    for block in re.findall(r"^cdef (?:enum|extern).*:\n((?:(?: .*)?\n)+)", text, re.MULTILINE):
        functions += re.findall(r"(\w+)\(", block)
        capitals += re.findall(r"^ +([A-Z_]+)\b", block, re.MULTILINE)
    for line in re.findall(r"^cdef .*=.*", text, re.MULTILINE):
        capitals += re.findall(r"\b([A-Z_]+) =", line)
    return {*functions, *capitals}


def used(name):
    calls = re.sub(r"^ *c?def [^=(\n]*\(", "", code(name), flags=re.MULTILINE)
    return {*re.findall(r"(?<![.\w])(\w+)\(", calls), *re.findall(r"\b[A-Z]\w+", code(name))}


def needed(name):
    others = [other for other in FILES if other not in (name, EVERYWHERE)]
    return [other for other in others if used(name) & defined(other)]


def test_every_file_is_compiled():
    assert {f"{path.parent.name}/{path.stem}" for path in KERNELS.glob("*/*.pxi")} == set(FILES)


@pytest.mark.parametrize("name", FILES)
def test_a_file_states_what_it_needs_and_comes_after_that(name):
    stated = re.search(r"^# Needs: (.*?)\.$", source(name), re.DOTALL | re.MULTILINE)
    assert re.findall(r"\w+/\w+", stated[1] if stated else "") == needed(name)
    assert set(needed(name)) <= set(FILES[: FILES.index(name)])
