"""The examples in the layer's docstrings run."""

import doctest
import importlib
import pkgutil

import pytest

from fastrec import implicit

MODULES = [
    importlib.import_module(each.name)
    for each in pkgutil.walk_packages(implicit.__path__, "fastrec.implicit.")
]
EXAMPLES = [
    test for module in MODULES for test in doctest.DocTestFinder().find(module) if test.examples
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example(example):
    assert doctest.DocTestRunner().run(example).failed == 0
