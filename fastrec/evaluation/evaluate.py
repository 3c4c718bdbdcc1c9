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
    """Metrics in percent, with the counts behind them, each model's times, and intervals.

    By default each item of a test basket is hidden in turn. With `cart_size`, that many random
    items are the cart and the rest are hidden; 0 is next-basket prediction. A list of sizes (None
    for leave-one-out) adds an index level, as does `by`: "item" splits the hidden items into
    repeats and new ones, and "customer" the baskets into known customers' and guests'.

    `repeats` judges the lists that `recommend` serves with it: "exclude" for items new to the
    customer, and "only" for those bought in `train`. A hidden item that the rule forbids does not
    count. A list of rules adds an index level.

    `at` gives the n of R@n, NDCG@n and coverage@n; or `metrics` names the only ones to compute.
    `weight` is "basket" or "item": what counts equally in HLU and R@n. It defaults to "item" for
    leave-one-out, as in the papers, and to "basket" otherwise. Columns such as `R@10 low` and
    `R@10 high` hold intervals by a bootstrap over customers, unless `confidence` is None. Copies of
    the models are fitted on `train`, unless `fit` is False. `ray` spreads them over a cluster.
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
