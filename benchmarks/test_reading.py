"""Ta-Feng's CSV file to integer-coded purchases, whole and as people save it."""

import numpy as np
import pandas as pd
import pyarrow
import pytest

import fastrec as fr
from fastrec.engine.threads import thread_count


def lines_of_ta_feng(copies):
    header, lines = fr.datasets.ta_feng_path().read_bytes().split(b"\n", 1)
    years = (lines.replace(b"/200", b"/%d" % (200 - copy)) for copy in range(copies))
    return header + b"\n", b"".join(years)


def counts_by_pandas(paths, engine="c"):
    columns = ["TRANSACTION_DT", "CUSTOMER_ID", "PRODUCT_ID"]
    frame = pd.concat([pd.read_csv(path, usecols=columns, engine=engine) for path in paths])
    if pd.isna(frame["PRODUCT_ID"].iloc[-1]):  # a footer
        frame = frame.iloc[:-1]
    days, _ = pd.factorize(pd.to_datetime(frame["TRANSACTION_DT"], format="%m/%d/%Y"))
    customers, customer_ids = pd.factorize(frame["CUSTOMER_ID"])
    _, item_ids = pd.factorize(frame["PRODUCT_ID"])
    _, baskets = pd.factorize(days * len(customer_ids) + customers)
    return len(baskets), len(customer_ids), len(item_ids)


def race_reading(race, work, paths, target, with_pandas=counts_by_pandas):
    pyarrow.set_cpu_count(thread_count(None))

    def ours():
        baskets = fr.read(paths)
        return len(baskets), baskets.n_customers, baskets.n_items

    def agree(ours, theirs):
        assert ours == theirs

    entrants = {
        "fastrec": lambda _: ours,
        "pandas": lambda _: lambda: with_pandas(paths),
        "pandas with pyarrow": lambda _: lambda: counts_by_pandas(paths, "pyarrow"),
    }
    size = sum(path.stat().st_size for path in paths)
    race(work, f"{size / 1e6:.0f} MB of CSV", target, entrants, agree, moved=size)


def saved(path, *parts):
    path.write_bytes(b"".join(parts))
    return path


@pytest.mark.race(peers=["pandas"], quick=[1], large=[10], threaded=False)
def test_against_pandas(race, case, tmp_path):
    race_reading(race, "Reading", [saved(tmp_path / "a.csv", *lines_of_ta_feng(case))], 2)


@pytest.mark.race(peers=["pandas with pyarrow"], quick=[1], large=[10], threaded=False)
def test_against_pandas_on_the_same_parser(race, case, tmp_path):
    path = saved(tmp_path / "a.csv", *lines_of_ta_feng(case))
    race_reading(race, "Reading, same parser", [path], 2)


@pytest.mark.race(peers=["pandas"], quick=[1], large=[10], threaded=False)
def test_with_a_footer(race, case, tmp_path):
    path = saved(tmp_path / "a.csv", *lines_of_ta_feng(case), b"End of report\n")
    race_reading(race, "Reading, with a footer", [path], 1)


@pytest.mark.race(peers=["pandas"], quick=[1], large=[10], threaded=False)
def test_many_small_files(race, case, tmp_path):
    header, lines = lines_of_ta_feng(case)
    pieces = np.array_split(np.array(lines.splitlines(keepends=True), dtype=object), 2000)
    paths = [saved(tmp_path / f"{n}.csv", header, *piece) for n, piece in enumerate(pieces)]
    race_reading(race, "Reading, 2,000 files", paths, 1)


@pytest.mark.race(peers=["pandas"], quick=[5], large=[50], threaded=False)
def test_a_basket_a_line(race, case, tmp_path):
    baskets = fr.datasets.ta_feng(item="product")
    items = np.split(baskets.items[baskets.item_codes], baskets.offsets[1:-1])
    lines = "".join(",".join(basket) + "\n" for basket in items)

    def with_pandas(paths):
        whole = pd.read_csv(paths[0], sep="|", header=None, dtype=str)[0]
        return len(whole), 0, len(pd.factorize(whole.str.split(",").explode())[1])

    path = saved(tmp_path / "a.csv", lines.encode() * case)
    race_reading(race, "Reading, a basket a line", [path], 1, with_pandas)
