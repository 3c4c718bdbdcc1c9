# Every single_* module has this interface. The sources in kernels/ document it.
from collections.abc import Callable, Sequence
from typing import Any, final

from numpy import ndarray
from typing_extensions import disjoint_base

VECTOR_LANES: int
ITEMS_FOR_A_PLACE: int
INSTRUCTION_SET_COUNT: int
REMEMBERED_VISITS: int
MAX_ANTECEDENT: int
SHORTLIST_PLACES: int
NETWORK_UNIT_MULTIPLE: int
OWN_SIGNALS: tuple[str, ...]
QUERY_SIGNALS: tuple[str, ...]

@disjoint_base
class Lists:
    count: int
    def __init__(
        self, matrix: Any, rows: ndarray | None = None, dropped: ndarray | None = None
    ) -> None: ...

@disjoint_base
class Caps:
    def __init__(self, groups: ndarray, limits: ndarray) -> None: ...

@disjoint_base
class Filter:
    def __init__(
        self,
        excluded: Sequence[Lists] = (),
        only: Lists | None = None,
        mask: ndarray | None = None,
        caps: Caps | None = None,
    ) -> None: ...

@disjoint_base
class Table:
    width: int
    def __init__(self, matrix: Any, empty: ndarray | None = None) -> None: ...

@disjoint_base
class Panels:
    width: int
    depth: int
    def __init__(self, vectors: ndarray) -> None: ...
    def add_products(self, vectors: ndarray, columns: int, out: ndarray) -> None: ...

@disjoint_base
class Scores:
    width: int
    count: int

@disjoint_base
class Precomputed(Scores):
    def __init__(self, rows: ndarray, count: int) -> None: ...

@disjoint_base
class Products(Scores):
    def __init__(self, vectors: ndarray, items: Panels) -> None: ...

@disjoint_base
class UnpackedProducts(Scores):
    def __init__(self, vectors: ndarray, items: ndarray, cosine: bool = False) -> None: ...

@disjoint_base
class ItemCodes:
    width: int
    def __init__(self, vectors: ndarray, order: ndarray, lengths: ndarray) -> None: ...
    def encode(self, start: int, stop: int) -> None: ...

@final
class Indexed(Scores):
    def __init__(
        self, scores: Scores, vectors: ndarray, codes: ItemCodes, cosine: bool = False
    ) -> None: ...

@disjoint_base
class Sums(Scores):
    def __init__(self, lists: Lists, table: Table) -> None: ...

@disjoint_base
class Weighted(Scores):
    def __init__(self, scores: Scores, weights: Sums) -> None: ...

@disjoint_base
class Patched(Scores):
    def __init__(self, scores: Scores, flags: ndarray, row: ndarray) -> None: ...

@disjoint_base
class Confidences(Scores):
    def __init__(
        self, carts: Lists, histories: Lists, children: Lists, rules: Lists, depth: int
    ) -> None: ...

@disjoint_base
class Histories:
    def __init__(
        self, lines: Any, masks: Any, long_run: Any, ages: ndarray, log_shares: ndarray
    ) -> None: ...

@disjoint_base
class Link:
    def __init__(self, table: Table, rows: Any = None, groups: ndarray | None = None) -> None: ...

@disjoint_base
class SignalSources:
    def __init__(self, histories: Histories, links: Sequence[Link], items: ndarray) -> None: ...

@disjoint_base
class QueryReader:
    def __init__(self, signals: SignalSources, carts: Lists, customers: ndarray) -> None: ...
    def occasion_at(self, query: int) -> int: ...
    def signals_of(self, query: int, item: int) -> ndarray: ...

@disjoint_base
class PackedNetwork:
    def __init__(
        self, weights: ndarray, items: ndarray, floor: ndarray, output: ndarray
    ) -> None: ...

@disjoint_base
class Shortlister:
    def __init__(
        self, prior: ndarray, order: ndarray, slopes: ndarray, keep: int, pool: int
    ) -> None: ...

@disjoint_base
class NetworkScores(Scores):
    def __init__(
        self,
        reader: QueryReader,
        stages_for: Callable[[int], tuple[PackedNetwork, Shortlister | None]],
        bonus: ndarray | None = None,
    ) -> None: ...

@disjoint_base
class RivalSampler:
    def __init__(
        self,
        scores: NetworkScores,
        filter: Filter,
        baskets: Lists,
        own: int,
        tail: int,
        tail_ends: ndarray | None,
    ) -> None: ...
    def draw(
        self,
        first: int,
        starts: ndarray,
        targets: int,
        items: ndarray,
        signals: ndarray,
        contexts: ndarray,
        chances: ndarray,
    ) -> None: ...

@disjoint_base
class Accumulator:
    width: int
    def __init__(self, width: int) -> None: ...

@disjoint_base
class Machine:
    def __init__(
        self,
        records: ndarray,
        factors: int,
        field_ends: Sequence[int],
        rates: Sequence[float],
        penalties: Sequence[float],
    ) -> None: ...
    def score(self, tuples: Lists, start: int, stop: int, out: ndarray) -> None: ...

@disjoint_base
class Batch:
    count: int
    def __init__(
        self,
        tuples: Any,
        labels: ndarray,
        weights: ndarray | None = None,
        groups: ndarray | None = None,
    ) -> None: ...

@disjoint_base
class Shard:
    used: int
    def __init__(self, machine: Machine) -> None: ...
    def train(self, batch: Batch) -> float: ...

@disjoint_base
class PlainShard(Shard):
    def __init__(self, machine: Machine, squared: bool = False) -> None: ...

@disjoint_base
class BasketShard(Shard):
    def __init__(
        self, machine: Machine, associations: Sequence[float], ties: Lists | None = None
    ) -> None: ...

def shuffle_rows(tuples: Lists, rows: ndarray, window: int, seed: int) -> ndarray: ...
def row_digests(rows: Lists) -> ndarray: ...
def split_by_group(
    liked: Lists,
    group_of: ndarray,
    start: int,
    stop: int,
    bounds: ndarray,
    customers: ndarray,
    items: ndarray,
) -> None: ...
def bpr_block(
    customers: ndarray,
    items: ndarray,
    pool: ndarray,
    customer_factors: ndarray,
    item_factors: ndarray,
    customer_rates: ndarray,
    rate: float,
    penalty: float,
    verify: bool,
    seed: int,
) -> tuple[int, int]: ...
def lmf_step(
    liked: Lists,
    fixed: ndarray,
    factors: ndarray,
    sums: ndarray,
    rate: float,
    penalty: float,
    negatives: int,
    most_negatives: int,
    seed: int,
    start: int,
    stop: int,
) -> None: ...
def deal_rows(
    rows: Lists,
    counts: ndarray,
    rare: int,
    salt: int,
    batches: int,
    start: int,
    stop: int,
    out: ndarray,
) -> None: ...
def merge_shards(shards: list[Shard], start: int, stop: int) -> None: ...
def top_rows(
    scores: Scores,
    filter: Filter,
    first: int,
    out_ids: ndarray,
    out_values: ndarray,
    first_column: int = 0,
    end: int = -1,
) -> None: ...
def rank_rows(
    scores: Scores,
    filter: Filter,
    first: int,
    offsets: ndarray,
    targets: ndarray,
    ranks: ndarray,
    list_of: ndarray,
    lists: ndarray,
    depth: int,
) -> None: ...
def hide(
    offsets: ndarray, codes: ndarray, baskets: ndarray, hidden: ndarray, one_at_a_time: ndarray
) -> list[list[ndarray]]: ...
def write_rows(scores: Scores, out: ndarray) -> None: ...
def product_rows(
    left: Lists,
    right: Lists,
    keep: int,
    filter: Filter,
    ranked: bool,
    accumulator: Accumulator,
    start: int,
    stop: int,
    counts: ndarray,
    columns: ndarray,
    values: ndarray,
) -> None: ...
def ranked_product(
    row: Lists, right: Lists, keep: int, filter: Filter, accumulator: Accumulator
) -> tuple[ndarray, ndarray]: ...
def merge_lists(first: Lists, second: Lists) -> tuple[ndarray, ndarray, ndarray]: ...
def merge_rows(
    first: Lists,
    second: Lists,
    start: int,
    stop: int,
    offsets: ndarray,
    columns: ndarray | None = None,
    values: ndarray | None = None,
) -> None: ...
def copy_lists(
    lists: Lists, start: int, stop: int, offsets: ndarray, columns: ndarray, values: ndarray
) -> None: ...
def find_columns(lists: Lists, columns: ndarray, start: int, stop: int, out: ndarray) -> None: ...
def code_lists(
    lists: list[tuple[Any, ...]], lookup: dict[Any, int], code: Any, unknown: dict[Any, None]
) -> tuple[ndarray, ndarray, ndarray, ndarray, ndarray]: ...
def number_keys(keys: ndarray, low: int, span: int) -> tuple[ndarray, int]: ...
def unpack_pairs(keys: ndarray, bits: int, height: int) -> tuple[ndarray, ndarray, ndarray]: ...
def plain_rows(
    matrix: Any, height: int, width: int, rows: ndarray | None = None
) -> tuple[ndarray, ndarray, ndarray, int] | None: ...
def als_solve(
    confidence: Any,
    first: int,
    fixed: ndarray,
    lower: ndarray | None,
    steps: int,
    tolerance: float,
    x: ndarray,
    gram: ndarray | None,
) -> Any: ...
def als_whiten(upper: ndarray, x: ndarray) -> None: ...
def als_entry_loss(
    offsets: ndarray, columns: ndarray, confidence: ndarray, fixed: ndarray, x: ndarray
) -> float: ...
def als_confidences(lines: ndarray, scale: float) -> None: ...
def places_in_rows(offsets: ndarray, keys: ndarray) -> ndarray: ...
def find_faults(
    offsets: ndarray, columns: ndarray, values: ndarray, width: int, start: int, stop: int
) -> int: ...
def count_columns(columns: ndarray, counts: ndarray) -> None: ...
def transpose_rows(
    offsets: ndarray,
    columns: ndarray,
    values: ndarray,
    start: int,
    stop: int,
    cursors: ndarray,
    out_columns: ndarray,
    out_values: ndarray,
) -> None: ...
def sum_rows(
    lists: Lists, column_scale: ndarray | None, squared: bool, start: int, stop: int, out: ndarray
) -> None: ...
def scale_rows(
    lists: Lists, row_scale: ndarray, column_scale: ndarray, start: int, stop: int, out: ndarray
) -> None: ...
def total_columns(
    offsets: ndarray,
    columns: ndarray,
    counts: ndarray,
    marks: ndarray | None,
    start: int,
    stop: int,
    out: ndarray,
) -> None: ...
def relabel_rows(
    offsets: ndarray,
    columns: ndarray,
    counts: ndarray,
    labels: ndarray,
    start: int,
    stop: int,
    out_columns: ndarray,
    out_values: ndarray,
) -> None: ...
def remember_visits(
    by_customer: Lists,
    baskets: Lists,
    history: Lists,
    weights: ndarray,
    start: int,
    stop: int,
    masks: ndarray,
    long_run: ndarray,
) -> None: ...
def mark_first_purchases(
    by_item: Lists, customers: ndarray, n_customers: int, start: int, stop: int, is_first: ndarray
) -> None: ...
def add_ranker_gradient(
    signals: ndarray,
    contexts: ndarray,
    chances: ndarray,
    target_weights: ndarray,
    batch: ndarray,
    bought_before: int,
    unsold: int,
    weights: ndarray,
    floor: ndarray,
    output: ndarray,
    out: ndarray,
) -> None: ...
