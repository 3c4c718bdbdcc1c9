"""`help()` is enough: every public name is described, and every example in the package runs."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import fastrec as fr
from fastrec.data.reading import Options

PACKAGE = Path(fr.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestFinder().find(import_module(module))
    assert examples
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert [each.name for each in examples if runner.run(each).failed] == []


def public_objects():
    """By name, the functions and classes, and the methods and properties of the classes."""
    found = {}
    for module in (fr, fr.datasets):
        for value in (getattr(module, name) for name in module.__all__):
            if not inspect.ismodule(value):
                found[value.__qualname__] = value
            for name, member in inspect.getmembers(value) if inspect.isclass(value) else ():
                function = member.fget if isinstance(member, property) else member
                if not name.startswith("_") and inspect.isroutine(function):
                    found[function.__qualname__] = member
    return {name: each for name, each in found.items() if is_ours(each)}


def is_ours(value):
    return getattr(value, "fget", value).__module__.startswith("fastrec.")


def sections(value):
    """The text under each heading of a NumPy-style docstring, with the summary under ""."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(value.__doc__ or ""), flags=re.M)
    return dict(zip(["", *parts[1::2]], parts[::2], strict=True))


def names_in(section):
    """Those of entries such as `where, where_not : mapping`, which have text below them."""
    entries = re.findall(r"^(\S.*?)(?: : .*)?\n +\S", section, re.M)
    return {name.strip(" *") for entry in entries for name in entry.split(",")}


def parameters_of(value):
    if value is fr.read:
        return {"source", *Options.__annotations__}
    return {*inspect.signature(value).parameters} - {"self"}


@pytest.mark.parametrize("name", PUBLIC := public_objects())
def test_a_public_name_has_its_parameters_result_and_an_example(name):
    value = PUBLIC[name]
    parts = sections(value)
    assert parts[""].strip()
    assert ">>> " in parts.get("Examples", "")
    if isinstance(value, property):
        return
    if "Parameters" not in parts and inspect.isclass(value):  # a result, which users do not make
        assert names_in(parts.get("Attributes", "")) >= parameters_of(value)
    else:
        assert names_in(parts.get("Parameters", "")) == parameters_of(value)
    if not inspect.isclass(value) and value.__annotations__["return"] not in (None, "None"):
        assert "Returns" in parts


def test_the_reference_lists_every_public_name():
    pages = (Path(__file__).parent.parent / "docs" / "reference").glob("*.rst")
    listed = {*re.findall(r"\w+", "".join(page.read_text() for page in pages))}
    methods = {name for name in dir(fr.Popularity) if not name.startswith("_")}
    elsewhere = {"threads", "seed", "catalogue", "job"}  # settings, and what may change
    assert {*fr.__all__, *fr.datasets.__all__, *methods} - elsewhere - listed == set()
