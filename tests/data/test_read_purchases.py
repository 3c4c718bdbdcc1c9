"""Which lines are purchases, and the account of those that are not."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastrec.cli import run
from fastrec.data.reading import read


def table(header, rows):
    return io.StringIO("\n".join([header, *rows.split()]))


def bought(baskets):
    frame = baskets.to_frame()
    return ["".join(items) for _, items in frame.groupby("basket", sort=False)["item"]]


@pytest.mark.parametrize(
    ("column", "purchase", "others"),
    [
        ("event_type", "purchase", ["view", "cart", "remove_from_cart", ""]),
        ("event_name", "purchase", ["view_item", "begin_checkout", "purchase_intent"]),
        ("event", "transaction", ["view", "addtocart", "unheard of"]),
        ("behavior_type", "buy", ["pv", "fav"]),
        ("type", "order", ["click", "cart", "share"]),
        ("label", "1", ["0"]),
        ("purchased", "True", ["False"]),
        ("status", "paid", ["Cancelled by buyer", "payment_failed", "Fully refunded", "wc-failed"]),
        ("status", "pending", ["auto-draft", "trash", "expired", "abandoned", "rejected"]),
        ("status", "partially_refunded", ["suspected_fraud", "Chargeback", "CancelledByUser"]),
        ("status", "Refund rejected", ["Shipped - Returned to Seller"]),
        ("status", "not cancelled", ["Cancelled - not paid", "Cancelled (no stock)"]),
        ("estado", "entregado", ["Pedido cancelado"]),
        ("type", "draft beer", ["Refund"]),
        ("Cancelled", "Active", ["Cancelled", "yes"]),
        ("cancelled_at", "1900-01-01", ["2024-03-01 10:00"]),
        ("cancelled_at", "0001-01-01T00:00:00", ["03/01/2024"]),
    ],
)
def test_only_purchases_count(column, purchase, others):
    frame = pd.DataFrame({column: [*others, purchase]})
    frame = frame.assign(user_id=frame.index, sku=[*"x" * len(others), "a"])
    for source in (frame, io.StringIO(frame.to_csv(index=False))):
        report = (baskets := read(source)).report
        assert list(baskets.items) == ["a"]
        assert sum(report.left_out.values()) == len(others)
        assert report.statuses == {column: {purchase: 1}}


def test_views_beside_a_transaction_id_need_no_dates_or_quantities():
    rows = "u,view,x,,?,? u,transaction,a,7,2024-01-01,1 u,view,y,,, u,transaction,b,7,2024-01-01,1"
    assert bought(read(table("visitorid,event,itemid,transactionid,date,qty", rows))) == ["ab"]


def test_a_label_that_is_no_flag_is_ignored():
    assert bought(read(table("order,item,label", "1,a,EMI 1,b,No 1,c,Sony"))) == ["abc"]


def test_the_caller_overrules_either_way(write, capsys):
    path = write("order,item,status\n1,a,paid\n2,b,on hold\n3,c,Returned\n4,d,paid\n")
    assert "kept: 2 'paid', 1 'on hold' in the column 'status'" in repr(read(path))
    assert read(path).report.left_out == {"'status' is 'Returned'": 1}
    assert bought(read(path, keep_statuses=["returned"], drop_statuses="on hold")) == [*"acd"]
    with pytest.raises(ValueError, match=r"drop_statuses lists 'held'.*'on hold'"):
        read(path, drop_statuses=["held"])
    assert run(["inspect", str(path), "--keep-status", "Returned", "--drop-status", "paid"]) == 0
    assert "kept: 1 'on hold', 1 'Returned'" in capsys.readouterr().out


def test_unknown_events_are_refused_with_the_option(write):
    path = write("user_id,item_id,behavior_type\n1,a,1\n1,b,1\n1,b,4\n")
    with pytest.raises(ValueError, match=r"no purchases.*keep_statuses=\['4'\]"):
        read(path)
    assert bought(read(path, keep_statuses=[4])) == ["b"]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("older", "newer", "expected"),
    [
        ("1,x,a,paid 2,y,b,paid", "2,y,b,refunded 3,z,c,paid", "ac"),
        ("1,,a,paid 2,,b,paid", "2,,b,cancelled 3,,c,paid", "ac"),
        ("1,x,a,paid 2,y,b,failed", "2,y,b,paid", "ab"),
        ("1,x,a,paid 2,y,b,refunded 2,y,c,", "2,y,b,refunded 2,y,c, 3,z,d,paid", "ad"),
        ("1,x,a,paid 2,y,b,paid 2,y,c,", "2,y,b,refunded 2,y,c, 3,z,d,paid", "ad"),
    ],
)
def test_exports_that_overlap(older, newer, expected, step):
    files = [table("order,customer,item,status", rows) for rows in (older, newer)[::step]]
    assert "".join(read(files).items) == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1,x,1,a,1 1,x,1,b,1 1,x,1,b,-1", ["a"]),
        ("1,,1,a,1 1,,1,b,2 1,,1,b,-2 2,,2,b,1", ["a", "b"]),
        ("1,x,1,a,2 1,x,1,b,1 R,x,5,a,-1 R,x,5,b,-1", ["a"]),
        ("1,x,1,a,2 1,x,1,b,1 R,x,5,a,-1 S,x,6,a,-1", ["b"]),
        ("R,x,1,a,-1 1,x,2,a,1", ["a"]),
        ("1,x,1,a,1 1,x,1,b,1 R,x,2,a,-1 2,x,3,a,1", ["b", "a"]),
        ("1,x,1,a,1 2,x,3,a,1 2,x,3,b,1 2,x,3,a,-1", ["a", "b"]),
        ("1,x,1,a,1 R,y,2,a,-1 S,,2,a,-1", ["a"]),
        ("1,,1,a,1 1,,1,b,1 1,,9,b,-1", ["a"]),
        ("1,x,1,a,0.3 1,x,1,b,1 R,x,2,a,-0.1 S,x,3,a,-0.2", ["b"]),
    ],
)
def test_an_item_returned_in_full(rows, expected):
    header = "order,customer,day,item,quantity"
    assert bought(read(table(header, rows))) == expected
    assert bought(read([table(header, rows), table(header, rows)])) == expected


def test_a_refund_as_a_line_of_its_own():
    rows = "1,x,a,Sale 1,x,b,Sale 2,x,b,Refund"
    assert bought(read(table("order,customer,item,transaction_type", rows))) == ["a"]


def test_a_variant_under_its_product_is_one_purchase():
    header = "order_id,item_id,parent_item_id,product_id"
    assert bought(read(table(header, "1,1,,a 1,2,1.0,b 2,3,,c"))) == ["a", "c"]
    assert bought(read(table(header, "1,1,70,a 1,2,70,b"))) == ["ab"]


def test_a_stray_date_is_not_today(write, capsys):
    days = ["2024-01-13", "2024-01-13", "2042-01-14", "2024-01-14"]
    path = write("order,item,date\n" + "".join(f"{n},a,{day}\n" for n, day in enumerate(days)))
    with pytest.raises(ValueError, match=r"line 4.*until='2024-01-14'.*until='2042-01-14'"):
        read(path)
    assert read(path, until="2024-01-14").report.left_out == {"after until='2024-01-14'": 1}
    assert len(read(path, until="2042-01-14")) == 4
    assert run(["inspect", str(path)]) == 1
    assert "--until 2024-01-14" in capsys.readouterr().err
    assert run(["inspect", str(path), "--until", "2024-01-14"]) == 0


def test_many_placeholders_in_the_future_are_stray_too():
    days = np.array(["2024-01-13", "2024-01-14", "2199-12-31"] * 20, "M8[s]")
    with pytest.raises(ValueError, match="row 3: the date 2199-12-31"):
        read(pd.DataFrame({"order": range(60), "item": "a", "date": days}))


def test_a_shop_that_opens_once_a_year_has_no_stray_dates():
    days = np.repeat(np.array(["2021-12-01", "2022-12-01", "2023-12-01"], "M8[s]"), [99, 99, 1])
    assert len(read(pd.DataFrame({"order": range(199), "item": "a", "date": days}))) == 199


PURCHASES = st.builds(
    "{0},c{0},2024-01-1{0},{1},{2},{3}".format,
    st.integers(1, 4),
    st.sampled_from(["a", "b", '"c, d"', ""]),
    st.sampled_from(["1", "2", "0", "-1", ""]),
    st.sampled_from(["paid", "paid", "refunded", "draft", ""]),
)
HEADER = "order,customer,date,item,quantity,status"
CLUTTER = st.sampled_from(
    ["", ",,,,,", "Total,9", "Total,,,,9,", "End of report", "Rows: 9,x", HEADER]
)


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.lists(PURCHASES | PURCHASES | CLUTTER, max_size=12), min_size=1, max_size=3),
    st.sampled_from([[], ["Sales"], ["Sales", ""]]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_every_line_is_used_or_counted_with_its_reason(files, titles, newline):
    files[0].append("9,c9,2024-01-19,z,1,paid")
    texts = [newline.join([*titles, HEADER, *rows, ""]) for rows in files]
    baskets = read([io.BytesIO(text.encode()) for text in texts])
    lines = sum(len(titles) + len(rows) for rows in files)
    assert baskets.n_lines + sum(baskets.report.left_out.values()) == lines == baskets.report.lines
    assert set(baskets.items) <= {"a", "b", "c, d", "z"}
