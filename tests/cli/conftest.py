import csv
import io
import json
import random
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import pytest

import fastrec as fr
from fastrec.cli import run


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def column(self, name):
        return [row[name] for row in self.rows]

    @property
    def error(self):
        """The one line that a failure ends with."""
        *before, last = self.err.splitlines()
        assert self.status != 0
        assert last.startswith("error: ")
        assert not any(line.startswith(("error", "Traceback")) for line in before)
        return last


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FASTREC_TRACEBACK", raising=False)
    return lambda *arguments: Result(run([*map(str, arguments)]), *capsys.readouterr())


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Start a command line as a process of its own."""
    monkeypatch.setenv("PYTHONPATH", str(Path(fr.__file__).parents[1]))

    def popen(*arguments, python=(), **options):
        command = [sys.executable, *python, "-m", "fastrec", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=tmp_path, text=True, **pipes | options)

    return popen


@pytest.fixture(scope="session")
def orders(tmp_path_factory):
    """600 orders over 60 items. Each holds a pair, such as i06 and i07, and two other items.
    Every fifth is a guest's, and only the first holds `old`."""
    draw = random.Random(0)
    lines = ["order_id,customer_id,date,item,name", "0,,2024-01-01,old,Old stock"]
    for order in range(600):
        customer = f"{draw.randrange(40):05}" if order % 5 else ""
        day, pair = date(2024, 1, 1) + timedelta(order // 4), 2 * draw.randrange(30)
        items = [pair, pair + 1, *draw.sample(range(60), 2)]
        lines += [f"{order},{customer},{day},i{item:02},Thing {item}" for item in items]
        lines += [f"{order},{customer},{day},POST,Postage"] * (order % 3 == 0)
    path = tmp_path_factory.mktemp("shop") / "orders.csv"
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="session")
def saved(orders):
    fr.BoughtTogether().fit(fr.read(orders)).save(path := orders.with_name("shop.fastrec"))
    return path


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write
