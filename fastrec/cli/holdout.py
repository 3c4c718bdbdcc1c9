"""What `evaluate` and `tune` share: the held-out baskets, and cart sizes."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from fastrec.cli.errors import MisuseError
from fastrec.cli.inputs import summary
from fastrec.cli.text import note
from fastrec.data.report import counted

LEAVE_ONE_OUT = "loo"
CART_SIZE_HELP = (
    "Items shown from each basket; the rest are to be found. 0 predicts the next basket, and "
    f"{LEAVE_ONE_OUT} hides one item at a time."
)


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

    def split(self, baskets: Any) -> tuple[Any, Any]:
        size = 0.2 if self.test_size is None else share_or_count(self.test_size)
        train, test = baskets.split(size, self.split_at)
        note(f"train: {summary(train)}")
        note(f"test: {summary(test)}")
        return train, test


def share_or_count(size: float) -> float:
    return int(size) if size.is_integer() else size


def parse_cart_size(text: str) -> int | None:
    if text.strip() == LEAVE_ONE_OUT:
        return None
    if not text.strip().isdecimal():
        raise MisuseError(f"--cart-size must be a whole number or {LEAVE_ONE_OUT}, not {text!r}")
    return int(text)


def cart_title(size: int | str | None) -> str:
    if not isinstance(size, int):
        return "All but one item in the cart"
    return f"{counted(size, 'item')} in the cart" if size else "An empty cart (the next basket)"
