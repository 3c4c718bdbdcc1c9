"""Shapes of tables, and the ids in them."""

import collections
import decimal
import io
import json
import re
import sqlite3
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastrec.data.reading import delimited, grid, read, read_carts
from fastrec.data.spreadsheet import guarded

BASKETS = [["bread", "milk", "tea"], ["bread"], ["milk", "tea"], ["jam", "milk"], ["jam", "tea"]]
TICKS = pd.DataFrame([dict.fromkeys(basket, 1) for basket in BASKETS]).notna()
ROWS = pd.DataFrame([*map(pd.Series, BASKETS)])


def lines(form):
    return "".join(form(n, basket) + "\n" for n, basket in enumerate(BASKETS))


@pytest.fixture
def items(contents):
    return lambda *source, **options: [each for _, each in contents(read(*source, **options))]


SHAPES = {
    "row numbers": ROWS.to_csv(header=False),
    "row numbers and a header": ROWS.to_csv(),
    "receipt numbers": lines(lambda n, b: ",".join([f"T{n + 1}00", *b])),
    "quoted": lines(lambda n, b: ",".join(b).join('""')),
    "quoted if need be": pd.Series(map(",".join, BASKETS)).to_csv(index=False, header=False),
    "each item quoted": lines(lambda n, b: ",".join(f'"{item}"' for item in b)),
    "bare lists": lines(lambda n, b: str(b)),
    "lists": "Transaction_ID,Product\n" + lines(lambda n, b: f'{n},"{b}"'),
    "tuples": "order,item\n" + lines(lambda n, b: f'{n},"{tuple(b)}"'),
    "counts by item": "order,items\n" + lines(lambda n, b: f'{n},"{dict.fromkeys(b, 2)}"'),
    "records": "order,line_items\n" + lines(lambda n, b: f'{n},"{[dict(sku=i) for i in b]}"'),  # noqa: C408
    "packed": "order_id,line_item_1,line_item_2,line_item_3\n"
    + lines(
        lambda n, b: ",".join([str(n), *(f"name:X|sku:{i}|quantity:1" for i in b), "", ""][:4])
    ),
    "one-hot": TICKS.to_csv(index=False),
    "0 and 1": TICKS.astype(int).to_csv(index=False),
    "with an index": TICKS.astype(int).to_csv(),
    "with order numbers": TICKS.astype(float).to_csv(index_label="order_id"),
    "ticks and blanks": TICKS.map(lambda tick: "x" * tick).to_csv(index=False),
    "sep line": "sep=;\n" + lines(lambda n, b: ";".join(b)),
    "units": (TICKS * [2, 1, 3, 1]).to_csv(index=False),
    "trailing separators": TICKS.to_csv(index=False).replace("\n", ",\n"),
    "units by item": lines(lambda n, b: json.dumps({"items": dict.fromkeys(b, 2)})),
    "wrapped": json.dumps({"data": {"orders": [{"items": b} for b in BASKETS]}, "next": None}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_basket_a_row(write, items, shape):
    assert items(write(SHAPES[shape])) == BASKETS


@pytest.mark.parametrize(
    "source",
    [TICKS, TICKS.astype(int), TICKS.astype("Sparse[bool]"), ROWS, ROWS.to_numpy(), BASKETS],
)
def test_a_basket_a_row_in_memory(items, source):
    assert items(source) == BASKETS


def test_flags_beside_an_unknown_item_column_are_no_matrix(write):
    with pytest.raises(ValueError, match="item='thing'"):
        read(write("thing,order,promo,gift\ntea,1,0,1\njam,1,1,0\nfigs,2,0,0\n"))


def test_a_footer_with_a_separator_in_it(write, items):
    saved = "order,item,note\n1,a,\n2,b,\nReport made on 1 March, page 1\n"
    assert items(write(saved)) == [["a"], ["b"]]


def test_days_of_the_week_are_no_times(write):
    assert read(write("order,item,day\n1,a,7\n2,b,1\n")).times is None


def test_numbers_in_rows(write, items):
    assert items(write("0,5,7\n1,5\n2,9,7,1\n3,1\n")) == [["5", "7"], ["5"], ["1", "7", "9"], ["1"]]
    assert items(np.array([[4, 2], [4, 3]]), layout="baskets") == [[2, 4], [3, 4]]
    assert items(write("101,102,103\n1,0,1\n0,1,0\n")) == [["101", "103"], ["102"]]


@pytest.mark.parametrize(
    "header",
    [
        "id_venta,id_producto,cantidad",
        "Número do Pedido,Código do Produto,Quantidade",
        "N° de commande,Référence produit,Quantité",
        "Numero ordine,Codice articolo,Quantità",
        "Numer zamówienia,Kod produktu,Ilość",
        "Sipariş No,Ürün Kodu,Adet",
        "Номер заказа,Код товара,Количество",
        "订单编号,商品编码,数量",
        "注文番号,商品コード,数量",
        "주문번호,상품코드,수량",
        "رقم الطلب,رقم المنتج,الكمية",
        "order_id:token,item_id:token,quantity:float",
    ],
)
def test_headers_in_other_languages(write, items, header):
    assert items(write(header + "\n1,a,1\n1,b,2\n2,a,1\n2,c,0\n")) == [["a", "b"], ["a"]]


@pytest.mark.parametrize(
    "source",
    [
        "2024-03-01,09:00,1,a\n2024-03-01,09:00,1,b\n2024-03-01,09:20,2,Basket\n",
        "who,what\nann,a\nann,b\nbob,Basket\n",
        "ref,cost,sku\n1,2.5,a\n1,3.5,b\n2,2.5,Basket\n",
        "order,cost,thing\n1,2.5,a\n1,3.5,b\n2,2.5,Basket\n",
        [("u1", "a", 5), ("u1", "b", 3), ("u2", "Basket", 4)],
    ],
)
def test_the_advice_in_a_refusal_works(write, items, source):
    source = write(source) if isinstance(source, str) else source
    with pytest.raises(ValueError, match="as in") as refusal:
        read(source)
    advice = dict(re.findall(r"(basket|item)='(.*?)'", str(refusal.value)))
    assert items(source, **advice) == [["a", "b"], ["Basket"]]


def test_numbers_of_lines_are_not_items(write, items):
    saved = "Order,Item #,Item Name\n1,1,tea\n1,2,jam\n2,1,jam\n2,2,figs\n"
    assert items(write(saved)) == [["jam", "tea"], ["figs", "jam"]]
    saved = "Order,Item #,Item Name\n1,1,tea\n1,2,jam\n2,1,tea\n"
    assert items(write(saved)) == [["1", "2"], ["1"]]


@pytest.mark.parametrize("other", ['Pot 12" wide', 'Pot 12"', "Pot"])
def test_quotes_that_a_report_does_not_escape(write, items, other):
    saved = f'order\tnote\tsku\n1\t"Best Dad\ta\n2\t{other}\tb\n3\tCup\tc\n'
    assert items(write(saved)) == [["a"], ["b"], ["c"]]
    assert items(write('order\tnote\tsku\n1\t"two\nlines"\ta\n')) == [["a"]]


def test_a_stray_quote_in_an_unused_column_merges_no_rows(write):
    saved = "order,note,sku,size\n" + "1,,a,S\n" * 300 + '2,"Best,b,S\n3,Pot 12" wide,c,S\n'
    with pytest.raises(ValueError, match=r"line 302.*quote"):
        read(write(saved))


@pytest.mark.parametrize(
    ("customers", "expected"),
    [
        (["Ann@x.org", "ann@x.org", "Bo@x.org", "(blank)"], ["Bo@x.org", "ann@x.org"]),
        (["7", "Unknown", "CASH", "undefined", "Guest Customer"], ["7"]),
        (["0", "7", "0", "12"], ["7", "12"]),
        (["0", "1", "2", "0"], ["0", "1", "2"]),
        (["0", "0"], ["0"]),
        (["0"] * 100, []),
        (["ab", "AB"], ["AB", "ab"]),
    ],
)
def test_who_is_a_customer(customers, expected):
    frame = pd.DataFrame({"order": range(len(customers)), "customer": customers, "item": "a"})
    assert list(read(frame).customers) == expected


def test_a_guest_on_a_reused_receipt(write, contents):
    saved = "receipt,customer,item,date\n1,x,a,{0} 09:00\n1,,b,{0} 09:01\n1,,c,{0} 14:00\n"
    assert contents(read(write(saved.format("2024-01-13")))) == [("x", ["a", "b"]), (None, ["c"])]


def test_guarded_ids_come_back(write):
    ids = ["'=a", "'t Hoekje", "+31", "-x", "=1+1", "@home"]
    path = write("customer,item\n" + "".join(f"{guarded(id)},{guarded(id)}\n" for id in ids))
    assert list(read(path).items) == list(read(path).customers) == ids
    assert read_carts(path).by_customer() == {id: [id] for id in ids}
    assert list(read(read(path).to_frame()).items) == ids


def test_day_numbers_beside_a_clock(write):
    saved = "BASKET_ID,DAY,PRODUCT_ID,TRANS_TIME\n1,1,a,1631\n3,2,c,1200\n2,2,b,905\n"
    baskets = read(write(saved))
    assert baskets.basket_ids.tolist() == ["1", "2", "3"]
    assert str(baskets.times[1]) == "1970-01-03T09:05:00"


VISITS = pd.DataFrame(
    {"customer": [*"xxxyyzz"], "visit": [1, 2, 3, 1, 2, 1, 2], "item": [*"abcdefg"]}
)


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (VISITS, {}),
        (VISITS, {"basket": "visit"}),
        (VISITS.assign(date=pd.NaT), {}),
        (VISITS.rename(columns={"visit": "basket"}), {}),
        (VISITS.drop(columns="visit").assign(order=[9, 4, 6, 1, 8, 2, 7]), {}),
        (
            VISITS.assign(order_id=range(7))
            .rename(columns={"visit": "order_number"})
            .iloc[[2, 0, 3, 5, 1, 4, 6]],
            {},
        ),
    ],
)
def test_without_dates_everyones_last_visit_comes_last(items, frame, options):
    order = "".join(each[0] for each in items(frame, **options))
    assert [set(order[:1]), set(order[1:4]), set(order[4:])] == [{"a"}, {*"bdf"}, {*"ceg"}]
    assert "counted back from the last" in repr(read(frame, **options))


def test_a_file_in_order_of_time_keeps_its_order():
    customers = np.random.default_rng(0).integers(1, 4, size=200)
    frame = pd.DataFrame({"order": range(200), "customer": customers, "item": "a"})
    assert read(frame).basket_ids.tolist() == list(range(200))


TABLES = {
    "orders": "id,buyer_id,status,placed_at\n"
    "1,x,paid,2024-03-09\n2,y,canceled,2024-03-02\n3,x,paid,2024-03-01\n",
    "order_items": "order_id,sku,ship_by\n"
    "1,a,2024-04-01\n1,b,2024-04-05\n2,c,2024-04-02\n3,a,2024-04-03\n",
    "products": "sku,name\na,Tea\nb,Jam\nq,Figs\n",
    "customers": "id,email,created_at\n1,q@x.org,2020-01-01\n",
}


def test_orders_and_their_lines_in_two_tables(write, contents, tmp_path_factory):
    paths = [write(text, f"{name}.csv") for name, text in TABLES.items()]
    elsewhere, book = tmp_path_factory.mktemp("packed"), openpyxl.Workbook()
    with zipfile.ZipFile(elsewhere / "shop.zip", "w") as archive:
        for path in paths:
            archive.write(path, path.name)
            sheet = book.create_sheet(path.stem)
            for row in path.read_text().splitlines():
                sheet.append(row.split(","))
    book.save(elsewhere / "shop.xlsx")
    frames = [pd.read_csv(paths[0]).rename(columns={"id": "order_id"}), pd.read_csv(paths[1])]
    for source in (paths, paths[0].parent, elsewhere / "shop.zip", elsewhere / "shop.xlsx", frames):
        baskets = read(source)
        assert contents(baskets) == [("x", ["a"]), ("x", ["a", "b"])]
        assert str(baskets.times[-1]) == "2024-03-09T00:00:00"
    assert re.search("not read.*customers.csv", repr(read(paths)))
    assert list(read(paths, customer="status", item="sku").customers) == ["canceled", "paid"]


def test_lines_under_unusual_names_are_not_passed_over(write):
    paths = [write("order,item\n1,a\n"), write("who,what\nx,a\nx,b\ny,a\n", "feb.csv")]
    with pytest.raises(ValueError, match=r"feb\.csv: no column has a usual name"):
        read(paths)


def test_a_partitioned_folder_with_clutter(tmp_path, items):
    days = ["2024-01-02", "2024-01-01", "2024-01-03"]
    table = pa.table(
        {"order": [1, 2, 3], "item": [*"abc"], "date": days, "status": ["paid", "paid", "void"]}
    )
    folder = tmp_path / "_exports"
    pq.write_to_dataset(table, folder, partition_cols=["status", "date"])
    for name in (".ipynb_checkpoints/a-checkpoint.csv", "_delta_log/0.json", "~$a.xlsx"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("order,item\n9,z\n")
    assert items(folder) == [["b"], ["a"]]


def test_rows_from_a_database(contents):
    rows = [("x", "a", 5), ("x", "b", 3), ("y", "a", 4)]
    expected = [("x", ["a", "b"]), ("y", ["a"])]
    database = sqlite3.connect(":memory:")
    database.execute("create table t (customer, item, rating)")
    database.executemany("insert into t values (?, ?, ?)", rows)
    assert contents(read(database.execute("select * from t"))) == expected
    database.row_factory = sqlite3.Row
    assert contents(read(database.execute("select * from t").fetchall())) == expected
    database.close()
    row = collections.namedtuple("row", "customer item rating")
    assert contents(read([row(*each) for each in rows])) == expected
    assert contents(read(rows, customer="#1", item="#2")) == expected
    for bare in (rows, [list(each) for each in rows], [(1, 2, 5), (2, 1, 3), (2, 3, 3)]):
        with pytest.raises(ValueError, match="no header"):
            read(bare)


def test_unusual_types(contents):
    class Lazy:
        def collect(self):
            return table

    table = pa.table(
        {
            "order": [decimal.Decimal("1.000"), decimal.Decimal("2.000")],
            "customer": [decimal.Decimal("17850.000"), None],
            "item": pa.array(["a", "b"], pa.string_view()),
            "time": np.array([30, 2], "m8[h]").astype("m8[s]"),
        }
    )
    assert contents(read(Lazy())) == [(None, ["b"]), (17850, ["a"])]


def test_a_long_note(write, items):
    assert items(write(f'order,note,item\n1,"{"x" * 140_000}",a\n2,,b\n')) == [["a"], ["b"]]


@pytest.mark.parametrize("nobody", [[], False, "", None, {}])
def test_json_fields_of_mixed_types(write, contents, nobody):
    orders = [
        {"id": 1, "customer": {"id": "x"}, "items": [{"sku": "a", "note": "n"}, {"sku": "b"}]},
        {
            "id": 2,
            "customer": nobody,
            "items": [{"sku": "a", "note": False}, {"sku": "c", "note": [1]}],
        },
    ]
    for source in (
        orders,
        pd.DataFrame(orders),
        write(json.dumps({"orders": orders, "next": None})),
    ):
        assert contents(read(source)) == [("x", ["a", "b"]), (None, ["a", "c"])]


def test_a_wrapper_is_not_an_order(items):
    found = [{"order_id": 1, "sku": "a"}, {"order_id": 2, "sku": "b"}]
    assert items(io.StringIO(json.dumps({"items": found, "count": 2}))) == [["a"], ["b"]]
    order = {"id": 1, "items": [{"sku": "a"}, {"sku": "b"}]}
    assert items(io.StringIO(json.dumps(order))) == [["a", "b"]]


@pytest.mark.parametrize(
    "saved",
    [
        "order,date,item\n" + "1,2024-01-01,a\n" * 500 + "Exported by the till\nTotal,500\n",
        "a,b,c\nb\nc,a\n" * 200,
    ],
    ids=["a footer", "a basket a line"],
)
def test_files_are_sniffed_once_and_parsed_by_arrow(write, monkeypatch, saved):
    sniffed, separator = [], delimited._separator
    monkeypatch.setattr(delimited, "_separator", lambda head: sniffed.append(1) or separator(head))
    monkeypatch.setattr(grid.Grid, "_body", None)
    assert read([write(saved, f"{n}.csv") for n in range(20)]).report.lines >= 10_000
    assert len(sniffed) == 1
