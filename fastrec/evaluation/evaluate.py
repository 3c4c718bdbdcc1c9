"""`evaluate`: a frame of metrics, one row a model."""

from collections.abc import Mapping, Sequence

import pandas as pd

from fastrec.data.baskets import Baskets
from fastrec.engine.progress import steps
from fastrec.evaluation.measure import Plan, is_several, named
from fastrec.models.base import Model


def evaluate(
    models: Model | Sequence[Model] | Mapping[str, Model],
    train: Baskets,
    test: Baskets,
    *,
    cart_size: int | Sequence[int | None] | None = None,
    at: int | Sequence[int] = 10,
    by: str | Sequence[str] = (),
    weight: str | None = None,
    fit: bool = True,
    seed: int = 0,
) -> pd.DataFrame:
    """Metrics in percent, with the counts behind them and each model's times.

    By default each item of a test basket is hidden in turn. With `cart_size`, that many random
    items are the cart and the rest are hidden; 0 is next-basket prediction. A list of sizes (None
    for leave-one-out) adds an index level, as does `by`: "item" splits the hidden items into
    repeats and new ones, and "customer" the baskets into known customers' and guests'.

    `at` gives the n of R@n, NDCG@n and coverage@n. `weight` is "basket" or "item": what counts
    equally in HLU and R@n. It defaults to "item" for leave-one-out, as in the papers, and to
    "basket" otherwise. Copies of the models are fitted on `train`, unless `fit` is False.
    """
    plan = Plan.of(train, test, cart_size, at, by, weight, seed)
    outcomes = [
        outcome
        for name, model in steps(list(named(models).items()), "models")
        for outcome in plan.measure(name, model, fit)
    ]
    sizes, segments = list(plan.hidden), list(plan.segments)
    outcomes.sort(key=lambda each: (sizes.index(each.cart_size), segments.index(each.segment)))
    levels = ["cart_size"] * is_several(cart_size) + ["segment"] * bool(by) + ["model"]
    rows = [
        {level: getattr(each, level) for level in levels}
        | {name: ratio.percent for name, ratio in each.ratios.items()}
        | each.facts
        for each in outcomes
    ]
    return pd.DataFrame(rows).set_index(levels)
