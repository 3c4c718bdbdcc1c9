"""A model saved by any release opens in this one, and gives the scores that it gave then.

Run as a script, this file writes the current version's folder. Once released, that never changes.
"""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fastrec as fr
from fastrec.data.ids import Ids
from fastrec.data.items import ItemTable, TextAttribute
from fastrec.engine import products
from fastrec.models.registry import MODULES
from fastrec.models.storage import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("*/*.fastrec")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_saved_model_opens_whole(path):
    then = json.loads((path.parent / "answers.json").read_text())
    model, answer = fr.load(path), then["models"][path.stem]
    settings = {name: repr(value) for name, value in model.get_params().items()}
    assert answer["settings"].items() <= settings.items()
    sold = len(then["items"])
    assert model.items[:sold].tolist() == then["items"]
    scores = model.score(then["carts"], then["customers"])[:, :sold]
    np.testing.assert_allclose(scores, answer["scores"], rtol=1e-3, atol=1e-4)
    for ask in model.similar_items, model.bought_with:
        top = ask(then["items"][0], 3, sold_within=999)
        assert len(top.names) == 3 and top.scores.min() > 0


def test_a_pickle_from_the_first_release_opens():
    model = pickle.loads((SAVED / "ALS-0.1.0.pickle").read_bytes())
    assert model.recommend([model.items[0]]).items == (
        fr.load(SAVED / "1" / "ALS.fastrec").recommend([model.items[0]]).items
    )


def test_every_model_has_a_file_in_the_current_version():
    paths = (SAVED / str(FORMAT_VERSION)).glob("*.fastrec")
    assert {type(fr.load(path)).__name__ for path in paths} == set(MODULES)


def write_current_version():
    lines = fr.datasets.synthetic(customers=25, items=12, lines=700, guests=0.1).to_frame()
    lines["name"] = "Item " + lines["item"].astype(str)
    lines["item"] = lines["item"].astype(str).str.zfill(4)
    lines["store"] = np.where(lines["basket"] % 3, "north", "south")
    shop, folder = fr.read(lines.drop(columns="count")), SAVED / str(FORMAT_VERSION)
    brands = TextAttribute(np.array([1, -1, 0], np.int32), ("Acme", "Own"))
    attributes = {"brand": brands, "price": np.array([1.5, 2, np.nan])}
    shop = replace(shop, item_table=ItemTable(Ids(["0003", "new", "0005"]), None, attributes))
    folder.mkdir(exist_ok=True)
    hybrid = fr.ItemCF(fr.ALS(3), walk=True)
    models = [fr.ALS(5), fr.BSFM(5), fr.AssociationRules(3), fr.BasketRanker(0.1), fr.ItemCF()]
    models += [fr.Popularity(), fr.PersonalFrequency(), fr.BoughtTogether(), fr.RandomWalk()]
    models += [fr.Trending(30)]
    fitted = {type(model).__name__: model.fit(shop) for model in models} | {
        "Hybrid": hybrid.fit(shop)
    }
    products.MATRIX_BUDGET = 1
    fitted["Pruned"] = fr.ItemCF(walk=True).fit(shop)
    items, customer = hybrid.items.tolist(), hybrid.customers.tolist()[0]
    carts, customers, answers = [items[:2], items[3:4], []], [customer, None, customer], {}
    for name, model in fitted.items():
        model.save(folder / f"{name}.fastrec")
        settings = {name: repr(value) for name, value in model.get_params().items()}
        scores = model.score(carts, customers)[:, : len(items)].astype(float).round(5).tolist()
        answers[name] = {"settings": settings, "scores": scores}
    then = {"items": items, "carts": carts, "customers": customers, "models": answers}
    (folder / "answers.json").write_text(json.dumps(then) + "\n")


if __name__ == "__main__":
    write_current_version()
