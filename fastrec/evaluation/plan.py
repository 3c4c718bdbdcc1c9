"""What to ask every model, and how its answers become metrics."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.evaluation import bootstrap
from fastrec.evaluation.asker import Asker
from fastrec.evaluation.metrics import Ranked, Ratio
from fastrec.evaluation.protocols import SEGMENTS, Hidden, TestSet
from fastrec.models.base import Model, check_baskets
from fastrec.options import check_choice, check_whole

LEAVE_ONE_OUT = "all but one"
HIT_RATES = ("bHR(pop)", "bHR(rnd)", "wHR(loo)", "macroHR(loo)")
TIMES = ("fit (s)", "score (s)")
MAX_CUTOFF = 10**9 - 1

_AT_N = re.compile(r"(R|NDCG|coverage)@([1-9][0-9]{0,8})")


class Outcome(NamedTuple):
    """One model under one cart size, on one segment."""

    ratios: dict[str, Ratio]  # pooled into the bootstrap's groups
    facts: dict[str, float]  # coverage, counts and times


Case = tuple[int | str, str]  # a cart size and a segment
Outcomes = dict[Case, Outcome]


class Plan:
    """The protocols that `evaluate`'s options ask for, drawn once for all models."""

    def __init__(
        self,
        train: Baskets,
        test: Baskets,
        *,
        metrics: str | Sequence[str] | None = None,
        cart_size: int | Sequence[int | None] | None = None,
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
        self.segments: dict[str, np.ndarray | None] = {"all": None}
        for kind in () if by is None else by if is_several(by) else [by]:
            check_choice("by", kind, SEGMENTS)
            self.segments |= {name: self.test.segment(name) for name in SEGMENTS[str(kind)]}
        self.hidden = {LEAVE_ONE_OUT if n is None else n: self._protocols(n) for n in sizes}
        if not any(each["ranked"].targets.any() for each in self.hidden.values()):
            raise ValueError(
                f"no test basket has more items than the cart: the largest has {test.sizes.max()}. "
                "Use a smaller cart_size; 0 predicts the next basket"
            )
        shown = {"cart_size": is_several(cart_size), "segment": len(self.segments) > 1}
        self.levels = [level for level in shown if shown[level]]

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
        asker, outcomes = Asker(model, self.test.baskets), {}
        for size, protocols in self.hidden.items():
            started = perf_counter()
            segments = dict(self._segments(asker, protocols))
            times = dict(zip(TIMES, (fit_time, perf_counter() - started), strict=True))
            for segment, (ratios, facts) in segments.items():
                outcomes[size, segment] = Outcome(ratios, facts | times)
        return outcomes

    def _segments(self, asker: Asker, hidden: dict[str, Hidden]) -> Iterator[tuple[str, Outcome]]:
        asked = {key: each for key, each in hidden.items() if key != "offered"}
        covered = self._cutoffs("coverage")
        ranks, offers = asker.ask([*asked.values()], hidden["offered"], max(covered, default=0))
        leaves_one_out = hidden["ranked"].one_at_a_time
        by_basket = self.weight == "basket" or (self.weight is None and not leaves_one_out)
        for segment, mask in self.segments.items():
            ranked = {
                key: Ranked(self.test, each, ranks[each], mask) for key, each in asked.items()
            }
            main = ranked.pop("ranked")
            ratios = {key: each.basket_hit_rate() for key, each in ranked.items()}
            facts: dict[str, float] = {}
            for n in covered:
                shown = offers[:, :n].compress(main.targets > 0, axis=0)
                offered = np.count_nonzero(np.bincount(shown.ravel() + 1)[1:])
                share = offered / len(asker.model.items) if len(shown) else np.nan
                facts[f"coverage@{n}"] = 100 * share
            facts["baskets"] = int(np.count_nonzero(main.targets))
            facts["hidden"] = int(main.targets.sum())
            if ratios:
                facts["bHR baskets"] = list(ratios.values())[-1].baskets
            if leaves_one_out:
                ratios["wHR(loo)"], ratios["macroHR(loo)"] = main.hit_rates()
            ratios |= main.list_metrics(self._cutoffs("R", "NDCG"), by_basket)
            kept = [name for name in self.metrics if name in ratios]
            pooled = {name: bootstrap.pooled(ratios[name], self.groups) for name in kept}
            yield segment, Outcome(pooled, facts)


def _metric_names(metrics: Any, at: Any, leaves_one_out: bool) -> list[str]:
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
            raise ValueError(f"{name} hides items in its own way: leave out cart_size, or use R@10")
    return names


def is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def several(name: str, value: Any) -> list[Any]:
    """One value or a collection of them as a list, without repeats."""
    values = list({repr(each): each for each in value}.values()) if is_several(value) else [value]
    if not values:
        raise ValueError(f"{name} is empty: give at least one value")
    return values
