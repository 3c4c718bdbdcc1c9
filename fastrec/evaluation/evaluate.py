"""`evaluate`: a frame of metrics, one row a model."""

from collections.abc import Sequence

import pandas as pd

from fastrec.data.baskets import Baskets
from fastrec.evaluation.measure import Models, check_confidence, measure_plan, named
from fastrec.evaluation.plan import Plan


def evaluate(
    models: Models,
    train: Baskets,
    test: Baskets,
    *,
    metrics: str | Sequence[str] | None = None,
    cart_size: int | Sequence[int | None] | None = None,
    repeats: str | Sequence[str] = "allow",
    at: int | Sequence[int] = 10,
    by: str | Sequence[str] = (),
    weight: str | None = None,
    confidence: float | None = 0.95,
    fit: bool = True,
    seed: int = 0,
    ray: str | None = None,
) -> pd.DataFrame:
    """Fit each model on `train`, hide items of the `test` baskets, and see how many it finds.

    models
        One model, a list of them, or a mapping from names to models.
    cart_size
        That many random items of a basket are the cart, and the rest are hidden; 0 is next-basket
        prediction. By default (None) each item is hidden in turn. A list adds an index level.
    repeats
        Judges the lists that `recommend` serves with it: "exclude" for items new to the customer,
        and "only" for those bought in `train`. A hidden item that the rule forbids does not count.
        A list adds an index level.
    at, metrics
        The n of R@n, NDCG@n and coverage@n; or the names of the only metrics to compute.
    by
        Adds an index level: "item" splits the hidden items into repeats and new ones, and
        "customer" the baskets into known customers' and guests'.
    weight
        "basket" or "item": what counts equally in HLU and R@n. By default it is "item" for
        leave-one-out, as in the papers, and "basket" otherwise.
    confidence
        The level of the intervals, which come from a bootstrap over customers. None omits them.
    fit
        Copies of the models are fitted. False takes fitted models as they are, and refuses one
        that has seen the test baskets.
    seed, ray
        The seed of the carts and resamples, and a cluster to spread the models over.

    The result has a row for each model: its metrics in percent, the counts behind them, its times,
    and intervals in columns such as `R@10 low` and `R@10 high`.

        train, test = baskets.split(0.2)
        fastrec.evaluate([fastrec.Trending(), fastrec.BasketRanker()], train, test, cart_size=2)
    """
    if confidence is not None:
        check_confidence(confidence)
    plan = Plan(
        train,
        test,
        metrics=metrics,
        cart_size=cart_size,
        repeats=repeats,
        at=at,
        by=by,
        weight=weight,
        seed=seed,
    )
    return measure_plan(plan, named(models), fit, ray).table(confidence)
