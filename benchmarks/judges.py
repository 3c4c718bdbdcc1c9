"""A judge takes each entrant's answer, by name, and says how ours compares with the peers'."""

from typing import NamedTuple

from timing import OURS


class Verdict(NamedTuple):
    text: str
    falls_short: bool = False


def agreeing(check):
    """For work with one right answer. `check(ours, theirs)` asserts that two are the same."""

    def judge(answers):
        for name, answer in answers.items():
            if name != OURS:
                check(answers[OURS], answer)
        return Verdict("the same")

    return judge


def by_quality(name, measure, better, tolerance, unit=""):
    """For fitted models. `better` is min or max, and `tolerance` a share of the best peer's."""

    def judge(answers):
        values = {who: float(measure(answer)) for who, answer in answers.items()}
        ours = values.pop(OURS)
        best = better(values.values())
        shortfall = (ours - best if better is min else best - ours) / best
        peers = ", ".join(f"{who} {value:#.4g}{unit}" for who, value in values.items())
        text = f"{name} {ours:#.4g}{unit}; {peers}"
        if shortfall <= tolerance:
            return Verdict(text)
        return Verdict(f"{text}: {shortfall:.1%} worse", falls_short=True)

    return judge


def equal(ours, theirs):
    assert ours == theirs, f"{ours} is not {theirs}"
