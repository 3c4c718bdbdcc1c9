"""What `evaluate` and `tune` share: the held-out baskets, cart sizes and repeats."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from fastrec.cli.errors import MisuseError
from fastrec.cli.inputs import summary
from fastrec.cli.text import note
from fastrec.data.report import counted
from fastrec.options import check_whole

if TYPE_CHECKING:
    from fastrec.data.baskets import Baskets

LEAVE_ONE_OUT = "loo"
CART_SIZE_HELP = (
    "Items shown from each basket; the rest are to be found. 0 predicts the next basket, and "
    f"{LEAVE_ONE_OUT} hides one item at a time."
)
_EMPTY_CART_TITLES = {
    "allow": "An empty cart (the next basket)",
    "exclude": "New for you (an empty cart, --repeats exclude)",
    "only": "Buy again (an empty cart, --repeats only)",
}
_REPEATS_TITLES = {"allow": "", "exclude": ", new items only", "only": ", repeats only"}

Repeats = Annotated[
    Literal["allow", "exclude", "only"] | None,
    Option(help="Judge lists as recommend serves them with this rule for items bought before."),
]


@dataclass
class Holdout:
    test_size: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The share of the baskets to test on, or their number. They are the latest.",
            show_default="0.2",
        ),
    ] = None
    split_at: Annotated[
        str | None, Option(metavar="DATE", help="Test on the baskets from this day on instead.")
    ] = None

    def __post_init__(self) -> None:
        if self.test_size is not None and self.split_at is not None:
            raise MisuseError("give --test-size or --split-at, not both")

    def split(self, baskets: "Baskets") -> tuple["Baskets", "Baskets"]:
        size = 0.2 if self.test_size is None else share_or_count(self.test_size)
        train, test = baskets.split(size, self.split_at)
        note(f"train: {summary(train)}")
        note(f"test: {summary(test)}")
        return train, test


@dataclass
class Periods:
    backtest: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Refit before each of the last N periods, and test on that period alone.",
        ),
    ] = None
    period_days: Annotated[
        int | None,
        Option(metavar="DAYS", help="The length of a backtest's periods.", show_default="7"),
    ] = None

    @property
    def days(self) -> int:
        return 7 if self.period_days is None else self.period_days

    def check(self, holdout: Holdout) -> None:
        if self.backtest is None:
            if self.period_days is not None:
                raise MisuseError("--period-days goes with --backtest N")
            return
        if holdout != Holdout():
            raise MisuseError(
                "--backtest tests on the last periods: leave out --test-size and --split-at, and "
                "give --until for an earlier end"
            )
        check_whole("periods", self.backtest, 1)
        check_whole("period_days", self.days, 1)


def share_or_count(size: float) -> float:
    return int(size) if size.is_integer() else size


def parse_cart_size(text: str) -> int | None:
    if text.strip() == LEAVE_ONE_OUT:
        return None
    if not text.strip().isdecimal():
        raise MisuseError(f"--cart-size must be a whole number or {LEAVE_ONE_OUT}, not {text!r}")
    return int(text)


def task_title(size: int | str | None, repeats: str) -> str:
    if size == 0:
        return _EMPTY_CART_TITLES[repeats]
    items = counted(size, "item") if isinstance(size, int) else "All but one item"
    return f"{items} in the cart{_REPEATS_TITLES[repeats]}"
