"""`tune`: a grid search on a validation split."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

import pandas as pd

from fastrec.data.baskets import Baskets
from fastrec.evaluation.measure import check_confidence, check_model, measure_plan
from fastrec.evaluation.plan import Plan, is_several, several
from fastrec.models.base import Model, check_baskets
from fastrec.options import option

MAX_SETTINGS = 10_000


class Tuned(NamedTuple):
    results: pd.DataFrame
    best: Model


def tune(
    model: Model,
    grid: Mapping[str, Iterable[object]],
    train: Baskets,
    *,
    metric: str | None = None,
    validation_size: float = 0.2,
    cart_size: int | None = None,
    repeats: str = "allow",
    weight: str | None = None,
    confidence: float | None = 0.95,
    seed: int = 0,
    ray: str | None = None,
) -> Tuned:
    """Choose a model's settings, by trying every combination on the latest training baskets.

    Parameters
    ----------
    model : Model
        It gives the settings that the grid does not, and is left as it is.
    grid : mapping of str to list
        The values to try for each setting, in up to 10,000 combinations. ``"similarity.factors"``
        names a setting of a setting.
    train : Baskets
        Each combination is fitted on the earlier of these, and scored on the later.
    metric : str, optional
        What to maximise: one of `evaluate`'s metrics, by default HLU.
    validation_size : float or int, default 0.2
        The share of `train` to score on, or a number of baskets.
    cart_size, repeats, weight, confidence, seed
        As in `evaluate`, with one value each. Give those of the list that is to be served.
    ray : str, optional
        A Ray cluster to spread the combinations over: ``"host:port"`` or ``"local"``.

    Returns
    -------
    results : pandas.DataFrame
        A row for each combination, best first: its settings, and then `evaluate`'s columns for the
        metric.
    best : Model
        The first of them, fitted on all of `train`.

    Examples
    --------
    >>> import fastrec as fr
    >>> baskets = fr.read([["pasta", "pesto"], ["tea", "milk"]] * 10)
    >>> results, best = fr.tune(fr.AssociationRules(), {"min_support": [50, 2]}, baskets)
    >>> results["min_support"].tolist(), best
    ([2, 50], AssociationRules(min_support=2))
    """
    check_model(model)
    check_baskets("train", train)
    if confidence is not None:
        check_confidence(confidence)
    metric = "HLU" if metric is None else metric
    for name, value in {"metric": metric, "cart_size": cart_size, "repeats": repeats}.items():
        if is_several(value):
            raise ValueError(f"tune takes one {option(name)}, not {value!r}")
    settings = _combinations(grid)
    candidates = {str(row): configured(model, each) for row, each in enumerate(settings)}
    try:
        split = train.split(validation_size)
    except ValueError as error:
        message = str(error).replace(option("test_size"), option("validation_size"))
        raise ValueError(message) from None
    plan = Plan(
        *split, metrics=metric, cart_size=cart_size, repeats=repeats, weight=weight, seed=seed
    )
    if metric in ("bHR(pop)", "bHR(rnd)") and not plan.test.random_three().targets.any():
        raise ValueError(f"{metric} needs validation baskets of 4 or more items: use HLU")
    scores = measure_plan(plan, candidates, ray=ray).table(confidence).reset_index(drop=True)
    results = pd.DataFrame(settings, dtype=object).join(scores)
    results = results.sort_values(metric, ascending=False, kind="stable")
    best = candidates[str(results.index[0])].fit(train)
    results = results.reset_index(drop=True)
    results.attrs = {"metric": metric, "confidence": confidence}
    return Tuned(results, best)


def _combinations(grid: Mapping[str, Iterable[object]]) -> list[dict[str, object]]:
    if not isinstance(grid, Mapping) or not grid:
        raise ValueError(f"grid must map settings to values, as {{'factors': [8, 32]}}: {grid!r}")
    for name, values in grid.items():
        if not isinstance(name, str) or not is_several(values):
            raise ValueError(f"the grid needs a list of values for {name!r}: write [{values!r}]")
    lists = [several(f"the grid's {name}", islice(grid[name], MAX_SETTINGS + 1)) for name in grid]
    if (count := math.prod(map(len, lists))) > MAX_SETTINGS:
        raise ValueError(
            f"the grid has {count:,} combinations or more: keep it to {MAX_SETTINGS:,}"
        )
    return [dict(zip(grid, values, strict=True)) for values in product(*lists)]


def configured(model: Model, settings: Mapping[str, object]) -> Model:
    """An unfitted copy with these settings, which its constructor checks."""
    own = {name: value for name, value in settings.items() if "." not in name}
    for name in (name for name in settings if "." in name):
        outer, inner = name.split(".", 1)
        part = own.get(outer, model.get_params().get(outer))
        replace(model).set_params(**{outer: part})  # names a setting that does not exist
        if not isinstance(part, Model):
            raise ValueError(
                f"cannot set {name!r}: {type(model).__name__}'s {outer} is {part!r}, not a model"
            )
        own[outer] = configured(part, {inner: settings[name]})
    return replace(model).set_params(**own)
