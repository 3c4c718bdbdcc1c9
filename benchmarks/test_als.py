"""ALS through `fastrec.implicit`: 10 sweeps of 3 conjugate-gradient steps, on one objective."""

import pytest
from shapes import confidences

from fastrec.engine.als import loss
from fastrec.engine.sparse import as_csr
from fastrec.implicit.als import AlternatingLeastSquares

SWEEPS, PENALTY = 10, 0.1


@pytest.mark.race(
    peers=["irspack", "rusket", "implicit, serial BLAS"],
    quick=[("S", 16), ("S", 64), ("S", 256), ("P", 32), ("P", 64), ("P", 128), ("W", 64)],
    large=[("L", 10), ("L", 50), ("L", 100)],
)
def test_als(race, case):
    shape, k = case
    matrix = confidences(shape)
    extra = matrix.copy()
    extra.data -= 1

    def like_implicit(model_class, threads):
        def fit():
            settings = {"iterations": SWEEPS, "num_threads": threads, "random_state": 0}
            model = model_class(k, PENALTY, **settings)
            model.fit(matrix, show_progress=False)
            return model.user_factors, model.item_factors

        return fit

    def implicit(threads):
        from implicit.cpu import als

        return like_implicit(als.AlternatingLeastSquares, threads)

    def irspack(threads):
        from irspack import IALSRecommender

        def fit():
            settings = {"alpha0": 1, "reg": PENALTY, "nu": 0, "loss_type": "ORIGINAL"}
            model = IALSRecommender(extra, k, train_epochs=SWEEPS, n_threads=threads, **settings)
            return model.learn().get_user_embedding(), model.get_item_embedding()

        return fit

    def rusket(threads):
        from rusket import ALS

        def fit():
            model = ALS(k, PENALTY, alpha=1, iterations=SWEEPS, cg_iters=3).fit(extra)
            return model.user_factors, model.item_factors

        return fit

    def agree(ours, theirs):
        ratio = loss(as_csr(matrix), *ours, PENALTY) / loss(as_csr(matrix), *theirs, PENALTY)
        assert ratio <= 1.005
        return f"loss {ratio:.3f} of theirs"

    entrants = {"implicit": implicit, "irspack": irspack, "rusket": rusket}
    entrants["fastrec"] = lambda threads: like_implicit(AlternatingLeastSquares, threads)
    # Seven half passes over the entries for each side, and three triangular products a row.
    flops = SWEEPS * (28 * matrix.nnz * k + 3 * sum(matrix.shape) * k * k)
    race("ALS fit", f"{shape}, {k} factors", 3 if k >= 32 else 2.5, entrants, agree, flops=flops)
