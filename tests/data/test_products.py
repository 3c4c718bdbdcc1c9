import json

import numpy as np
import pandas as pd
import pytest

from fastrec.data.items import TextAttribute
from fastrec.data.reading import inspect, read

ORDERS = "order,sku,quantity\n1,007,1\n1,012,1\n2,007,2\n2,099,1\n3,050,-1\n3,300,0\n"
PRODUCTS = (
    "sku,Description,Title,maker_id,Margin,aisle,Retail price\n"
    "007,Long text,Tea,69,2,drinks,$1.50\n012,,Jam,2,3,N/A,$2\n"
    "050,,Fee,2,0,,$9\n300,,Gin,69,8,drinks,$20\n"
)


def columns(baskets):
    table = baskets.item_table
    found = {"id": list(table.ids)} | ({} if table.names is None else {"name": list(table.names)})
    for name, each in table.attributes.items():
        if isinstance(each, TextAttribute):
            found[name] = [[*each.values, None][code] for code in each.codes]
        else:
            found[name] = [None if np.isnan(value) else value for value in each]
    return found


@pytest.mark.parametrize("way", ["given", "folder", "frame", "index", "json", "workbook"])
def test_a_product_table(write, way):
    orders, path = write(ORDERS), write(PRODUCTS, "products.csv")
    write("aisle_id,aisle\n1,drinks\n2,jams\n", "aisles.csv")
    frame = pd.read_csv(path, dtype={"sku": str})
    if way == "folder":
        baskets = read(orders.parent)
    elif way == "workbook":
        with pd.ExcelWriter(book := orders.with_name("shop.xlsx")) as writer:
            frame.to_excel(writer, sheet_name="Products", index=False)
            pd.read_csv(orders, dtype=str).to_excel(writer, sheet_name="Sales", index=False)
        baskets = read(book)
    else:
        wrapped = json.dumps({"data": json.loads(frame.to_json(orient="records"))})
        given = {"given": path, "frame": frame, "json": write(wrapped, "p.json")}
        baskets = read(orders, products=given.get(way, frame.set_index("sku").rename_axis(None)))
    assert columns(baskets) == {
        "id": ["007", "012", "099", "300"],
        "name": ["Tea", "Jam", "", "Gin"],
        "Description": ["Long text", None, None, None],
        "maker_id": ["69", "2", None, "69"],
        "Margin": [2, 3, None, 8],
        "aisle": ["drinks", None, None, "drinks"],
        "Retail price": [1.5, 2, None, 20],
        "price": [1.5, 2, None, 20],
    }
    assert "2 of the 3 sold items, and 1 unsold" in str(baskets.report)


def test_dropped_items_leave_the_table(write):
    baskets = read(write(ORDERS), products=write(PRODUCTS, "p.csv"), drop_items=["012", "300"])
    assert list(baskets.item_table.ids) == ["007", "099"]


def test_inspect_shows_labels(write):
    products = pd.DataFrame({"sku": ["007"], "category": ["Tea"], "brand": ["Own"]})
    assert inspect(write(ORDERS), products=products).top_items[0]["name"] == "007 (Tea, Own)"


@pytest.mark.parametrize(
    ("products", "message"),
    [
        ("sku,brand\n7,a\n12,b\n", "leading zeros"),
        ("sku,brand\nx,a\ny,b\n", "only 0 of the 3 sold items"),
        ("sku,brand\n007,a\n007,b\n", "'007' is repeated with another 'brand'"),
        ("sku,brand\n", "no rows"),
    ],
)
def test_a_table_that_does_not_fit(write, products, message):
    orders, path = write(ORDERS), write(products, "products.csv")
    with pytest.raises(ValueError, match=message):
        read(orders, products=path)
    with pytest.raises(ValueError, match=f"{message}.*products=False"):
        read(orders.parent)
    assert read(orders.parent, products=False).item_table is None


def test_repeats_that_agree_and_ids_that_lost_zeros(write):
    products = write("sku,brand\n007,a\n007,\n007,a\n12,b\nTotal,\n", "p.csv")
    found = columns(read(write(ORDERS), products=products))
    assert found == {"id": ["007", "012", "099"], "brand": ["a", None, None]}


def test_the_orders_describe_their_items(write):
    text = "order,item,PRODUCT_SUBCLASS,department,qty,amount\n"
    text += "1,a,11,x,2,6\n2,a,11,y,1,3\n3,a,11,z,1,9\n4,a,11,w,1,0\n4,b,12,w,1,0\n"
    found = columns(read(write(text)))
    assert found == {"id": ["a", "b"], "PRODUCT_SUBCLASS": ["11", "12"], "price": [3, None]}


def test_an_orders_total_is_no_price():
    order = {"order": 1, "total_price": 9, "items": [{"sku": "a", "quantity": 1}]}
    assert read([order]).item_table is None


def test_median_prices_against_pandas():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 30, (400, 3)), columns=["order", "item", "price"])
    expected = frame[frame.price > 0].groupby("item").price.quantile(0.5, interpolation="lower")
    assert columns(read(frame))["price"] == expected.tolist()


@pytest.mark.parametrize(
    "products",
    [
        pd.DataFrame({"aisle_id": [1, 2], "colour": ["blue", "red"]}, index=[2, 1]),
        pd.DataFrame({"colour": ["blue", "red"], "matnr": [2, 1]}),
        pd.DataFrame({"id": [1, 2], "product_id": [2, 1], "colour": ["blue", "red"]}),
        pd.DataFrame({"colour": ["green", "red", "blue"]}),
    ],
)
def test_which_column_holds_the_ids(products):
    baskets = read(pd.DataFrame({"order": 1, "item": [1, 2]}), products=products)
    assert columns(baskets)["colour"][:2] == ["red", "blue"]


def test_row_numbers_are_no_ids():
    with pytest.raises(ValueError, match="only 0 of the 2 sold items"):
        read(pd.DataFrame({"order": 1, "item": [1, 7]}), products=pd.DataFrame({"x": ["a", "b"]}))


def test_variants_take_their_products_title(write):
    text = "Handle,Title,Variant SKU,Variant Price\ntee,Tee,007,6\ntee,,012,NA\n"
    found = columns(read(write(ORDERS), products=write(text, "p.csv")))
    assert (found["name"], found["price"]) == (["Tee", "Tee", ""], [6, None, None])
