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
    """Fit each model, hide items of the test baskets, and see how many it finds.

    Parameters
    ----------
    models : Model, list or mapping
        One model, several, or a mapping from names to models.
    train, test : Baskets
        The baskets to fit on and to test on, as from `Baskets.split`.
    metrics : str or list of str, optional
        The only metrics to compute: "R@n", "NDCG@n" and "coverage@n" with a number for n, and
        "HLU". For leave-one-out there are also "bHR(pop)", "bHR(rnd)", "wHR(loo)" and
        "macroHR(loo)". By default all are computed.
    cart_size : int, None or list, optional
        That many random items of a basket are the cart, and the rest are hidden. 0 predicts the
        next basket. By default each item is hidden in turn, which is leave-one-out. A list adds an
        index level.
    repeats : {"allow", "exclude", "only"} or list, default "allow"
        Judge the lists that ``recommend`` serves with this rule for the items that the customer
        bought in `train`. A hidden item that the rule forbids does not count. A list adds an index
        level.
    at : int or list of int, default 10
        The n of R@n, NDCG@n and coverage@n, unless `metrics` is given.
    by : {"item", "customer"} or list, optional
        Adds an index level. "item" splits the hidden items into repeats and new ones, and
        "customer" splits the baskets into known customers' and guests'.
    weight : {"basket", "item"}, optional
        What counts equally in HLU and R@n. By default it is "item" for leave-one-out, as in the
        papers, and "basket" otherwise.
    confidence : float or None, default 0.95
        The level of the intervals, which come from a bootstrap over customers. None omits them.
    fit : bool, default True
        True fits copies of the models. False takes fitted models as they are, and refuses one that
        has seen the test baskets.
    seed : int, default 0
        The seed of the carts and of the bootstrap.
    ray : str, optional
        A Ray cluster to spread the models over: ``"host:port"`` or ``"local"``.

    Returns
    -------
    pandas.DataFrame
        A row for each model: its metrics in percent, the counts behind them, its times, and
        intervals in columns such as ``R@10 low`` and ``R@10 high``.

    Examples
    --------
    >>> import fastrec as fr
    >>> train, test = fr.read([["pasta", "pesto"], ["tea", "milk"]] * 10).split(0.2)
    >>> models = {"popular": fr.Popularity(), "together": fr.BoughtTogether()}
    >>> fr.evaluate(models, train, test, at=1)["R@1"].to_dict()
    {'popular': 25.0, 'together': 100.0}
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
