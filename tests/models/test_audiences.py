import numpy as np
import pytest

import fastrec as fr
from fastrec.engine.sparse import as_csr
from fastrec.models.ranker.audiences import audiences, profiles


def links(bought, threads=1):
    """Customers × items: the signal before it is squashed."""
    history = as_csr(bought)
    table = audiences(history, 0, threads)
    return profiles(history, threads).to_scipy() @ table.matrix[table.groups][:, table.groups]


def test_a_customer_is_linked_to_the_unbought_items_of_their_own_kind():
    rng = np.random.default_rng(0)
    same_kind = np.arange(600)[:, None] % 3 == np.arange(240) % 3
    bought = rng.random(same_kind.shape) < np.where(same_kind, 0.2, 0.04)
    found = links(bought)
    assert np.mean((found > 0)[~bought] == same_kind[~bought]) > 0.95
    assert 0.5 < found.std() < 2
    assert np.array_equal(links(bought, threads=3), found)


@pytest.mark.parametrize("bought", [np.zeros((0, 30)), np.eye(5), np.ones((40, 40)), np.eye(40)])
def test_histories_with_no_kinds_give_finite_links(bought):
    assert np.isfinite(links(bought)).all()


def test_the_reason_says_which_way_the_link_goes():
    rng = np.random.default_rng(0)
    customers = rng.integers(300, size=12_000)
    kinds = np.where(rng.random(len(customers)) < 0.9, customers % 2, 1 - customers % 2)
    items = 2 * rng.integers(60, size=len(customers)) + kinds
    lines = {"basket": np.arange(len(items)), "customer": customers, "item": items}
    model = fr.BasketRanker().fit(fr.read(lines))
    for item, word in ((4, "more"), (5, "less")):
        texts = {each.signal: each.text for each in model.explain([], 2, item).reasons}
        assert texts["audience"] == f"sells {word} to customers who shop like this one"
