"""What the routes take and give. These types check each request, and make the OpenAPI schema."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

BODY_BYTES = 1_000_000
CART_ITEMS = 2_000
LIST_ITEMS = 50_000
LONGEST_LIST = 1_000
EXPLAINED_ITEMS = 50
TEXT_LENGTH = 500
RULE_ATTRIBUTES, RULE_VALUES = 16, 1_000

Text = Annotated[str, Meta(max_length=TEXT_LENGTH)]
Id = int | float | Text
Items = Annotated[list[Id], Meta(max_length=LIST_ITEMS)]
Length = Annotated[int, Meta(ge=1, le=LONGEST_LIST)]
Days = Annotated[float, Meta(ge=0, le=1e6)]
Value = Id | bool | None
Values = Annotated[list[Value], Meta(max_length=RULE_VALUES)]
Conditions = Annotated[dict[str, Value | Values], Meta(max_length=RULE_ATTRIBUTES)]
Quotas = Annotated[dict[str, Length], Meta(max_length=RULE_ATTRIBUTES)]
Factors = Annotated[dict[str, Annotated[float, Meta(gt=0)]], Meta(max_length=LIST_ITEMS)]


class Rules(Struct, kw_only=True, forbid_unknown_fields=True):
    n: Length = 10
    stock: Text | None = None
    exclude: Items | None = None
    candidates: Items | None = None
    sold_within: Days | None = None
    where: Conditions | None = None
    where_not: Conditions | None = None
    max_per: Quotas | None = None


class CartQuery(Rules, kw_only=True):
    """The arguments of `recommend`, the name of a `stock` list, and whether to `explain`."""

    basket: Annotated[list[Id], Meta(max_length=CART_ITEMS)] | None = None
    customer: Id | None = None
    repeats: Literal["allow", "exclude", "only"] = "allow"
    boost: Text | Factors | None = None
    explain: bool = False


Pairs = Annotated[
    list[Annotated[str, Meta(pattern="=", max_length=TEXT_LENGTH, description="KEY=VALUE")]],
    Meta(max_length=RULE_VALUES),
]


class ItemQuery(Struct, forbid_unknown_fields=True):
    """In an address, a list is written by repeating its name."""

    item: Text
    n: Length = 10
    stock: Text | None = None
    exclude: Annotated[list[Text], Meta(max_length=RULE_VALUES)] | None = None
    candidates: Annotated[list[Text], Meta(max_length=RULE_VALUES)] | None = None
    sold_within: Days | None = None
    where: Pairs | None = None
    where_not: Pairs | None = None
    max_per: Pairs | None = None


class ProductQuery(Struct, forbid_unknown_fields=True):
    q: Annotated[str, Meta(max_length=100, description="Words of a name, or an id")] = ""
    n: Annotated[int, Meta(ge=1, le=100)] = 20


class CustomerQuery(Struct, forbid_unknown_fields=True):
    customer: Id | None = None


class Reason(Struct):
    signal: str
    text: str
    contribution: float


class Offers(Struct, omit_defaults=True):
    """Items, best first. `unknown` has the request's item ids that match nothing."""

    items: list[int | str]
    scores: list[float]
    names: list[str] | None
    unknown: list[Id]
    reasons: list[list[Reason]] | None = None


class Products(Struct):
    items: list[int | str]
    names: list[str] | None
    lines_sold: list[int]


class Customers(Struct):
    customers: list[int | str]
    products_bought: list[int]


class ModelFacts(Struct):
    """The age counts from when the file was last written. `attributes` are those that are text."""

    kind: str
    age_seconds: float
    bytes: int
    items: int
    customers: int
    explains: bool
    attributes: list[str]
    stock: list[str]


class Health(Struct, omit_defaults=True):
    """`model` is left out for a caller who lacks the token."""

    status: Literal["ok"]
    model: ModelFacts | None = None


class Problem(Struct):
    error: str
    field: str | None


class RefusalError(Exception):
    """A request that gets a 4xx."""

    def __init__(self, status: int, field: str | None, error: str) -> None:
        super().__init__(error)
        self.status, self.problem = status, Problem(error, field)
