"""ALS through `fastrec.implicit`: 10 sweeps of 3 conjugate-gradient steps, on one objective."""

import pytest
from judges import by_quality
from shapes import confidences
from timing import THREADS

from fastrec.implicit.cpu import als

SWEEPS, PENALTY = 10, 10


@pytest.mark.cases(quick=[("S", 24), ("P", 64), ("W", 100)], large=[("L", 24), ("L", 100)])
def test_als(race, case):
    shape, factors = case
    matrix = confidences(shape)
    beyond_one = matrix.copy()  # irspack and rusket add the 1 themselves
    beyond_one.data -= 1

    def like_implicit(module):
        model = module.AlternatingLeastSquares(
            factors, PENALTY, iterations=SWEEPS, num_threads=THREADS, random_state=0
        )

        def fit():
            model.fit(matrix, show_progress=False)
            return model.user_factors, model.item_factors

        return fit

    def implicit():
        from implicit.cpu import als

        return like_implicit(als)

    def irspack():
        from irspack import IALSRecommender

        def fit():
            objective = {"alpha0": 1, "reg": PENALTY, "nu": 0, "loss_type": "ORIGINAL"}
            model = IALSRecommender(
                beyond_one, factors, train_epochs=SWEEPS, n_threads=THREADS, **objective
            )
            return model.learn().get_user_embedding(), model.get_item_embedding()

        return fit

    def rusket():
        from rusket import ALS

        def fit():
            model = ALS(factors, PENALTY, alpha=1, iterations=SWEEPS, cg_iters=3).fit(beyond_one)
            return model.user_factors, model.item_factors

        return fit

    entrants = {"fastrec": lambda: like_implicit(als), "irspack": irspack, "implicit": implicit}
    if shape == "L":
        entrants["rusket"] = rusket
    judge = by_quality("loss", lambda both: als.calculate_loss(matrix, *both, PENALTY), min, 0.005)
    race("ALS fit", f"{shape}, {factors} factors", entrants, judge, blas=["implicit"])
