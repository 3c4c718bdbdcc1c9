"""The manual's examples run, a page at a time, in a folder that holds a small shop's files."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastrec as fr
from fastrec.cli import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GOODS = ["milk", "bread", "pasta", "eggs", "butter", "tea", "coffee", "rice", "cheese", "POST"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    lines = fr.datasets.synthetic(customers=200, items=40, lines=6000, guests=0.05).to_frame()
    by_sales = lines["item"].value_counts().index
    ids = dict(zip(by_sales, GOODS + [f"item {n}" for n in range(30)], strict=False))
    lines["item"] = lines["item"].map(ids)
    lines["name"] = lines["item"].str.title()
    lines["customer"] = lines["customer"].astype("string").str.zfill(5)
    names = {"basket": "order_id", "customer": "customer_id", "time": "date"}
    lines["store"] = np.where(lines["basket"] % 3, "north", "south")
    lines.drop(columns="count").rename(columns=names).to_csv(tmp_path / "orders.csv", index=False)
    products = pd.DataFrame({"item": [*ids.values()], "price": np.arange(len(ids)) % 9 + 1.5})
    products["category"] = np.resize(["dairy", "bakery", "pantry", "drinks", "fuel"], len(ids))
    products.to_csv(tmp_path / "products.csv", index=False)
    lines[["store", "item"]].tail(100).to_csv(tmp_path / "stock.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page, folder):
    namespace = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(block, namespace)


def commands(page):
    """Its command lines, less the studies and the cluster, which have tests of their own."""
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    words = [shlex.split(line, comments=True) for line in lines if line.startswith("fastrec ")]
    return [each[1:] for each in words if "reproduce" not in each and "--ray" not in each]


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_command_examples(page, folder):
    fr.BoughtTogether().fit(fr.read("orders.csv")).save("shop.fastrec")
    for arguments in commands(page):
        assert run(arguments) == 0, arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_names_everything_public():
    text = (ROOT / "docs" / "api.md").read_text()
    methods = [name for name in dir(fr.Popularity) if not name.startswith("_")]
    missing = [name for name in [*fr.__all__, *methods] if not re.search(rf"`\S*\b{name}\b", text)]
    assert missing == []
