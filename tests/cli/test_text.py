import contextlib
import csv
import os

import pyarrow.parquet as pq
import pytest

import fastrec as fr

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)"]
PLAIN = ["-5", "a=b", "[red]x[/red]", "[/bad]", "\x1b[31mred", 'say "a, b"', "牛乳", "two\rlines"]
ESCAPED = {*PLAIN, *(f"'{text}" for text in FORMULAS)}


@pytest.fixture
def shop(tmp_path):
    """Each awkward text is a customer, an item and part of an item's name."""
    with (path := tmp_path / "shop.csv").open("w", newline="", encoding="utf-8") as file:
        lines = [(text, text, f"{text} name") for text in FORMULAS + PLAIN]
        csv.writer(file).writerows([("customer", "item", "product_name"), *lines])
    fr.Popularity().fit(fr.read(path)).save(tmp_path / "m")
    return path


def test_csv_holds_no_formula(cli, shop):
    many = cli("recommend", "m", "--all-customers", "-n", 99)
    assert set(many.column("customer")) == ESCAPED
    one = cli("recommend", "m", "-n", 99, "--format", "csv")
    for result in many, one, cli("inspect", shop, "--top", 99, "--format", "csv"):
        assert set(result.column("item")) == ESCAPED
        assert "'=1+1 name" in result.column("name")


def test_negative_scores_stay_numbers(cli, orders):
    cli("fit", orders, "-o", "m", "-m", "als")
    for who in "--all-customers", "i06":
        scores = cli("recommend", "m", who, "-n", 99, "--format", "csv").column("score")
        assert min(map(float, scores)) < 0


def test_json_and_parquet_are_untouched(cli, shop):
    cli("recommend", "m", "--all-customers", "-n", 99, "-o", "o.parquet")
    assert set(pq.read_table("o.parquet")["item"].to_pylist()) == {*FORMULAS, *PLAIN}
    for who in ["--all-customers"], []:
        rows = cli("recommend", "m", *who, "-n", 99, "--format", "json").json
        assert {row["item"] for row in rows} == {*FORMULAS, *PLAIN}


def test_tables_notes_and_errors_show_text_as_it_is(cli, shop):
    awkward = "[/bad]\x1b[31m"
    for line in (
        ["inspect", shop, "--top", 99],
        ["fit", shop, "-o", "m", "-m", "popularity", "--drop-item", awkward],
        ["recommend", "m", "-n", 99],
        ["recommend", "m", "--all-customers", "-n", 99, "--format", "table"],
        ["similar", "m", awkward],
        ["inspect", awkward],
        ["inspect", shop, "--format", awkward],
    ):
        _, out, err = cli(*line)
        assert "[/bad]" in out + err
        assert r"\x1b[31m" in out + err
        assert not {"\x1b", "\r"} & set(out + err)


@pytest.mark.parametrize("who", [["--all-customers"], []])
def test_csv_on_a_terminal_holds_no_escape_code(start, shop, who):
    screen, terminal = os.openpty()
    shown = b""
    with start("recommend", "m", *who, "-n", 99, "--format", "csv", stdout=terminal):
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert rb"\x1b[31mred" in shown
    assert b"\x1b" not in shown
