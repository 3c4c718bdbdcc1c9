"""Runs the protocols on models, keeping each basket's part in every metric."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.evaluation.metrics import Ranked, Ratio
from fastrec.evaluation.protocols import SEGMENTS, Asker, Hidden, TestSet
from fastrec.models.base import Model, check_baskets
from fastrec.models.settings import check_choice, check_whole

LEAVE_ONE_OUT = "all but one"


class Outcome(NamedTuple):
    """One model under one cart size, on one segment."""

    model: str
    cart_size: int | str
    segment: str
    ratios: dict[str, Ratio]
    facts: dict[str, float]  # coverage, counts and times


@dataclass
class Plan:
    """The protocols that `evaluate`'s options ask for, drawn once for all models."""

    test: TestSet
    hidden: dict[int | str, dict[str, Hidden]]
    segments: dict[str, np.ndarray | None]
    at: list[int]
    weight: str | None

    @classmethod
    def of(
        cls,
        train: Baskets,
        test: Baskets,
        cart_size: Any = None,
        at: Any = 10,
        by: Any = (),
        weight: str | None = None,
        seed: int = 0,
    ) -> "Plan":
        check_baskets("train", train)
        check_baskets("test", test)
        check_whole("seed", seed, 0, 2**63 - 1)
        for n in (at := _several("at", at)):
            check_whole("at", n, 1, 2**31 - 1)
        if weight is not None:
            check_choice("weight", weight, ("basket", "item"))
        tests = TestSet(train, test, seed)
        segments: dict[str, np.ndarray | None] = {"all": None}
        for kind in _several("by", by) if by else ():
            check_choice("by", kind, SEGMENTS)
            segments |= {name: tests.segment(name) for name in SEGMENTS[kind]}
        hidden = {
            LEAVE_ONE_OUT if size is None else size: _protocols(tests, size)
            for size in _several("cart_size", cart_size)
        }
        if not any(each["ranked"].targets.any() for each in hidden.values()):
            raise ValueError(
                f"no test basket has more items than the cart: the largest has {tests.sizes.max()}. "
                "Use a smaller cart_size; 0 predicts the next basket"
            )
        return cls(tests, hidden, segments, at, weight)

    def measure(self, name: str, model: Model, fit: bool) -> list[Outcome]:
        started = perf_counter()
        if fit:
            model = replace(model).fit(self.test.train)
        fit_time = perf_counter() - started if fit else np.nan
        asker, outcomes = Asker(model, self.test), []
        for size, protocols in self.hidden.items():
            started = perf_counter()
            results = list(self._segments(asker, protocols))
            times = {"fit (s)": fit_time, "score (s)": perf_counter() - started}
            outcomes += [Outcome(name, size, *each, facts | times) for *each, facts in results]  # type: ignore[call-arg, arg-type]
        return outcomes

    def _segments(
        self, asker: Asker, protocols: dict[str, Hidden]
    ) -> Iterator[tuple[str, dict[str, Ratio], dict[str, float]]]:
        ranks = {key: asker.ranks(each) for key, each in protocols.items() if key != "offered"}
        asked, offers = asker.offers(protocols["offered"], max(self.at))
        catalogue = len(asker.model.items)
        for segment, mask in self.segments.items():
            ranked = {key: Ranked(self.test, protocols[key], ranks[key], mask) for key in ranks}
            main, ratios = ranked.pop("ranked"), {}
            facts: dict[str, float] = {}
            counts = {"baskets": np.count_nonzero(main.targets), "hidden": int(main.targets.sum())}
            if ranked:
                ratios = {key: each.basket_hit_rate() for key, each in ranked.items()}
                ratios["wHR(loo)"], ratios["macroHR(loo)"] = main.hit_rates()
                counts["bHR baskets"] = ratios["bHR(rnd)"].baskets
            by_basket = self.weight == "basket" or (self.weight is None and not ranked)
            ratios |= main.list_metrics(self.at, by_basket)
            shown = offers[main.targets[asked] > 0]
            for n in self.at:
                offered = np.bincount(shown[:, :n].ravel() + 1, minlength=2)[1:]
                facts[f"coverage@{n}"] = 100 * np.count_nonzero(offered) / catalogue
            yield segment, ratios, facts | counts


def _protocols(test: TestSet, cart_size: int | None) -> dict[str, Hidden]:
    """What is ranked, what is offered for coverage, and the basket hit rates that apply."""
    if cart_size is None:
        return {
            "ranked": test.leave_one_out(),
            "offered": test.random_one(),
            "bHR(pop)": test.least_popular_three(),
            "bHR(rnd)": test.random_three(),
        }
    check_whole("cart_size", cart_size, 0, 2**31 - 1)
    return dict.fromkeys(("ranked", "offered"), test.cart_of(cart_size))


def is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _several(name: str, value: Any) -> list[Any]:
    values = list(dict.fromkeys(value)) if is_several(value) else [value]
    if not values:
        raise ValueError(f"{name} is empty: give at least one value")
    return values


def named(models: Model | Sequence[Model] | Mapping[str, Model]) -> dict[str, Model]:
    """Models by the names given, or else by their reprs."""
    if not isinstance(models, Mapping):
        listed = list(models) if isinstance(models, Sequence) and is_several(models) else [models]
        models = {repr(model): model for model in listed}  # type: ignore[misc]
        if len(models) < len(listed):
            raise ValueError("two models have the same settings: name them in a dict")
    if not models:
        raise ValueError("there is no model to evaluate")
    for model in models.values():
        if not isinstance(model, Model):
            raise TypeError(f"expected a model such as fastrec.Popularity(), not {model!r:.60}")
    return dict(models)
