"""Each customer's usual store, from the orders to a saved model."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastrec as fr


def orders(*visits):
    """A basket of tea for each (customer, store), one a day."""
    frame = pd.DataFrame(visits, columns=["customer", "store"]).assign(item="tea")
    return frame.assign(basket=frame.index, time=pd.date_range("2024-01-01", periods=len(frame)))


@pytest.mark.parametrize("seed", range(10))
def test_the_usual_store_has_most_of_the_last_visits(seed):
    generator = np.random.default_rng(seed)
    who = generator.choice(["a", "b", "c", "d", None], 90, p=[0.5, 0.3, 0.05, 0.05, 0.1])
    visits = [*zip(who, generator.choice([7, 8, 9, None], 90), strict=True)]
    frame = orders(*visits).sample(frac=1, random_state=seed)
    baskets = fr.read(frame.drop(columns="basket") if seed % 2 else frame)
    expected = {}
    for customer in "abcd":
        latest = [store for each, store in visits[:80][::-1] if each == customer and store][:10]
        if latest:
            expected[customer] = Counter(latest).most_common(1)[0][0]
    train, _ = baskets.split(at=orders(*visits)["time"][80])
    assert fr.Popularity().fit(train).usual_stores == expected


def test_a_store_on_an_orders_first_line_holds_when_that_line_is_left_out(tmp_path):
    (tmp_path / "o.csv").write_text("order,customer,store,item\n1,ann,N,POST\n1,ann,,tea\n")
    baskets = fr.read(tmp_path / "o.csv", drop_items=["POST"])
    assert fr.Popularity().fit(baskets).usual_stores == {"ann": "N"}


def test_stores_follow_new_histories_into_a_saved_file(tmp_path):
    model = fr.Popularity().fit(fr.read(orders(("ann", 1), ("bob", 2), ("cy", 2), ("di", None))))
    later = fr.read(orders(("ann", "web"), ("bob", None), ("eve", "2"), ("flo", None)))
    model.with_history(later, replace=True).save(tmp_path / "m")
    expected = {"ann": "web", "bob": "2", "cy": "2", "eve": "2"}
    assert fr.load(tmp_path / "m").usual_stores == expected


def test_a_model_without_stores_gains_those_of_new_customers():
    model = fr.load(Path(__file__).parent / "saved" / "1" / "Popularity.fastrec")
    assert model.usual_stores == {}
    new = fr.read(orders(("new", 5)).assign(item=model.items[0]))
    assert model.with_history(new).usual_stores == {"new": 5}
