"""A spoilt model file is refused on loading, or else gives a model that answers."""

import json
from pathlib import Path

import numpy as np
import pytest
from fuzzing import fuzzer, may_refuse
from mutations import arrays_of, choose, npz, spoilt_json, spoilt_npz

import fastrec as fr

SAVED = Path(__file__).parents[1] / "models" / "saved"
FILES = sorted(SAVED.glob("[0-9]/*.fastrec"))

# A spoilt weight may be finite and still overflow in a sum.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


def load_and_ask(path, content):
    path.write_bytes(content)
    model = None
    with may_refuse(naming=path):
        model = fr.load(path)
    if model is None:
        return
    cart, customer = [*model.items][:2], next(iter(model.customers), None)
    known = {*model.items}
    for ask in (
        lambda: model.recommend(cart, customer),
        lambda: model.recommend([], customer, repeats="exclude"),
        lambda: model.recommend(cart, sold_within=30),
        lambda: model.similar_items(cart[0]),
        lambda: model.bought_with(cart[0]),
    ):
        with may_refuse():
            assert {*ask().items} <= known


@fuzzer
def test_spoilt_archives_and_arrays(folder, data):
    sound = choose(data.draw, FILES).read_bytes()
    load_and_ask(folder / "model", data.draw(spoilt_npz(sound)))


@fuzzer
def test_spoilt_headers(folder, data):
    arrays = arrays_of(choose(data.draw, FILES).read_bytes())
    header = data.draw(spoilt_json(json.loads(arrays["fastrec"].tobytes())))
    arrays["fastrec"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    load_and_ask(folder / "model", npz(arrays))
