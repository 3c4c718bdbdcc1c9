"""The manual's examples run, a page at a time, in a folder that holds the example shop's files.

A `text` block straight after an example is its output, which must match but for the digits of
decimal numbers. In it, `...` stands for anything.
"""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

import fastrec as fr
from fastrec.cli import run

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M)
DECIMAL = re.compile(r"[-+]?\d+\.\d+")


@pytest.fixture(scope="module")
def shop_files(tmp_path_factory):
    """What docs/getting-started.md leaves the reader with."""
    folder, shop = tmp_path_factory.mktemp("shop"), fr.datasets.example_shop()
    for name, frame in shop._asdict().items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    baskets = fr.read(folder / "orders.csv", products=folder / "products.csv", drop_items=["POST"])
    fr.BasketRanker().fit(baskets).save(folder / "shop.fastrec")
    return folder


def examples(page):
    return EXAMPLE.findall(page.read_text())


def commands(block):
    """Its fastrec commands, less the studies and the cluster, which have tests of their own."""
    lines = block.replace("\\\n", "").splitlines()
    words = [shlex.split(line, comments=True) for line in lines if line.startswith("fastrec ")]
    return [each[1:] for each in words if "reproduce" not in each and "--ray" not in each]


def matches(shown, printed):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(
        DECIMAL.sub("#", shown), DECIMAL.sub("#", printed), flags
    )


def test_the_readme_example_needs_no_files_and_prints_what_is_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    [(code, shown)] = [example[1:] for example in examples(README) if example[0] == "python"]
    exec(code, {})
    assert capsys.readouterr().out == shown


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, shop_files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(shop_files, tmp_path / "shop"))
    namespace = {"__name__": "example"}
    for language, code, shown in examples(page):
        if language == "python":
            exec(code, namespace)
        elif not commands(code):
            continue
        else:
            for arguments in commands(code):
                assert run(arguments) == 0, arguments
        results, notes = capsys.readouterr()
        printed = results or notes
        assert not shown or matches(shown, printed), f"{code}\nprints\n{printed}"


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_names_everything_public():
    text = (ROOT / "docs" / "api.md").read_text()
    methods = [name for name in dir(fr.Popularity) if not name.startswith("_")]
    missing = [name for name in [*fr.__all__, *methods] if not re.search(rf"`\S*\b{name}\b", text)]
    assert missing == []
