"""A spoilt export, product table or list file is read, or refused with its name."""

import gzip
import io
import itertools
import re

import pandas as pd
import pytest
from fuzzing import fuzzer, may_refuse
from hypothesis import strategies as st
from mutations import choose, spoilt_bytes, spoilt_member

import fastrec as fr
from fastrec.cli.list_files import read_item_lists

ORDERS = pd.DataFrame(
    {
        "order_id": [1, 1, 2, 2, 3, 3],
        "customer_id": ["007", "007", "8", "8", None, None],
        "date": pd.to_datetime(["2024-01-13 10:30", "2024-01-14 00:00", "2024-02-01 23:59"]).repeat(
            2
        ),
        "item": ["milk", "tea", "milk", "jam", "tea", "jam"],
        "name": ["Milk, 1 l", 'Tea "A"', "Milk, 1 l", "Crème", 'Tea "A"', "Crème"],
        "quantity": [1, 2, 1, -1, 3, 1],
        "price": [1.5, 2, 1.5, 3, 2, 3],
        "status": ["paid", "paid", "paid", "paid", "cancelled", "cancelled"],
        "store": ["north", "north", "south", "south", "north", "north"],
    }
)
TEXTS = [
    ORDERS.to_csv(index=False),
    ORDERS.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
    ORDERS.to_csv(sep="\t", lineterminator="\r\n", date_format="%Y-%m-%dT%H:%M:%S+02:00"),
    ORDERS.to_csv(index=False, date_format="%b %d, %Y %I:%M %p"),
    ORDERS.to_json(orient="records", lines=True, date_format="iso"),
    ORDERS.to_json(orient="records", date_format="iso"),
    '{"id": 1, "items": [{"sku": "milk", "qty": 2}]}\n{"id": 2, "items": [{"sku": "tea"}]}\n',
    "order_id,time,items\n1,1705141800,milk|tea\n2,1705228200,\"['milk', 'jam']\"\n",
    "order_id,milk,tea,jam\n1,1,0,1\n2,0,1,1\n3,1,1,0\n",
    "customer,visit,item\n1,1,10\n1,2,11\n2,1,10\n2,1,12\n",
    "milk,tea\nmilk,jam,tea\njam\n",
    "1 2 3\n2 3\n4 1\n",
]
PRODUCTS = "item,category,price,launched\nmilk,dairy,1.50,2023-05-01\ntea,drinks,2,\njam,,3,\n"
LISTS = [
    "milk\ntea\n",
    "item,price\nmilk,1\ntea,2\n",
    "customer,item\n007,milk\n,tea\n8,jam\n",
    "Store No.,item,stock\nnorth,milk,3\nsouth,tea,0\nsouth,milk,1\n",
    '{"customer": "007", "items": ["milk", "tea"]}\n',
]
CELLS = ["", " ", "NULL", "nan", "inf", "-0", "1e999", "1e18", "9" * 20, "9" * 400, "1,5", "٣", "²"]
CELLS += ["0000-00-00", "9999-12-31", "2024-02-30", "1/2/03", "24:60", "+99:99", "true", "[]", "{}"]
SYNTAX = [*"\"',;\t|\n\r\0\\[]{}:-.\ufeff", "\\ud800", "sep=;\n", "item", "null", "[" * 2000]
FRAGMENTS = [text.encode() for text in CELLS + SYNTAX]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@st.composite
def spoilt_text(draw, texts):
    """Whole cells are replaced, or bytes anywhere."""
    text = choose(draw, texts)
    if draw(st.booleans()):
        encoding = draw(st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        return draw(spoilt_bytes(text.encode(encoding), FRAGMENTS))
    pieces = re.split(r"([,;\t\r\n])", text)
    for _ in range(draw(st.integers(1, 4))):
        pieces[choose(draw, range(0, len(pieces), 2))] = choose(draw, CELLS + pieces[::2])
    return "".join(pieces).encode()


def written_by(write):
    write(file := io.BytesIO())
    return file.getvalue()


def read_or_refuse(path, content):
    path.write_bytes(content)
    with may_refuse(naming=path.name):
        baskets = fr.read(path)
        assert baskets.to_frame()["count"].sum() == baskets.n_lines > 0
        assert repr(baskets)


@fuzzer
def test_spoilt_text(folder, data):
    read_or_refuse(folder / "export", data.draw(spoilt_text(TEXTS)))


PACKED = [
    written_by(ORDERS.to_parquet),
    written_by(lambda file: ORDERS.to_csv(file, index=False, compression="zip")),
    written_by(lambda file: ORDERS.to_csv(file, index=False, compression="xz")),
    gzip.compress(TEXTS[0].encode(), mtime=0),
]
WORKBOOK = written_by(lambda file: ORDERS.to_excel(file, index=False))


@fuzzer
def test_spoilt_binary_files(folder, data):
    packed = spoilt_bytes(choose(data.draw, [*PACKED, WORKBOOK]))
    read_or_refuse(folder / "export", data.draw(packed | spoilt_member(WORKBOOK, FRAGMENTS)))


@fuzzer
def test_spoilt_product_tables(folder, data):
    (path := folder / "table").write_bytes(data.draw(spoilt_text([PRODUCTS])))
    with may_refuse(naming=path.name):
        assert {"milk", "tea"} <= {*fr.read(ORDERS, products=path).items}


@pytest.fixture(scope="module")
def model():
    return fr.Popularity().fit(fr.read(ORDERS))


@fuzzer
def test_spoilt_list_files(folder, model, data):
    (path := folder / "list").write_bytes(data.draw(spoilt_text(LISTS)))
    with may_refuse(naming=path.name):
        lists = read_item_lists(path, {}, data.draw(st.booleans()), model)
        items = itertools.chain(lists.shared, *lists.own.values())
        assert all(isinstance(item, int | str) for item in items)
