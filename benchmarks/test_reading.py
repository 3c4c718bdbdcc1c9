"""Ta-Feng's CSV file to integer-coded baskets, whole and as people save it."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from judges import agreeing, equal
from timing import THREADS

import fastrec as fr

# Every entrant's answer is its numbers of baskets, customers and items.


def by_fastrec(paths):
    baskets = fr.read(paths)
    return len(baskets), baskets.n_customers, baskets.n_items


def by_polars(paths):
    """Like fastrec: ids stay text, a basket is a customer's day, and items get a table."""
    import polars as pl

    text = dict.fromkeys(["CUSTOMER_ID", "PRODUCT_ID", "PRODUCT_SUBCLASS"], pl.Categorical)
    lines = (
        pl.scan_csv(paths, schema_overrides=text)
        .filter(pl.col("AMOUNT") > 0)
        .select(
            *text, "AMOUNT", "SALES_PRICE", day=pl.col("TRANSACTION_DT").str.to_date("%m/%d/%Y")
        )
        .collect()
    )
    baskets = lines.group_by("day", "CUSTOMER_ID").agg(pl.col("PRODUCT_ID").to_physical())
    items = lines.group_by("PRODUCT_ID").agg(
        pl.col("PRODUCT_SUBCLASS").first(), price=(pl.col("SALES_PRICE") / pl.col("AMOUNT")).mean()
    )
    return len(baskets), baskets["CUSTOMER_ID"].n_unique(), len(items)


def by_duckdb(paths):
    """The same job as `by_polars`."""
    import duckdb

    with duckdb.connect(config={"threads": THREADS}) as database:
        database.execute(
            """CREATE TABLE lines AS
            SELECT TRANSACTION_DT, CUSTOMER_ID, PRODUCT_ID, PRODUCT_SUBCLASS, AMOUNT, SALES_PRICE
            FROM read_csv(?, dateformat = '%m/%d/%Y',
                types = {'CUSTOMER_ID': 'TEXT', 'PRODUCT_ID': 'TEXT', 'TRANSACTION_DT': 'DATE'})
            WHERE AMOUNT > 0""",
            [[str(path) for path in paths]],
        )
        return database.execute(
            """CREATE TABLE items AS
            SELECT row_number() OVER () AS code, PRODUCT_ID, any_value(PRODUCT_SUBCLASS),
                avg(SALES_PRICE / AMOUNT)
            FROM lines GROUP BY PRODUCT_ID;
            CREATE TABLE baskets AS
            SELECT TRANSACTION_DT, CUSTOMER_ID, list(code)
            FROM lines JOIN items USING (PRODUCT_ID) GROUP BY ALL;
            SELECT count(*), count(DISTINCT CUSTOMER_ID), (SELECT count(*) FROM items)
            FROM baskets"""
        ).fetchone()


def by_pandas(paths):
    """It only numbers the baskets, customers and items."""
    columns = ["TRANSACTION_DT", "CUSTOMER_ID", "PRODUCT_ID"]
    frame = pd.concat([pd.read_csv(path, usecols=columns) for path in paths])
    if pd.isna(frame["PRODUCT_ID"].iloc[-1]):  # a footer
        frame = frame.iloc[:-1]
    days, _ = pd.factorize(pd.to_datetime(frame["TRANSACTION_DT"], format="%m/%d/%Y"))
    customers, customer_ids = pd.factorize(frame["CUSTOMER_ID"])
    _, item_ids = pd.factorize(frame["PRODUCT_ID"])
    _, baskets = pd.factorize(days * len(customer_ids) + customers)
    return len(baskets), len(customer_ids), len(item_ids)


def lines_of_ta_feng(copies=1):
    header, lines = fr.datasets.ta_feng_path().read_bytes().split(b"\n", 1)
    years = (lines.replace(b"/200", b"/%d" % (200 - copy)) for copy in range(copies))
    return header + b"\n", b"".join(years)


def saved(path, *parts):
    path.write_bytes(b"".join(parts))
    return path


def race_reading(race, work, form, paths, **peers):
    readers = {"fastrec": by_fastrec, **peers}
    entrants = {name: partial(partial, read, paths) for name, read in readers.items()}
    size = sum(path.stat().st_size for path in paths)
    race(work, f"{size / 1e6:.0f} MB, {form}", entrants, agreeing(equal))


@pytest.mark.cases(quick=[1], large=[10])
def test_a_regular_file(race, case, tmp_path):
    paths = [saved(tmp_path / "a.csv", *lines_of_ta_feng(case))]
    race_reading(
        race, "A CSV file to baskets", "regular", paths, polars=by_polars, duckdb=by_duckdb
    )


def test_a_footer(race, tmp_path):
    paths = [saved(tmp_path / "a.csv", *lines_of_ta_feng(), b"End of report\n")]
    race_reading(race, "Other forms of CSV", "with a footer", paths, pandas=by_pandas)


def test_many_small_files(race, tmp_path):
    header, lines = lines_of_ta_feng()
    pieces = np.array_split(np.array(lines.splitlines(keepends=True), dtype=object), 2000)
    paths = [saved(tmp_path / f"{n}.csv", header, *piece) for n, piece in enumerate(pieces)]
    race_reading(race, "Other forms of CSV", "in 2,000 files", paths, pandas=by_pandas)


def test_a_basket_a_line(race, tmp_path):
    baskets = fr.datasets.ta_feng(item="product")
    items = np.split(baskets.items[baskets.item_codes], baskets.offsets[1:-1])
    lines = "".join(",".join(basket) + "\n" for basket in items)

    def split_by_pandas(paths):
        whole = pd.read_csv(paths[0], sep="|", header=None, dtype=str)[0]
        return len(whole), 0, len(pd.factorize(whole.str.split(",").explode())[1])

    paths = [saved(tmp_path / "a.csv", lines.encode() * 2)]
    race_reading(race, "Other forms of CSV", "a basket a line", paths, pandas=split_by_pandas)
