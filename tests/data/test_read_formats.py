import bz2
import datetime
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from fastrec.data.reading import read, text

CLEAN = """order_id,customer_id,date,item,quantity,note
1001,00123,2024-01-15,milk,1,a
1001,00123,2024-01-15,Bière,2,b
1002,,2024-01-16,NA,1,c
1003,00456,2024-02-20,milk,1,d
1004,00456,2024-02-21,tea,-1,e
"""
EXPECTED = [("00123", ["Bière", "milk"]), (None, ["NA"]), ("00456", ["milk"])]
HEADER, BODY = CLEAN.split("\n", 1)


def frame():
    return pd.read_csv(io.StringIO(CLEAN), dtype={"customer_id": str}, keep_default_na=False)


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace(";2;", ";0,5;"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "excel unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed": CLEAN.replace("è", "e\u0300"),
    "titles": "Orders, January\nDate:,2024-03-01\n\n" + CLEAN,
    "title in utf-16": ("Orders\n\n" + CLEAN).encode("utf-16"),
    "blank rows": CLEAN.replace("c\n", "c\n\n   \n,,,,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces and quotes": CLEAN.replace(",a", ', "a, z"'),
    "header words": "Order ID,CUSTOMER NO.,Order Date,Item,Qty (pcs),Note\n" + BODY,
    "german": "Bestellnummer,Kundennummer,Datum,Artikel,Menge,Notiz\n" + BODY,
    "total": CLEAN + "Total,,,,4,\n",
    "total under items": CLEAN + ",,,Grand Total,4,\n",
    "short total": CLEAN + "Total,4\nExported by the till\n",
    "header again": CLEAN.replace("1003", HEADER + "\n1003"),
    "short rows": CLEAN.replace(",c\n", "\n"),
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "line break in a cell": CLEAN.replace(",a", ',"ring\nthe bell, twice"'),
    "guarded zeros": CLEAN.replace("00123", '"=""00123"""'),
    "merged cells": CLEAN.replace("1001,00123,2024-01-15,B", ",,,B"),
    "order fields once": CLEAN.replace("1001,00123,2024-01-15,B", "1001,,,B"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped({"a.csv": CLEAN, "__MACOSX/._a.csv": "x", "README.txt": "x"}),
    "json lines": frame().to_json(orient="records", lines=True),
    "json": frame().to_json(orient="records", indent=1),
    "parquet": frame().to_parquet(),
}


@pytest.mark.parametrize("variant", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(write, contents, variant):
    baskets = read(write(SAVED[variant]))
    assert contents(baskets) == EXPECTED
    assert baskets.counts.tolist() == [1, 1, 1, 1]
    assert str(baskets.times[-1]) == "2024-02-20T00:00:00"
    assert baskets.n_lines + sum(baskets.report.left_out.values()) == baskets.report.lines


@pytest.mark.parametrize(
    "convert",
    [
        lambda f: f,
        lambda f: f.astype("category"),
        lambda f: f.astype(object),
        lambda f: f.set_index("order_id"),
        lambda f: f.assign(date=pd.to_datetime(f["date"]), extra=[{}, 1, "a", None, [2]]),
        lambda f: f.to_dict("list"),
        lambda f: f.to_dict("records"),
        lambda f: [f[:1], f[1:]],
        lambda f: io.StringIO(f.to_csv()),
        pa.Table.from_pandas,
    ],
)
def test_sources_in_memory(contents, convert):
    mine = frame()
    assert contents(read(convert(mine))) == EXPECTED
    assert mine.equals(frame())


@pytest.mark.parametrize(
    ("encoding", "items"),
    [
        *(("cp1252", [item]) for item in ["piña", "Müsli", "CRÈME", "Voucher £10", "20°", "pão"]),
        ("cp1250", ["masło", "jabłka", "mąka", "śmietana", "żurek", "wędlina"]),
        ("cp1251", ["молоко", "хлеб"]),
        ("cp932", ["牛乳", "おにぎり"]),
        ("utf-8", ["é"]),
    ],
)
@pytest.mark.parametrize("plain_lines", [1, 20_000])
def test_encodings(write, encoding, items, plain_lines):
    lines = "order,item\n" + "1,milk\n" * plain_lines + "".join(f"2,{item}\n" for item in items)
    assert set(read(write(lines, encoding=encoding)).items) == {"milk", *items}


def test_padded_fields_under_a_big5_header(write, contents):
    header = "日期;會員卡號;年齡;區域;商品分類;商品代號;數量;成本;銷售\n"
    line = "2000-11-01 00:00:00;00046855  ;D ;E ;110411;4710085120468;3;51;57\n"
    path = write(header + line, "D11", "big5")
    assert contents(read(path)) == [("00046855", ["4710085120468"])]
    assert list(read(path, item="#5").items) == ["110411"]


def test_a_line_break_in_a_cell_far_down(write, monkeypatch):
    lines = "order,item,note\n" + "1,milk,\n" * 20 + '2,tea,"x\n9,fake,y"\n' + "3,jam,\n" * 9
    for block in range(40, 54):
        monkeypatch.setattr(text, "MAX_LINE_BYTES", block)
        assert list(read(write(lines)).items) == ["jam", "milk", "tea"]


def test_excel(tmp_path, contents):
    day = datetime.date(2024, 1, 2)
    rows = [
        ["Sales report"],
        [],
        ["Order", "Customer", "Date", "Time", "Item"],
        [1, 17850, day, datetime.time(9, 30), 4710199010372],
        [1, 17850, day, datetime.time(9, 30), "007"],
    ]
    baskets = read(workbook(tmp_path / "a.xlsx", About=[["Made today"]], Sales=rows))
    assert contents(baskets) == [("17850", ["007", "4710199010372"])]
    assert str(baskets.times[0]) == "2024-01-02T09:30:00"

    two = workbook(tmp_path / "b.xlsx", Sales=rows, Returns=rows)
    with pytest.raises(ValueError, match=r"'Sales', 'Returns'.*sheet"):
        read(two)
    assert len(read(two, sheet="Sales")) == 1
    with pytest.raises(ValueError, match=r"row 6.*lost digits"):
        read(workbook(tmp_path / "c.xlsx", Sales=[*rows, [2, 1234567890123456789, day, None, "a"]]))


def test_long_numbers_in_json(write, contents):
    ids = [1234567890123456789, 9934567890123456789, None]
    lines = "\n".join(
        json.dumps({"order": n, "customer": id, "sku": "a"}) for n, id in enumerate(ids)
    )
    assert [c for c, _ in contents(read(write(lines)))] == [str(ids[0]), str(ids[1]), None]


def test_nested_orders(write, contents):
    orders = [
        {
            "id": 7,
            "customer": {"id": "c1"},
            "line_items": [
                {"id": 1, "sku": "a", "quantity": 1},
                {"id": 2, "sku": "b", "quantity": 0},
            ],
        },
        {"id": 8, "customer": None, "line_items": [{"id": 3, "sku": "b", "quantity": 2}]},
    ]
    for source in (write("\n".join(map(json.dumps, orders))), pa.Table.from_pylist(orders)):
        assert contents(read(source)) == [("c1", ["a"]), (None, ["b"])]


@pytest.mark.parametrize(
    "saved",
    [
        "milk,bread,tea\nbread\ntea,milk \n",
        "milk;bread;tea\nbread;;\ntea;milk;\n",
        "Item 1,Item 2,Item 3\nmilk,bread,tea\nbread,,\ntea,milk,\n",
        "0,1,2\nmilk,bread,tea\nbread,,\ntea,milk,\n",
        "items\nmilk,bread,tea\nbread\ntea,milk\n",
        'order,items\n1,"milk, bread, tea"\n2,bread\n3,"tea, milk"\n',
        "order,items\n1,milk|bread|tea\n2,bread\n3,tea|milk\n",
        "order,item1,item2,item3\n1,milk,bread,tea\n2,bread,,\n3,tea,milk,\n",
        "order,products\n1,\"['milk', 'bread', 'tea']\"\n2,['bread']\n3,\"['tea', 'milk']\"\n",
        '["milk","bread","tea"]\n["bread"]\n["tea","milk"]\n',
        '{"basket":["milk","bread","tea"]}\n{"basket":["bread"]}\n{"basket":["tea","milk"]}\n',
    ],
)
def test_a_basket_per_line(write, contents, saved):
    expected = [["bread", "milk", "tea"], ["bread"], ["milk", "tea"]]
    assert [items for _, items in contents(read(write(saved)))] == expected


@pytest.mark.parametrize("title", ["", "Till export\n\n", "Exported:,2024-03-01\nShop:,North\n"])
def test_baskets_under_a_title(write, title):
    baskets = read(write(title + "milk,date,tea\ndate\ntea,milk\n" * 3))
    assert (len(baskets), list(baskets.items)) == (9, ["date", "milk", "tea"])


def test_numbers_between_spaces(write):
    assert read(write("1 2 30 \n2 \n4 30 \n")).sizes.tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("", "is empty"),
        (HEADER, "no lines"),
        (HEADER + "\n1,2,2024-01-01,milk,0,\n", "no purchases"),
        ("who,what\nann,milk\nbob,tea\n", "item.*'who', 'what'"),
        ("Report\nwho,what\nann,milk\nbob,tea\n", "item.*'who', 'what'"),
        ("u1,milk\nu1,tea\nu2,milk\n", "basket='#1' and item='#2'"),
        ("item,quantity\nmilk,1\n", "basket"),
        ("order,item_id,article_id\n1,a,b\n", "'item_id', 'article_id'.*item"),
        (CLEAN.replace("NA", "nuts, salted"), "line 4: 7 fields"),
        (CLEAN + "1005,004", "line 7: 2 fields"),
        (CLEAN.replace("Bière", '"12 inch'), "line 3.*quote"),
        (CLEAN.replace(",b", ',"b'), "line 3.*quote"),
        (CLEAN.replace(",2,", ",inf,"), "line 3.*'inf' is not a number"),
        (CLEAN.replace("NA", "4.7102E+12"), "line 4.*lost digits"),
        (CLEAN.replace("NA", "x" * 1001), "line 4.*limit"),
        (CLEAN.encode("utf-8-sig") + b"5,1,2024-03-01,caf\xe9,1,\n", "encoding"),
        (CLEAN.encode() + b"5,1,2024-03-01,caf\xe9,1,\n", "encoding"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (SAVED["parquet"][:-20], "cut short"),
        (SAVED["zip"][:-20], "cut short"),
        (SAVED["json lines"][:-9], "line 5: not valid JSON"),
        ("<!DOCTYPE html><p>Please log in", "web page"),
        (bytes(range(256)) * 9, r"orders\.csv"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_bad_files_get_one_line_that_names_the_cause(write, saved, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(write(saved))
    assert str(caught.value).isprintable()


def test_bad_arguments(write):
    with pytest.raises(FileNotFoundError):
        read("no such file.csv")
    with pytest.raises(TypeError, match="cannot read int"):
        read(3)
    with pytest.raises(TypeError, match="no option 'user'"):
        read(write(CLEAN), user="customer_id")
    with pytest.raises(ValueError, match=r"no column 'sku'.*'order_id'"):
        read(write(CLEAN), item="sku")
