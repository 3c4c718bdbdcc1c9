"""A ranker of format version 1, as the fields of today's state. Every item keeps its score."""

from dataclasses import asdict

import numpy as np

from fastrec.engine.products import top_product
from fastrec.engine.sparse import Csr, add, diagonal, stack
from fastrec.models.ranker.examples import Examples, Questions
from fastrec.models.ranker.first_stage import SMALL_CATALOGUE, FirstStage
from fastrec.models.ranker.items import UNSOLD
from fastrec.models.ranker.network import Network
from fastrec.models.ranker.rivals import write_examples
from fastrec.models.ranker.signals import Signals
from fastrec.models.ranker.state import Ranker
from fastrec.models.ranker.statistics import Statistics
from fastrec.models.records import Fields, built

# Version 1 knew its signals by their places alone.
_TABLES = ("together", "lately together", "partners", "completes", "same customers")
_LINKS = (*(f"cart: {name}" for name in _TABLES), "taste: together", "taste: same customers")
_OF_ITEM = (
    *("share of sales", "trend over 1.5 days", "trend over 6 days", "trend over 24 days"),
    *("days idle", "days on sale", "repurchase rate", "size of its baskets"),
    *("share among guests", "lines a basket"),
)
_OWN = (
    *("bought before", "own lines", "own visits", "share of own visits", "own small baskets"),
    *("own visits by order", "own visits by age", "days since bought", "visits since bought"),
    *("days between purchases", "share of own baskets like the cart"),
    "own basket most like the cart",
)
_OF_QUERY = (
    *("constant", "cart size", "empty cart", "guest", "visits", "history size"),
    *("days since last visit", "repeats in history", "repeats in cart"),
    *("likeness to an own basket", "rarity of cart"),
)
_PROBES = 1500  # queries
_PROBED_BASKET = 8  # items


def from_version_1(old: Fields, history: Csr) -> Fields:
    if old["masks"].shape != history.shape:
        raise ValueError("the customers' records differ in size")
    nothing = history.with_values(np.zeros_like(history.values))
    item_signals = dict(zip(_OF_ITEM, old["items"], strict=True))
    masks = add(old["masks"], nothing, None)
    statistics = {
        "today": old["today"],
        "item_signals": item_signals | {UNSOLD: np.zeros(history.width, np.float32)},
        "tables": {name: {"matrix": old[name], "groups": None} for name in _TABLES},
        "links": [*_LINKS],
        "customers": {"masks": masks, "long_run": nothing, "ages": old["ages"]},
        "taste_items": history.width,
    }
    network = {
        "signals": [*_LINKS, *_OF_ITEM, *_OWN, *_OF_QUERY],
        "hidden": old["units"][:-1],
        "output": old["output"],
        "linear": old["units"][-1],
    }
    first_stage = None
    if history.width > SMALL_CATALOGUE:
        sizes = {"customers": history.height, "items": history.width}
        checked = built(Statistics, statistics, sizes, "the statistics")
        first_stage = asdict(_first_stage(checked, built(Network, network, {}, "network"), history))
    ranker = {"network": network, "first_stage": first_stage}
    return {
        "statistics": statistics,
        "for_carts": ranker,
        "for_customers": None,
        "for_guests": None,
    }


def _first_stage(statistics: Statistics, network: Network, history: Csr) -> FirstStage:
    """The training baskets are gone. Customers' last baskets stand in for them, and for guests'
    some of each best seller's neighbours."""
    masks = statistics.customers.masks.rows(0, min(_PROBES, history.height))
    together = statistics.tables["together"].matrix
    if not isinstance(together, Csr):
        raise ValueError("a large catalogue's table is dense")
    near = top_product(diagonal(np.ones(_PROBES // 8)), together, _PROBED_BASKET, None)
    baskets = stack([masks.where(masks.values % 2 == 1), near])
    customers = np.append(np.arange(masks.height), np.full(near.height, -1)).astype(np.int32)
    signals = Signals(statistics, history, None)
    ranker, examples = (
        Ranker(network, FirstStage.common_sense(signals)),
        Examples.empty(signals.names, _PROBES),
    )
    on_sale, generator = np.ones(history.width, bool), np.random.default_rng(0)
    written = write_examples(
        Questions.with_carts,
        baskets,
        customers,
        signals,
        on_sale,
        ranker,
        generator,
        examples,
        None,
    )
    return FirstStage.imitating(network, examples.take(slice(written)))
