"""What to ask every model, and how its answers become metrics."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from time import perf_counter
from typing import Any, NamedTuple, TypedDict

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.evaluation import bootstrap
from fastrec.evaluation.metrics import HLU_DEPTH, Ranked, Ratio
from fastrec.evaluation.protocols import SEGMENTS, Hidden, TestSet
from fastrec.evaluation.showcase import Showcase, showcase_of
from fastrec.evaluation.target_ranks import TargetRanker
from fastrec.models.base import Model, check_baskets
from fastrec.options import check_choice, check_whole, option
from fastrec.serving.filters import REPEATS

LEAVE_ONE_OUT = "all but one"
HIT_RATES = ("bHR(pop)", "bHR(rnd)", "wHR(loo)", "macroHR(loo)")
COUNTS = ("baskets", "hidden", "bHR baskets")
TIMES = ("fit (s)", "score (s)")
MAX_CUTOFF = 10**9 - 1

_AT_N = re.compile(r"(R|NDCG|coverage)@([1-9][0-9]{0,8})")


class NothingToFindError(ValueError):
    """The test baskets hold no item that counts as a target."""


class Outcome(NamedTuple):
    """One model at one task, on one segment."""

    ratios: dict[str, Ratio]  # pooled into the bootstrap's groups
    facts: dict[str, float]  # coverage, counts and times
    lasting_ratios: dict[str, Ratio]  # pooled into the plan's `lasting_groups`, if it has any
    showcase: Showcase | None


class Task(NamedTuple):
    """One kind of list, such as "new for you": an empty cart, with repeats excluded."""

    cart_size: int | str
    repeats: str


Case = tuple[Task, str]  # the second is a segment
Outcomes = dict[Case, Outcome]


class PlanOptions(TypedDict, total=False):
    """The options of a `Plan` besides its metrics, as keyword arguments."""

    cart_size: int | Sequence[int | None] | None
    repeats: str | Sequence[str]
    at: int | Sequence[int]
    by: str | Sequence[str] | None
    weight: str | None
    seed: int


class Plan:
    """The protocols that `evaluate`'s options ask for, drawn once for all models."""

    def __init__(
        self,
        train: Baskets,
        test: Baskets,
        *,
        metrics: str | Sequence[str] | None = None,
        cart_size: int | Sequence[int | None] | None = None,
        repeats: str | Sequence[str] = "allow",
        at: int | Sequence[int] = 10,
        by: str | Sequence[str] | None = (),
        weight: str | None = None,
        seed: int = 0,
    ) -> None:
        check_baskets("train", train)
        check_baskets("test", test)
        check_whole("seed", seed, 0, 2**63 - 1)
        if weight is not None:
            check_choice("weight", weight, ("basket", "item"))
        sizes = several("cart_size", cart_size)
        self.metrics = _metric_names(metrics, at, None in sizes)
        self.weight, self.seed = weight, seed
        self.test, self.groups = TestSet(train, test, seed), bootstrap.deal(test, seed)
        # In a backtest, each basket's group in a deal that is the same for all the periods.
        self.lasting_groups: np.ndarray | None = None
        # For the report. The lists are those of coverage@n, which must be among the metrics.
        self.gathers_showcases = False
        self.segments: dict[str, np.ndarray | None] = {"all": None}
        for kind in () if by is None else by if is_several(by) else [by]:
            check_choice("by", kind, SEGMENTS)
            self.segments |= {name: self.test.segment(name) for name in SEGMENTS[str(kind)]}
        self.hidden: dict[Task, dict[str, Hidden]] = {}
        self._listed = {"cart_size": is_several(cart_size), "repeats": is_several(repeats)}
        for size, rule in product(sizes, several("repeats", repeats)):
            self.add(size, rule)
        self._check_targets()

    def add(self, cart_size: int | None, repeats: str) -> None:
        """One more task, to be measured with the same fits."""
        check_choice("repeats", repeats, REPEATS)
        protocols = self._protocols(cart_size)
        self.hidden[Task(LEAVE_ONE_OUT if cart_size is None else cart_size, repeats)] = protocols

    @property
    def levels(self) -> list[str]:
        """What the results are indexed by, besides the model."""
        shown = [
            name
            for name, values in zip(Task._fields, zip(*self.hidden, strict=True), strict=True)
            if self._listed[name] or len(set(values)) > 1
        ]
        return [*shown, "segment"] if len(self.segments) > 1 else shown

    def _check_targets(self) -> None:
        hidden = {task: each["ranked"].targets for task, each in self.hidden.items()}
        if not any(targets.any() for targets in hidden.values()):
            raise NothingToFindError(
                "no test basket has more items than the cart: the largest has "
                f"{self.test.sizes.max()}. Use a smaller {option('cart_size')}; 0 predicts the "
                "next basket"
            )
        counted = (_both(hidden[task], self.test.allowed(task.repeats)) for task in hidden)
        if not any(each is None or each.any() for each in counted):
            repeats = next(iter(hidden)).repeats
            raise NothingToFindError(
                f"{option('repeats', repeats)} leaves nothing to find: "
                f"{'no' if repeats == 'only' else 'every'} hidden item is one that its customer "
                "bought in the training baskets"
            )

    def _cutoffs(self, *kinds: str) -> list[int]:
        matches = filter(None, map(_AT_N.fullmatch, self.metrics))
        return sorted({int(match[2]) for match in matches if match[1] in kinds})

    def _protocols(self, cart_size: int | None) -> dict[str, Hidden]:
        """What is ranked, what is offered for coverage, and the basket hit rates asked for."""
        test = self.test
        if cart_size is not None:
            check_whole("cart_size", cart_size, 0, 2**31 - 1)
            return dict.fromkeys(("ranked", "offered"), test.cart_of(cart_size))
        threes = {"bHR(pop)": test.least_popular_three, "bHR(rnd)": test.random_three}
        asked = {name: hide() for name, hide in threes.items() if name in self.metrics}
        return {"ranked": test.leave_one_out(), "offered": test.random_one(), **asked}

    def measure(self, model: Model, fit: bool) -> Outcomes:
        """Fit a copy of one model, if asked to, and score it. The result is small."""
        started = perf_counter()
        if fit:
            model = replace(model).fit(self.test.train)
        fit_time = perf_counter() - started if fit else np.nan
        ranker, outcomes = TargetRanker(model, self.test.baskets), {}
        for task in self.hidden:
            started = perf_counter()
            segments = dict(self._segments(ranker, task))
            times = dict(zip(TIMES, (fit_time, perf_counter() - started), strict=True))
            for segment, outcome in segments.items():
                outcomes[task, segment] = outcome._replace(facts=outcome.facts | times)
        return outcomes

    def _segments(self, ranker: TargetRanker, task: Task) -> Iterator[tuple[str, Outcome]]:
        hidden, allowed = self.hidden[task], self.test.allowed(task.repeats)
        asked = {key: each for key, each in hidden.items() if key != "offered"}
        covered = self._cutoffs("coverage")
        # The hit rates look no further than the top 3.
        depth = max([HLU_DEPTH if "HLU" in self.metrics else 3, *self._cutoffs("R", "NDCG")])
        ranks, offers = ranker.ranks(
            [*asked.values()], hidden["offered"], max(covered, default=0), task.repeats, depth
        )
        leaves_one_out = hidden["ranked"].one_at_a_time
        by_basket = self.weight == "basket" or (self.weight is None and not leaves_one_out)
        for segment, mask in self.segments.items():
            ranked = {
                key: Ranked(self.test, each, ranks[each], _both(mask, allowed))
                for key, each in asked.items()
            }
            main = ranked.pop("ranked")
            ratios = {key: each.basket_hit_rate() for key, each in ranked.items()}
            facts: dict[str, float] = {}
            for n in covered:
                shown = offers[:, :n].compress(main.targets > 0, axis=0)
                offered = np.count_nonzero(np.bincount(shown.ravel() + 1)[1:])
                share = offered / len(ranker.model.items) if len(shown) else np.nan
                facts[f"coverage@{n}"] = 100 * share
            facts["baskets"] = int(np.count_nonzero(main.targets))
            facts["hidden"] = int(main.targets.sum())
            if ratios:
                facts["bHR baskets"] = list(ratios.values())[-1].baskets
            if leaves_one_out:
                ratios["wHR(loo)"], ratios["macroHR(loo)"] = main.hit_rates()
            ratios |= main.list_metrics(self._cutoffs("R", "NDCG"), by_basket)
            kept = {name: ratios[name] for name in self.metrics if name in ratios}
            lasting = {} if self.lasting_groups is None else _pooled(kept, self.lasting_groups)
            showcase = None
            if self.gathers_showcases and segment == "all":
                items = ranker.model.items
                showcase = showcase_of(self.test, main, hidden["offered"], offers, items)
            yield segment, Outcome(_pooled(kept, self.groups), facts, lasting, showcase)


def _pooled(ratios: dict[str, Ratio], groups: np.ndarray) -> dict[str, Ratio]:
    return {name: bootstrap.pooled(ratio, groups) for name, ratio in ratios.items()}


def _both(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """The entries in both masks, where None stands for all."""
    return second if first is None else first if second is None else first & second


def _metric_names(
    metrics: str | Sequence[str] | None, at: int | Sequence[int], leaves_one_out: bool
) -> list[str]:
    for n in (at := several("at", at)):
        check_whole("at", n, 1, MAX_CUTOFF)
    if metrics is None:
        listed = [f"{kind}@{n}" for kind in ("R", "NDCG", "coverage") for n in at]
        return [*(HIT_RATES if leaves_one_out else ()), "HLU", *listed]
    for name in (names := several("metrics", metrics)):
        if not isinstance(name, str) or not (name in (*HIT_RATES, "HLU") or _AT_N.fullmatch(name)):
            raise ValueError(
                f"there is no metric {name!r}: choose from {', '.join(HIT_RATES)}, HLU, and "
                "R@n, NDCG@n and coverage@n with a number for n"
            )
        if name in HIT_RATES and not leaves_one_out:
            raise ValueError(
                f"{name} hides items in its own way: leave out {option('cart_size')}, or use R@10"
            )
    return names


def is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def several(name: str, value: Any) -> list[Any]:
    """One value or a collection of them as a list, without repeats."""
    values = list({repr(each): each for each in value}.values()) if is_several(value) else [value]
    if not values:
        raise ValueError(f"{name} is empty: give at least one value")
    return values
