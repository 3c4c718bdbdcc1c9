import pytest


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Shared by a fuzzer's examples, each of which overwrites the last one's file."""
    return tmp_path_factory.mktemp("fuzz")
