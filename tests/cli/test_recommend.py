import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import fastrec as fr
from fastrec.serving import batches

CSV = "--format", "csv"


def test_one_cart_is_the_librarys_answer_in_every_format(cli, saved):
    top = fr.load(saved).recommend(["i06", "i10"], "00007", n=4)
    asked = "recommend", saved, "i06", "i10", "--customer", "00007", "-n", 4
    assert cli(*asked, *CSV).column("item") == top.items
    rows = cli(*asked, "--format", "json").json
    assert [row["name"] for row in rows] == top.names
    assert [row["score"] for row in rows] == pytest.approx(top.scores)
    table = cli(*asked)
    assert [line.split()[1] for line in table.out.splitlines()] == ["item", *top.items]
    assert table.err == ""
    assert cli(*asked, "-o", "one.parquet").out == ""
    assert pq.read_table("one.parquet")["item"].to_pylist() == top.items


def test_unknown_ids_are_named(cli, saved, file):
    result = cli("recommend", saved, "i06", "postage", "--customer", "7", *CSV)
    assert result.column("item")[0] == "i07"
    assert "'postage'. Did you mean POST (Postage)?" in result.err
    assert "unknown customer, served from the cart alone: '7'" in result.err
    carts = file("carts.csv", "cart,customer,item\na,nobody,i06\na,nobody,nothing\n")
    err = cli("recommend", saved, "--carts", carts).err
    assert "'nobody'" in err
    assert "'nothing'" in err


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
def test_all_customers_in_several_batches(cli, saved, monkeypatch, suffix):
    monkeypatch.setattr(batches, "PIECE_ROWS", 21)
    assert cli("recommend", saved, "--all-customers", "-n", 3, "-o", f"o.{suffix}").status == 0
    written = {
        "csv": lambda: pd.read_csv("o.csv", dtype={"customer": str}),
        "parquet": lambda: pd.read_parquet("o.parquet"),
        "json": lambda: pd.DataFrame(json.loads(Path("o.json").read_text())),
    }[suffix]()
    expected = fr.load(saved).recommend_batch(n=3)
    assert list(written) == ["customer", "rank", "item", "name", "score"]
    pd.testing.assert_frame_equal(written, expected[list(written)], check_dtype=False)


def test_batches_of_guests_and_empty_batches_share_one_schema(cli, saved, file, monkeypatch):
    monkeypatch.setattr(batches, "PIECE_ROWS", 1)
    carts = file("carts.csv", "cart,customer,item\na,,i07\nb,,i06\nc,00007,i06\n")
    cli("recommend", saved, "--carts", carts, "--candidate", "i07", "-o", "o.parquet")
    table = pq.read_table("o.parquet", columns=["cart", "customer", "item"])
    assert table.to_pydict() == {
        "cart": ["b", "c"],
        "customer": [None, "00007"],
        "item": ["i07", "i07"],
    }


def test_long_whole_number_ids_survive(cli):
    big = 2**62 + 1
    frame = pd.DataFrame({"customer": [big, big, 5, 5], "item": [big, 1, big, 2]})
    fr.Popularity().fit(fr.read(frame)).save("m")
    cli("recommend", "m", "--all-customers", "-n", 1, "-o", "o.parquet")
    assert pq.read_table("o.parquet").to_pydict()["customer"] == [5, big]
    assert cli("recommend", "m", 1, "-n", 1).out.split()[4] == str(big)


def test_carts_without_ids_count_from_one(cli, saved, file):
    result = cli("recommend", saved, "--carts", file("carts.csv", "i06\ni11,zz\n"), "-n", 1)
    assert [(row["cart"], row["item"]) for row in result.rows] == [("1", "i07"), ("2", "i10")]


def test_limits(cli, saved, file, orders):
    def offered(*options):
        return set(cli("recommend", saved, "-c", "00007", "-n", 99, *options, *CSV).column("item"))

    everything, frame = offered(), fr.read(orders).to_frame()
    bought = set(frame.item[frame.customer == "00007"])
    assert offered("--repeats", "only") == bought
    assert offered("--repeats", "exclude") == everything - bought
    assert everything - offered("--sold-within", 100) == {"old"}
    listed = file("list.txt", "i01\ni02\n")
    assert everything - offered("--exclude", "i03", "--exclude-file", listed) == {
        "i01",
        "i02",
        "i03",
    }
    assert offered("--candidate", "i03", "--candidates-file", listed) == {"i01", "i02", "i03"}
    assert "none of the candidates" in cli("recommend", saved, "--candidate", "zz").error


def test_exclusions_by_customer_and_for_everyone(cli, saved, file):
    rules = file("never.csv", "customer,item\n00007,i01\n00008,i02\n,i03\n")
    options = ["--exclude-file", rules, "--exclude", "i04"]
    options += ["--candidates-file", file("stock.txt", "i01\ni02\ni03\ni04\n")]
    rows = cli("recommend", saved, "--all-customers", *options).rows
    for customer, items in {"00007": {"i02"}, "00008": {"i01"}, "00009": {"i01", "i02"}}.items():
        assert {row["item"] for row in rows if row["customer"] == customer} == items
        assert set(cli("recommend", saved, "-c", customer, *options, *CSV).column("item")) == items


def test_candidates_by_customer(cli, saved, file):
    def offered(text, *options):
        asked = "--candidates-file", file("own.csv", text), *options
        lists = {}
        for row in cli("recommend", saved, "--all-customers", *asked).rows:
            lists.setdefault(row["customer"], set()).add(row["item"])
        for customer in "00007", "00009":
            one = cli("recommend", saved, "-c", customer, *asked, *CSV)
            assert set(one.column("item")) == lists.get(customer, set())
        return lists

    own = "customer,item\n00007,i01\n00007,i02\n00008,i03\n"
    assert offered(own) == {"00007": {"i01", "i02"}, "00008": {"i03"}}
    assert offered(own, "--exclude", "i01") == {"00007": {"i02"}, "00008": {"i03"}}
    with_everyone = offered(own + ",i04\n", "--candidate", "i05")
    assert with_everyone["00008"] == {"i03", "i04", "i05"}
    assert with_everyone["00009"] == {"i04", "i05"}


@pytest.mark.parametrize("flag", ["--candidates-file", "--exclude-file"])
@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("store,sku\nN,i01\nS,i02\n", "'store'"),
        ("sku,BranchCode,stock\ni01,1,3\ni02,2,4\n", "'BranchCode'"),
        ("customer,item,store_id\n00007,i01,1\n00007,i02,2\n", "'store_id'"),
        ("sku,butik\ni01,N\ni01,S\ni02,S\n", "'butik'"),
        ("cart,item\na,i01\nb,i02\n", "column of carts"),
        ("store,sku\nN,i01\nN,i02\n", None),
        ("sku,supplier,price\ni01,Acme,2\ni02,Own,3\n", None),
    ],
)
def test_a_column_that_divides_a_list_is_refused(cli, saved, file, flag, text, refusal):
    result = cli("recommend", saved, "-n", 99, flag, file("list.csv", text), *CSV)
    if refusal:
        assert refusal in result.error
    else:
        assert ({"i01", "i02"} <= {*result.column("item")}) == (flag == "--candidates-file")


def test_candidates_that_may_be_unavailable_are_refused(cli, saved, file):
    stock = file("stock.csv", "sku,discontinued\ni01,yes\ni02,no\n")
    assert "'discontinued'" in cli("recommend", saved, "--candidates-file", stock).error


def test_ids_are_matched_however_a_file_spells_them(cli, file):
    frame = pd.DataFrame({"customer": [17850, 17850, 5], "item": [1, 2, 3]})
    fr.Popularity().fit(fr.read(frame)).save("m")
    never = "--exclude-file", file("never.csv", "customer,item\n17850.0,1.0\n9.5,2.5\n")
    rows = cli("recommend", "m", "--all-customers", *never).rows
    assert [row["item"] for row in rows if row["customer"] == "17850"] == ["2", "3"]
    assert cli("recommend", "m", "2.0", "-c", "17850", *never, *CSV).column("item") == ["3"]


def test_history(cli, saved, file):
    asked = "recommend", saved, "--repeats", "only", *CSV
    new = file("new.csv", "who,item\nann,i20\n")
    result = cli(*asked, "-c", "ann", "--history", new, "--customer-column", "who")
    assert result.column("item") == ["i20"]
    known = "-c", "00007", "--history", file("known.csv", "customer,item\n00007,i21\n")
    assert "--replace-history" in cli(*asked, *known).error
    assert cli(*asked, *known, "--replace-history").column("item") == ["i21"]


def test_explain(cli, orders, saved):
    cli("fit", orders, "-o", "m")
    asked = "recommend", "m", "i06", "-c", "00007", "-n", 1, "--explain"
    (row,) = cli(*asked, *CSV).rows
    reasons = fr.load("m").explain(["i06"], "00007", row["item"]).reasons
    assert "goes with 'Thing 6'" in row["why"]
    assert all(reason.text in row["why"] and reason.text in cli(*asked).out for reason in reasons)
    assert "--model ranker" in cli("recommend", saved, "i06", "--explain").error
    assert "one cart" in cli("recommend", "m", "--all-customers", "--explain").error


@pytest.mark.parametrize("command", ["similar", "bought-with"])
def test_the_lists_for_one_item(cli, saved, command):
    assert cli(command, saved, "i06", "-n", 1, *CSV).column("item") == ["i07"]
    assert "i07" not in cli(command, saved, "i06", "--exclude", "i07", *CSV).column("item")
    assert "does not know the item 'zz'" in cli(command, saved, "zz").error


@pytest.mark.parametrize("name", ["ranker", "als", "hybrid", "bsfm", "rules"])
def test_one_cart_loads_no_heavy_library(cli, start, orders, name):
    assert cli("fit", orders, "-o", "m", "--model", name).status == 0
    process = start("recommend", "m", "i06", "-c", "00007", python=["-X", "importtime"])
    out, err = process.communicate()
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in err.splitlines()}
    assert len(out.splitlines()) == 11
    assert "numpy" in loaded
    assert not loaded & {"numba", "matplotlib", "pandas", "pyarrow", "scipy"}


def test_stock_lists_and_an_empty_table_of_exclusions(cli, saved, file):
    def offered(*options):
        cli("recommend", saved, "i01", "-n", "99", *options, "-o", "o.parquet")
        return set(pq.read_table("o.parquet")["item"].to_pylist())

    stock = file("stock.csv", "sku,name,quantity\ni07,Tea,3\ni06,Rice,0\ni05,Jam,1\n")
    assert offered("--candidates-file", stock) == {"i07", "i05"}
    assert offered() - offered("--exclude-file", stock) == {"i07", "i06", "i05"}
    assert offered("--exclude-file", file("none.csv", "customer,item\n")) == offered()


def test_lists_with_other_columns_and_our_own_output(cli, file):
    orders = file("n.csv", "order,customer,item\n1,+44,1\n1,+44,=2\n2,b,3\n2,b,5\n")
    cli("fit", orders, "-o", "n.fastrec", "-m", "popularity")

    def offered(*options):
        cli("recommend", "n.fastrec", "--all-customers", *options, "-o", "o.parquet")
        return set(pq.read_table("o.parquet")["item"].to_pylist())

    assert offered("--candidates-file", file("s.csv", "sku,stock\n1,0\n3,5\n")) == {"3"}
    assert offered("--exclude-file", file("r.csv", "rank,item,score\n1,3,5\n")) == {"1", "=2", "5"}
    cli("recommend", "n.fastrec", "--all-customers", "-o", "mail.csv")
    assert offered("--exclude-file", "mail.csv") == set()
    typo = file("t.csv", "customer,item\nB,1\n")
    assert "unknown: 'B'" in cli("recommend", "n.fastrec", "-c", "b", "--exclude-file", typo).err
