import pandas as pd
import pytest

import fastrec as fr


@pytest.fixture(scope="session")
def shop():
    """Training and test baskets, with guests, and items and customers that training never saw."""
    baskets = fr.datasets.synthetic(customers=150, items=120, lines=2500, guests=0.2, seed=3)
    train, test = baskets.split(0.5)
    return train.filter(drop_items=range(0, 120, 8)), test


@pytest.fixture
def baskets_of():
    """Baskets from a list of (customer, items)."""

    def build(orders):
        lines = [(n, who, item) for n, (who, items) in enumerate(orders) for item in items]
        frame = pd.DataFrame(lines, columns=["basket", "customer", "item"])
        return fr.read(frame, basket="basket", customer="customer", item="item")

    return build


@pytest.fixture
def fits(monkeypatch):
    """Lists each (model, number of baskets) that is fitted."""
    from fastrec.models.base import Model

    calls, fit = [], Model.fit

    def counted(model, train):
        calls.append((model, len(train)))
        return fit(model, train)

    monkeypatch.setattr(Model, "fit", counted)
    return calls
