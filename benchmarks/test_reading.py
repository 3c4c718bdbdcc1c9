"""Ta-Feng's CSV file to integer-coded purchases."""

import pandas as pd
import pyarrow
import pytest

import fastrec as fr
from fastrec.engine.threads import thread_count


def race_reading(race, case, tmp_path, work):
    header, lines = fr.datasets.ta_feng_path().read_bytes().split(b"\n", 1)
    path = tmp_path / "ta_feng.csv"
    years = (lines.replace(b"/200", b"/%d" % (200 - copy)) for copy in range(case))
    path.write_bytes(header + b"\n" + b"".join(years))
    pyarrow.set_cpu_count(thread_count(None))

    def ours():
        baskets = fr.read(path)
        return len(baskets), baskets.n_customers, baskets.n_items

    def with_pandas(engine):
        frame = pd.read_csv(
            path, usecols=["TRANSACTION_DT", "CUSTOMER_ID", "PRODUCT_ID"], engine=engine
        )
        days, _ = pd.factorize(pd.to_datetime(frame["TRANSACTION_DT"], format="%m/%d/%Y"))
        customers, customer_ids = pd.factorize(frame["CUSTOMER_ID"])
        _, item_ids = pd.factorize(frame["PRODUCT_ID"])
        _, baskets = pd.factorize(days * len(customer_ids) + customers)
        return len(baskets), len(customer_ids), len(item_ids)

    def agree(ours, theirs):
        assert ours == theirs

    entrants = {
        "fastrec": lambda _: ours,
        "pandas": lambda _: lambda: with_pandas("c"),
        "pandas with pyarrow": lambda _: lambda: with_pandas("pyarrow"),
    }
    size = path.stat().st_size
    race(work, f"{size / 1e6:.0f} MB of CSV", 2, entrants, agree, moved=size)


@pytest.mark.race(peers=["pandas"], quick=[1], large=[10], threaded=False)
def test_against_pandas(race, case, tmp_path):
    race_reading(race, case, tmp_path, "Reading")


@pytest.mark.race(peers=["pandas with pyarrow"], quick=[1], large=[10], threaded=False)
def test_against_pandas_on_the_same_parser(race, case, tmp_path):
    race_reading(race, case, tmp_path, "Reading, same parser")
