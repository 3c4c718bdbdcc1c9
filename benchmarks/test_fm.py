"""One FM epoch, as the difference of two runs, so that xLearn's file parsing is left out."""

import os
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from shapes import baskets

import fastrec as fr
from fastrec.models.catalogue import Catalogue
from fastrec.models.tuples import TupleSampler

EPOCHS, HELD_OUT = 6, 100_000


@cache
def tuples(shape, count):
    """BSFM's tuples with two negatives, about 11 features each: training and held-out."""
    visits = Catalogue.of(baskets(shape), None)[1]
    order = np.random.default_rng(0).permutation(visits.baskets.height)
    chosen = order[: np.searchsorted(3 * visits.baskets.lengths[order].cumsum(), count + HELD_OUT)]
    matrix, labels, _ = TupleSampler(visits, 2, False, True, 0).draw(chosen, np.ones(1, np.uint64))
    x, y = sparse.csr_matrix(matrix.to_scipy()), labels > 0
    shuffled = np.random.default_rng(0).permutation(len(y) - HELD_OUT)
    return x[shuffled], y[shuffled], x[-HELD_OUT:], y[-HELD_OUT:]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    @cache
    def write(shape, count):
        from sklearn.datasets import dump_svmlight_file

        folder, (x, y, held_x, held_y) = tmp_path_factory.mktemp("fm"), tuples(shape, count)
        dump_svmlight_file(x, y, str(folder / "train"))
        dump_svmlight_file(held_x, held_y, str(folder / "held"))
        return folder

    return write


@pytest.mark.race(
    peers=["xlearn"],
    quick=[("S", 1_360_000, 8), ("S", 1_360_000, 64)],
    large=[("L", 5_000_000, 10), ("L", 5_000_000, 50)],
)
def test_epoch(race, case, files):
    shape, count, k = case
    x, y, held_x, held_y = tuples(shape, count)

    def ours(threads, epochs=1 + EPOCHS):
        return lambda: fr.FactorizationMachine(k, epochs, threads=threads).fit(x, y)

    def xlearn(threads, epochs=1 + EPOCHS):
        import xlearn

        os.environ.setdefault("USER", "user")  # xLearn aborts without it

        def fit():
            model = xlearn.create_fm()
            model.setTrain(str(folder / "train"))
            model.setQuiet()
            settings = {"task": "binary", "k": k, "epoch": epochs, "nthread": threads}
            model.fit(settings | {"opt": "adagrad"}, str(folder / "model"))
            return model

        folder = files(shape, count)
        return fit

    def log_loss(model):
        if isinstance(model, fr.FactorizationMachine):
            scores = model.decision_function(held_x)
        else:
            folder = files(shape, count)
            model.setTest(str(folder / "held"))
            model.predict(str(folder / "model"), str(folder / "scores"))
            scores = np.loadtxt(folder / "scores")
        return np.logaddexp(0, np.where(held_y, -scores, scores)).mean()

    def agree(ours, theirs):
        assert log_loss(ours) <= log_loss(theirs)
        return f"held-out log loss {log_loss(ours):.4f} to {log_loss(theirs):.4f}"

    entrants = {"fastrec": ours, "xlearn": xlearn}
    one_epoch = {name: lambda threads, f=f: f(threads, 1) for name, f in entrants.items()}
    label, target = f"{len(y) / 1e6:.2f}M tuples, {k} factors", 10 if k < 32 else 8
    race("FM epoch", label, target, entrants, agree, EPOCHS, 14 * x.nnz * k, less=one_epoch)
