"""`compare`: whether one model really beats another."""

from collections.abc import Sequence
from typing import Unpack

import pandas as pd

from fastrec.data.baskets import Baskets
from fastrec.evaluation.measure import (
    Models,
    Pair,
    check_confidence,
    chosen_pairs,
    comparable,
    measure_plan,
    named,
)
from fastrec.evaluation.plan import Plan, PlanOptions, several


def compare(
    models: Models,
    train: Baskets,
    test: Baskets,
    *,
    metrics: str | Sequence[str] | None = None,
    baseline: str | None = None,
    pairs: Sequence[Pair] | None = None,
    confidence: float = 0.95,
    fit: bool = True,
    ray: str | None = None,
    **options: Unpack[PlanOptions],
) -> pd.DataFrame:
    """Test whether one model really beats another, on the same test baskets.

    To get this frame and that of `evaluate` from one fit, use
    `~fastrec.evaluation.measure.measure`.

    Parameters
    ----------
    models : list or mapping
        Two or more models, as in `evaluate`. By default each is set against every earlier one.
    train, test, fit, ray
        As in `evaluate`.
    metrics : str or list of str, optional
        Any of `evaluate`'s but coverage. The default is HLU and R@n.
    baseline : str, optional
        The name of one model to set the others against.
    pairs : list of (str, str), optional
        Instead, the names of each model and its baseline.
    confidence : float, default 0.95
        The level of the intervals and of the test.
    **options
        The other options of `evaluate`, such as ``cart_size``.

    Returns
    -------
    pandas.DataFrame
        Indexed by ``model``, ``baseline`` and ``metric``. ``difference`` is the model less the
        baseline, in percentage points, and ``low`` and ``high`` are its interval. ``p`` is
        corrected for all the frame's rows by Holm's method, and ``significant`` says whether it is
        at most 1 − `confidence`.

    Examples
    --------
    >>> import fastrec as fr
    >>> train, test = fr.read([["pasta", "pesto"], ["tea", "milk"]] * 50).split(0.2)
    >>> models = {"popular": fr.Popularity(), "together": fr.BoughtTogether()}
    >>> gaps = fr.compare(models, train, test, metrics="R@1")
    >>> gaps[["difference", "significant"]].to_dict("index")
    {('together', 'popular', 'R@1'): {'difference': 75.0, 'significant': True}}
    """
    models = named(models)
    check_confidence(confidence)
    pairs = chosen_pairs(models, baseline, pairs)
    if metrics is None:
        metrics = ["HLU", *(f"R@{n}" for n in several("at", options.get("at", 10)))]
    plan = Plan(train, test, metrics=metrics, **options)
    metrics = comparable(plan, plan.metrics)
    return measure_plan(plan, models, fit, ray).compare(metrics, pairs=pairs, confidence=confidence)
