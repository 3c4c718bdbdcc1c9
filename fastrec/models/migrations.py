"""Files of format version 1, written by release 0.1.0, rearranged as version 2 has them.

These work on what a file holds, in which a record is a dict of its fields.
"""

from collections.abc import Callable

import numpy as np

from fastrec.data.ids import Ids
from fastrec.models.records import Fields


def from_version_1(model: str, catalogue: Fields, learned: Fields) -> tuple[Fields, Fields]:
    """The catalogue and the learned state of a model of the class named `model`."""
    catalogue = dict(catalogue)
    table = {"ids": catalogue.pop("items"), "names": catalogue.pop("names"), "attributes": {}}
    stores = {"ids": Ids([]), "codes": np.full(len(catalogue["customers"]), -1, np.int32)}
    if model == "BasketRanker":
        from fastrec.models.ranker import migration

        learned = migration.from_version_1(learned, catalogue["history"])
    catalogue |= {"item_table": table, "stores": stores, "baskets": None}
    return catalogue, _LEARNED.get(model, dict)(learned)


def _als(old: Fields) -> Fields:
    return {
        "item_factors": old["factors"],
        "whitened_factors": old["whitened"],
        "confidence": old["confidence"],
    }


def _association_rules(old: Fields) -> Fields:
    kept = {name: old[name] for name in ("children", "confidences", "supports", "node_supports")}
    return kept | {"min_support": old["support"], "n_baskets": old["baskets"]}


def _bsfm(old: Fields) -> Fields:
    targets, members = np.split(old["items"][:-1], 2)
    return {
        "customer_vectors": old["customers"],
        "target_vectors": targets,
        "basket_item_vectors": members,
        "bias": old["items"][-1],
    }


def _item_cf(old: Fields) -> Fields:
    similarity = old["evidence"]
    if "targets" in old:
        similarity = {"cart_factors": old["evidence"], "target_factors": old["targets"]}
    return {
        "similarity": similarity,
        "personal_weights": old["weights"],
        "guest_weights": old["guest_weights"],
    }


def _random_walk(old: Fields) -> Fields:
    return {"walk_matrix": old["walk"]}


# The baselines' fields have not changed.
_LEARNED: dict[str, Callable[[Fields], Fields]] = {
    "ALS": _als,
    "AssociationRules": _association_rules,
    "BSFM": _bsfm,
    "ItemCF": _item_cf,
    "RandomWalk": _random_walk,
}
