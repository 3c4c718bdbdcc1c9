"""Small shops for tests."""

import pandas as pd

import fastrec as fr


def shop(*baskets, times=True):
    """Baskets from (customer, items) pairs, one a day."""
    lines = [
        (number, customer, item, pd.Timestamp("2024-01-01") + pd.Timedelta(days=number))
        for number, (customer, items) in enumerate(baskets)
        for item in items
    ]
    frame = pd.DataFrame(lines, columns=["basket", "customer", "item", "time"], dtype=object)
    frame = frame.astype({"basket": int, "time": "M8[s]"})
    return fr.read(frame if times else frame.drop(columns="time"))


def counts(baskets, model, by):
    """Lines as a dense matrix, a row for each customer or basket, over the model's items."""
    frame = baskets.to_frame().astype({"customer": object})
    frame["customer"] = frame["customer"].fillna("guest " + frame["basket"].astype(str))
    table = frame.groupby([by, "item"], sort=False)["count"].sum().unstack(fill_value=0)
    return table[model.items.tolist()]
