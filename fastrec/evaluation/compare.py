"""`compare`: whether one model really beats another."""

from collections.abc import Sequence
from typing import Any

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
from fastrec.evaluation.plan import Plan, several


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
    **options: Any,
) -> pd.DataFrame:
    """Paired differences in percentage points, indexed by `model, baseline, metric`.

    Each model is set against every earlier one, or against `baseline`; or `pairs` lists (model,
    baseline) names. `metrics` defaults to HLU and R@n. The columns are `difference` (model less
    baseline), its interval `low` and `high`, `p`, which is corrected for all the frame's rows by
    Holm's method, and `significant`: whether p ≤ 1 − `confidence`. The other options are
    `evaluate`'s. To get both frames from one fit, use `fastrec.evaluation.measure.measure`.
    """
    models = named(models)
    check_confidence(confidence)
    pairs = chosen_pairs(models, baseline, pairs)
    if metrics is None:
        metrics = ["HLU", *(f"R@{n}" for n in several("at", options.get("at", 10)))]
    plan = Plan(train, test, metrics=metrics, **options)
    metrics = comparable(plan, plan.metrics)
    return measure_plan(plan, models, fit, ray).compare(metrics, pairs=pairs, confidence=confidence)
