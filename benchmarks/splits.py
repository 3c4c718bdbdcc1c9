"""Training and test baskets of the data sets that the quality benchmarks take by name or path.

`huynh` is the thesis's split, and `products` is all of Ta-Feng. A path is an export, tested on the
last fifth of its period, or a next-basket file with the columns customer, visit, item and role.
"""

from pathlib import Path

import pandas as pd
import pyarrow.parquet

import fastrec as fr
from fastrec.studies import huynh2019


def splits(data, validation=False):
    """With `validation`, both parts come from the training baskets."""
    if data == "huynh":
        train, test = huynh2019.split(huynh2019.prepare(fr.datasets.ta_feng()))
        if validation:
            train, test = train.split()
        return train, test.filter(customers=train.customers, min_basket_size=4)
    if is_next_basket(data):
        lines = pd.read_parquet(data, columns=["customer", "visit", "item", "role"])
        roles = ["history", "train"], ["valid" if validation else "test"]
        return tuple(fr.read(lines[lines.role.isin(each)].drop(columns="role")) for each in roles)
    train, test = last_fifth(
        fr.datasets.ta_feng("product") if data == "products" else fr.read(data)
    )
    return last_fifth(train) if validation else (train, test)


def is_next_basket(data):
    return Path(data).suffix == ".parquet" and "role" in pyarrow.parquet.read_schema(data).names


def last_fifth(baskets):
    if baskets.times is None:
        return baskets.split()
    first, last = baskets.times.min(), baskets.times.max()
    return baskets.split(at=first + (last - first) * 4 // 5)


def next_fortnight(train, test):
    """The training lines with their `age` in days, and the distinct items that each of their
    customers buys in the next 14 days."""
    earlier, later = train.to_frame(), test.to_frame().dropna(subset="customer")
    today = earlier.time.max()
    later = later[(later.time <= today + pd.Timedelta(days=14))]
    later = later[later.customer.isin(set(earlier.customer))]
    earlier["age"] = (today - earlier.time) / pd.Timedelta(days=1)
    return earlier, later[["customer", "item"]].drop_duplicates()


def thinned(baskets, most):
    """Evenly spaced baskets, for work that costs too much on all."""
    return baskets.take(slice(None, None, len(baskets) // most + 1))
