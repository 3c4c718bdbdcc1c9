import numpy as np
import pandas as pd
import pytest

from fastrec.data import limits
from fastrec.data.reading import inspect, read, read_carts


def times(write, *dates, **options):
    lines = "".join(f"{n};a;{date}\n" for n, date in enumerate(dates))
    return read(write("order;item;date\n" + lines), **options).times.astype(str).tolist()


@pytest.mark.parametrize(
    "date",
    [
        "2024-01-31 15:04",
        "2024-01-31T15:04:00.250Z",
        "2024-01-31 10:04:00 -0500",
        "2024-02-01T00:34:00+09:30",
        "31/01/2024 15:04",
        "1/31/24 3:04 PM",
        "31.01.2024, 15:04:00",
        "31-Jan-24 15:04",
        "January 31, 2024 3:04\u202fpm",
        "Wed, 31 Jan 2024 15:04:00 GMT",
        "2024年1月31日 15:04",
        "20240131150400",
        "45322,6277777778",
        "1706713440",
        "1706713440000",
    ],
)
def test_spellings_of_one_moment(write, date):
    assert times(write, date) == ["2024-01-31T15:04:00"]


def test_the_whole_column_settles_day_and_month(write):
    unclear = ["01/02/2024"] * 500
    assert times(write, *unclear, "13/02/2024")[0] == "2024-02-01T00:00:00"
    assert times(write, *unclear, "02/13/2024")[0] == "2024-01-02T00:00:00"
    assert times(write, *unclear, dayfirst=False)[0] == "2024-01-02T00:00:00"
    assert times(write, "24-01-15", date_format="%y-%m-%d") == ["2024-01-15T00:00:00"]


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["01/02/2024", "03/04/2024"], "line 2.*dayfirst="),
        (["13/02/2024", "14/02/2024", "02/15/2024"], "line 4.*day first"),
        (["2024-02-28", "2024-02-30"], "line 3.*'2024-02-30'"),
        (["2024-02-28", "2024-02-28 25:00"], "line 3"),
        (["2024-02-28", "soon"], "line 3.*'soon'"),
        (["2024-02-28", "7"], "line 3"),
        (["2024-02-28", "0001-01-01"], "line 3"),
        (["45322", "0"], "line 3"),
        (["2024-02-28", ""], "line 3.*missing"),
        (["24-01-15", "24-01-28"], "date_format"),
    ],
)
def test_dates_are_never_guessed(write, dates, message):
    with pytest.raises(ValueError, match=message):
        times(write, *dates)


def test_a_customers_day_is_on_the_shops_clock(write):
    stamps = ["2024-01-01 09:00-08:00", "2024-01-01 20:00-08:00", "2024-01-02 01:00-08:00"]
    frame = pd.DataFrame({"customer": 1, "item": ["a", "b", "c"], "time": stamps})
    for source in (frame, frame.assign(time=pd.to_datetime(stamps))):
        baskets = read(source)
        assert baskets.sizes.tolist() == [2, 1]
        assert str(baskets.times[0]) == "2024-01-01T17:00:00"


def test_counters_and_durations_as_times():
    frame = pd.DataFrame({"order": [1, 2, 3], "item": "a", "time": [500_000, 2, 1]})
    assert read(frame).basket_ids.tolist() == [3, 2, 1]
    frame = frame.assign(date="2024-01-31", time=pd.to_timedelta(["3h", "1h", "2h"]))
    assert read(frame).basket_ids.tolist() == [2, 3, 1]


def test_a_time_in_a_second_column_and_a_date_under_any_name(write):
    lines = "When,Time,Transaction,Item\n30-10-2016,11:00:00,1,NONE\n30-10-2016,9:58:11,2,Bread\n"
    baskets = read(write(lines))
    assert baskets.basket_ids.tolist() == ["2", "1"]
    assert str(baskets.times[0]) == "2016-10-30T09:58:11"


def test_ids_survive_in_natural_order(write):
    ids = [
        "-5",
        "007",
        "7",
        "20",
        "100",
        "1234567890123456789",
        "9" * 20,
        "1E5",
        "NA",
        "null",
        "茶",
    ]
    baskets = read(write("order,customer,item\n" + "".join(f"1,{id},{id}\n" for id in ids[::-1])))
    assert list(baskets.items) == ids
    assert list(read(write("order,customer,item\n1,NA,a\n2,00123,a\n")).customers) == [
        "00123",
        "NA",
    ]


def test_numbers_as_ids(write):
    frame = pd.DataFrame(
        {"order": [1, 2, 3], "customer": [17850.0, None, 9.0], "item": [10, 9, -1]}
    )
    typed, text = read(frame), read(write(frame.to_csv()))
    assert (list(typed.customers), list(typed.items)) == ([9, 17850], [-1, 9, 10])
    assert (list(text.customers), list(text.items)) == (["9", "17850"], ["-1", "9", "10"])
    assert list(read(write("order,item\n1,1.0\n1,1.5\n1,1\n")).items) == ["1", "1.0", "1.5"]
    for bad in (1e18, np.inf, np.float32(2**25)):
        with pytest.raises(ValueError, match="row 1: the customer id"):
            read(frame.assign(customer=np.full(3, bad)))


@pytest.mark.parametrize("guest", ["", "NA", "NULL", "\\N", "Guest", "0"])
def test_guests_are_not_one_customer(write, guest):
    customers = [*range(1, 7), *[guest] * 30]
    path = write("customer,date,item\n" + "".join(f"{c},2024-01-01,a\n" for c in customers))
    assert (len(read(path)), read(path).n_customers) == (36, 6)
    assert read(path, guests=[1]).n_customers == 5 + bool(guest)


@pytest.mark.parametrize("quantity", ["0", "0,00", "-1", "−1", "(2)", "2-", "-1.234,5", "-1 kg"])
def test_returns(write, quantity):
    baskets = read(write(f"order;item;qty\n1;a;0,5 kg\n1;b;\n1;c;{quantity}\n"))
    assert list(baskets.items) == ["a", "b"]
    assert "left out: 1 (returns" in repr(baskets)


def test_without_quantities_a_negative_amount_is_a_return(write):
    assert list(read(write("order,item,price\n1,a,$2\n1,b,0\n2,c,-$2\n")).items) == ["a", "b"]


def test_an_export_with_order_fields_on_the_first_line(write, contents):
    baskets = read(
        write(
            "Name,Email,Financial Status,Created at,Lineitem name,Lineitem sku,Cancelled at,Id\n"
            "#1,a@x.org,paid,2025-05-11 09:55:16 -0400,Wax,,,61\n"
            "#1,,,2025-05-11 09:55:16 -0400,Board,b-1,,\n"
            "#2,,refunded,2025-05-12 09:00:00 -0400,Wax,,,62\n"
            "#2,,,2025-05-12 09:00:00 -0400,Hat,,,\n"
            "#3,,paid,2025-05-13 09:00:00 -0400,Wax,,2025-05-14,63\n"
            "#3,,,2025-05-13 09:00:00 -0400,Hat,,,\n"
            "#4,,partially_refunded,2025-05-14 09:00:00 -0400,Wax,,,64\n"
        )
    )
    assert contents(baskets) == [("a@x.org", ["Board", "Wax"]), (None, ["Wax"])]
    assert baskets.names is None


@pytest.mark.parametrize(("column", "mark"), [("status", "returned"), ("voided", "yes")])
def test_one_returned_line_does_not_take_its_order_along(write, column, mark):
    lines = f"order,item,{column}\n1,a,{mark}\n1,b,\n2,c,\n3,d,\n"
    assert list(read(write(lines)).items) == ["b", "c", "d"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("1,,2024-01-01,a 1,,2024-01-02,b", ["a", "b"]),
        ("1,x,2024-01-01,a 1,y,2024-01-01,b", ["a", "b"]),
        ("1,x,2024-01-01,a 1,,,b 1,,2024-01-02,c 1,,,d", ["ab", "cd"]),
        ("1,,2024-01-01T23:59,a 1,,2024-01-02T00:01,b", ["ab"]),
        ("1,x,2024-01-01,a 2,y,2024-01-02,c 1,x,2024-01-05,b", ["ab", "c"]),
        ("1,x,2024-01-01,a ,y,2024-01-02,b ,y,2024-01-02,c", ["a", "bc"]),
        ("1,x,2024-01-01, ,,,a ,,,b", ["ab"]),
    ],
)
def test_what_makes_an_order(write, contents, lines, expected):
    baskets = read(write("order,customer,date,item\n" + lines.replace(" ", "\n")))
    assert ["".join(items) for _, items in contents(baskets)] == expected
    assert len(set(baskets.basket_ids)) == len(baskets)


@pytest.mark.parametrize("item", ["items", "Item No."])
def test_a_lines_own_id_is_not_its_order(write, item):
    assert len(read(write(f"id,customer,{item}\n1,x,a\n2,x,b\n"))) == 1


def test_tills_count_separately(write):
    assert read(write("store,receipt,item\nN,1,a\nS,1,b\nN,1,c\n")).sizes.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("1,a 1,b 2,c", "2,d 3,e", ["ab", "cd", "e"]),
        ("1,a 2,b 2,b 3,c", "2,b 2,b 3,c 3,d 4,e", ["a", "b", "cd", "e"]),
        ("1,a 2,b 3,c", "1,d 2,b 3,f", ["a", "b", "c", "d", "b", "f"]),
    ],
    ids=["cut in two", "overlapping", "numbered afresh"],
)
def test_several_files(write, contents, tmp_path, first, second, expected):
    paths = [
        write("order,item\n" + first.replace(" ", "\n"), "part2.csv"),
        write("Order ID;SKU\n" + second.replace(" ", "\n").replace(",", ";"), "part10.csv"),
    ]
    for source in (paths, tmp_path, tmp_path / "part*.csv"):
        baskets = read(source)
        assert ["".join(items) for _, items in contents(baskets)] == expected
        assert baskets.counts.max() == 1 + ("2,b 2,b" in first)


def test_errors_name_the_file_among_several(write):
    good = write("order,date,item\n1,2024-01-01,a\n", "good.csv")
    with pytest.raises(ValueError, match=r"bad\.csv, line 4"):
        read([good, write("order,date,item\n2,2024-01-01,a\n\n3,never,b\n", "bad.csv")])
    with pytest.raises(ValueError, match=r"bad\.csv.*no time column"):
        read([good, write("order,item\n2,a\n", "bad.csv")])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("by_order", [True, False])
def test_random_shops_agree_with_pandas(write, seed, by_order):
    rng = np.random.default_rng(seed)
    order = rng.integers(60, size=400)
    order = np.sort(order) if seed % 2 else order
    frame = pd.DataFrame(
        {
            "order": order,
            "customer": rng.integers(1, 12, size=60)[order],
            "date": (np.datetime64("2024-01-01") + rng.integers(9, size=60))[order],
            "item": rng.integers(25, size=400),
            "quantity": rng.integers(0, 6, size=400),
        }
    )
    keys = ["date", "customer", *["order"] * by_order, "item"]
    expected = frame[frame["quantity"] > 0].groupby(keys).size().tolist()
    whole = write(frame.to_csv(index=False))
    for source in (frame, whole, [whole, frame[100:300]]):
        baskets = read(source, basket=None if by_order else False)
        got = baskets.to_frame().rename(columns={"time": "date", "basket": "order"})
        assert got["date"].is_monotonic_increasing
        got = got.astype(dict.fromkeys(keys[1:], int)).sort_values(keys)
        assert got["count"].tolist() == expected


def test_named_columns(write, contents):
    assert contents(read(write("x\nwho,what\nann,tea\n"), customer="Who", item="what")) == [
        ("ann", ["tea"])
    ]
    assert len(read(write("u1,tea\nu2,tea\n"), customer="#1", item="#2")) == 2
    assert read(pd.DataFrame([[1, 5], [1, 6]]), basket=0, item=1).sizes.tolist() == [2]


def test_names_are_the_commonest_description_and_never_a_persons(write):
    lines = "order,sku,name\n1,a,Tea\n1,b,Jam\n2,a,damaged\n3,a,Tea\n3,b,Jam\n3,c,\n"
    assert read(write(lines)).names.tolist() == ["Tea", "Jam", ""]
    assert read(write(lines)).filter(drop_items="a").names.tolist() == ["Jam", ""]
    assert read(write("order,sku,name\n1,a,Ann\n1,b,Ann\n2,c,Bob\n")).names is None


def test_drop_items(write):
    baskets = read(write("order,customer,item\n1,x,a\n1,x,POST\n2,y,POST\n"), drop_items=["POST"])
    assert (len(baskets), list(baskets.items), list(baskets.customers)) == (1, ["a"], ["x"])
    assert baskets.report.left_out == {"drop_items": 2}


def test_limits(monkeypatch):
    assert read([list(range(10_000))]).sizes.tolist() == [10_000]
    with pytest.raises(ValueError, match="limit is 100,000"):
        read([list(range(100_001))])
    monkeypatch.setattr(limits, "MAX_LINES", 2)
    with pytest.raises(ValueError, match="about 3 lines"):
        read([["a", "b", "c"]])


def test_inspect(write):
    lines = [
        "1,7A,Mug,2",
        "1,POST,POSTAGE,5",
        "2,7a,Mug,0",
        "3,7A,found,1",
        "4,7A,Mug,2",
        "4,8,Coffee,0",
    ]
    lines += [f"5,x{n},Pen,1" for n in range(257)]
    seen = inspect(write("order,sku,description,price\n" + "\n".join(lines)), top=1)
    assert seen.top_items == [{"rank": 1, "item": "7A", "name": "Mug", "baskets": 3, "share": 0.6}]
    assert {finding.kind: finding.ids for finding in seen.findings} == {
        "fees": ["POST"],
        "zero_priced_baskets": ["2"],
        "case_twins": ["7A"],
        "several_descriptions": ["7A"],
        "huge_baskets": ["5"],
    }


@pytest.mark.parametrize(
    ("saved", "ids", "customers", "baskets"),
    [
        ("tea,jam\nmilk,egg\n", [0, 1], [None, None], [["tea", "jam"], ["milk", "egg"]]),
        ("item\ntea\njam\n", [0, 1], [None, None], [["tea"], ["jam"]]),
        (
            "cart,customer,item\nz,07,tea\nb,,jam\nz,,egg\nc,8,\n",
            [*"zbc"],
            ["07", None, "8"],
            [["tea", "egg"], ["jam"], []],
        ),
        ("customer,item\n9,tea\n2,jam\n9,egg\n", [0, 1], ["9", "2"], [["tea", "egg"], ["jam"]]),
        ("customer,items\n9,tea;egg\n9,jam\n", [0, 1], ["9", "9"], [["tea", "egg"], ["jam"]]),
        ("customer_id\n9\n2\n", [0, 1], ["9", "2"], [[], []]),
        ('{"customer":9,"items":[]}\n{"items":["tea"]}\n', [0, 1], ["9", None], [[], ["tea"]]),
    ],
)
def test_carts_keep_the_files_order(write, saved, ids, customers, baskets):
    carts = read_carts(write(saved))
    assert (carts.ids.tolist(), carts.customers.tolist()) == (ids, customers)
    assert carts.baskets() == baskets == [carts.baskets(at, at + 1)[0] for at in range(len(ids))]


def test_pairs_by_customer(write):
    pairs = read_carts(write("customer,item\n9,tea\n,jam\n9,egg\n"))
    assert pairs.by_customer() == {"9": ["tea", "egg"]}


@pytest.mark.parametrize(
    ("saved", "unused"),
    [
        ("store,sku,stock\nN,tea,3\n", ["store"]),
        ("customer,sku,description\n9,tea,Tea\n", ["description"]),
        ("item1,item2\ntea,jam\n", []),
        ("tea\njam\n", []),
    ],
)
def test_carts_name_the_columns_that_fill_no_role(write, saved, unused):
    assert read_carts(write(saved)).unused_columns == unused
