"""A whole FM fit, set-up included, against xLearn's epochs alone.

xLearn reads its tuples from a file, so its time is that of six epochs less that of one.
"""

import os
from functools import cache, partial

import numpy as np
import pytest
from judges import by_quality
from scipy import sparse
from shapes import baskets
from timing import THREADS

import fastrec as fr

EPOCHS, HELD_OUT = 5, 100_000


def tuples(shop, lines, generator):
    """Three shuffled tuples for each line: one that names its item, and two a random item.

    A tuple's features are the customer, the named item, and the basket's other items.
    """
    rows = np.arange(3 * len(lines))
    lines, bought = np.repeat(lines, 3), rows % 3 == 0
    basket, items = np.searchsorted(shop.offsets, lines, "right") - 1, shop.item_codes[lines]
    named = np.where(bought, items, generator.integers(shop.n_items, size=len(rows)))

    def one_hot(columns, width):
        return sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), (len(rows), width))

    contents = np.ones(len(shop.item_codes)), shop.item_codes, shop.offsets
    others = sparse.csr_matrix(contents, (len(shop), shop.n_items))[basket]
    others = others - one_hot(items, shop.n_items)
    parts = [
        one_hot(shop.customer_codes[basket] + 1, shop.n_customers + 1),  # guests come first
        one_hot(named, shop.n_items),
        sparse.diags(np.maximum(shop.sizes[basket] - 1, 1) ** -0.5) @ others,
    ]
    order = generator.permutation(rows)
    return sparse.hstack(parts, "csr", np.float32)[order].sorted_indices(), bought[order]


@cache
def training_and_held_out(shape, count):
    """The two sets come from different baskets."""
    shop, generator = baskets(shape), np.random.default_rng(0)
    place = generator.permutation(len(shop)).repeat(shop.sizes)
    lines = np.argsort(place, kind="stable")
    return [
        tuples(shop, part, generator) for part in (lines[: count // 3], lines[-HELD_OUT // 3 :])
    ]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    @cache
    def write(shape, count):
        from sklearn.datasets import dump_svmlight_file

        folder = tmp_path_factory.mktemp("fm")
        for name, (x, y) in zip(
            ("train", "held"), training_and_held_out(shape, count), strict=True
        ):
            dump_svmlight_file(x, y, str(folder / name))
        return folder

    return write


@pytest.mark.cases(
    quick=[("P", 460_000, 8), ("P", 460_000, 64)],
    large=[("L", 5_000_000, 8), ("L", 5_000_000, 64)],
)
def test_fm(race, case, files):
    shape, count, factors = case
    (x, y), (held_x, held_y) = training_and_held_out(shape, count)

    def ours():
        model = fr.FactorizationMachine(factors=factors, epochs=EPOCHS)
        return lambda: model.fit(x, y)

    def xlearn(epochs):
        import xlearn

        os.environ.setdefault("USER", "user")  # xLearn aborts without it
        folder, model = files(shape, count), xlearn.create_fm()
        model.setTrain(str(folder / "train"))
        model.setQuiet()
        settings = {"task": "binary", "k": factors, "epoch": epochs, "nthread": THREADS}
        return lambda: model.fit(settings | {"opt": "adagrad"}, str(folder / "model"))

    def xlearn_scores():
        """Those of a fit as long as ours, which neither timed run is."""
        from xlearn import create_fm

        xlearn(EPOCHS)()
        folder, model = files(shape, count), create_fm()
        model.setTest(str(folder / "held"))
        model.predict(str(folder / "model"), str(folder / "scores"))
        return np.loadtxt(folder / "scores")

    def log_loss(model):
        is_ours = isinstance(model, fr.FactorizationMachine)
        scores = model.decision_function(held_x) if is_ours else xlearn_scores()
        return np.logaddexp(0, np.where(held_y, -scores, scores)).mean()

    race(
        f"FM fit of {EPOCHS} epochs",
        f"{len(y) / 1e6:.2f}M tuples of {x.nnz / len(y):.0f} features, {factors} factors",
        {"fastrec": ours, "xlearn": partial(xlearn, 1 + EPOCHS)},
        by_quality("held-out log loss", log_loss, min, 0),
        baselines={"xlearn": partial(xlearn, 1)},
        seconds=25,
    )
