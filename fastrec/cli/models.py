"""Models by their short names, with settings from `--set key=value`."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fastrec.cli.errors import MisuseError
from fastrec.cli.options import Ray, Seed, Threads
from fastrec.models.registry import model_class

if TYPE_CHECKING:
    from fastrec.models.base import Model

DEFAULT = "ranker"
BASELINES = ("popularity", "trending", "personal-frequency", "bought-together")
# A name's class, and how it differs from that class's defaults.
NAMES: dict[str, tuple[str, dict[str, object]]] = {
    "ranker": ("BasketRanker", {}),
    "popularity": ("Popularity", {}),
    "trending": ("Trending", {}),
    "personal-frequency": ("PersonalFrequency", {}),
    "bought-together": ("BoughtTogether", {}),
    "cf-cosine": ("ItemCF", {"similarity": "cosine"}),
    "cf-conditional": ("ItemCF", {"similarity": "conditional"}),
    "cf-bipartite": ("ItemCF", {"similarity": "bipartite"}),
    "cf-als": ("ItemCF", {"similarity": "als"}),
    "hybrid": ("ItemCF", {"similarity": "als", "walk": True}),
    "walk": ("RandomWalk", {}),
    "als": ("ALS", {}),
    "bsfm": ("BSFM", {}),
    "cbfm": ("BSFM", {"constraint": 0.5}),
    "rules": ("AssociationRules", {}),
}
CHOICES = f"One of {', '.join(NAMES)}."
_WORDS = {"true": True, "false": False, "none": None}

ModelName = Annotated[str, Option("--model", "-m", metavar="NAME", help=CHOICES)]


@dataclass
class Training:
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="A model's setting, such as factors=32, walk=true, associations=1,1,1,0 or "
            "similarity.factors=20. Repeatable. als.factors=32 is for that model alone.",
        ),
    ] = None
    seed: Seed = 0
    threads: Threads = None
    ray: Ray = None

    def models(self, names: Sequence[str]) -> dict[str, "Model"]:
        """Unfitted models. A setting goes to each of them that has it."""
        from fastrec.evaluation.tune import configured

        models = {name: self._preset(name) for name in names}
        changes: dict[str, dict[str, object]] = {name: {} for name in models}
        for setting in self.settings or ():
            key, text = key_and_value("--set", setting)
            owner, _, rest = key.partition(".")
            key, among = (rest, [owner]) if owner in models and rest else (key, list(models))
            for name in having(key, {name: models[name] for name in among}):
                changes[name][key] = parse_value(text)
        return {name: configured(model, changes[name]) for name, model in models.items()}

    def _preset(self, name: str) -> "Model":
        if name not in NAMES:
            raise MisuseError(f"there is no model {name!r}: choose from {', '.join(NAMES)}")
        kind, settings = NAMES[name]
        if settings.get("similarity") == "als":
            settings = settings | {"similarity": model_class("ALS")(factors=10, seed=self.seed)}
        return model_class(kind)(**settings, seed=self.seed, threads=self.threads)


def having(key: str, models: dict[str, "Model"]) -> list[str]:
    """The models that have a setting, of which there must be one."""
    known = {name: setting_names(model) for name, model in models.items()}
    if not (names := [name for name in models if key in known[name]]):
        listed = "; ".join(f"{name} has {', '.join(keys)}" for name, keys in known.items())
        raise MisuseError(f"there is no setting {key!r}: {listed}")
    return names


def setting_names(model: "Model") -> list[str]:
    names = []
    for name, value in model.get_params().items():
        inner = setting_names(value) if hasattr(value, "get_params") else []
        names += [name, *(f"{name}.{each}" for each in inner)]
    return names


def key_and_value(flag: str, text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    if not key.strip() or not value.strip():
        raise MisuseError(f"{flag} takes KEY=VALUE, such as factors=32, not {text!r}")
    owner, dot, key = key.strip().rpartition(".")
    return owner + dot + key.replace("-", "_"), value


def parse_value(text: str) -> object:
    """A number, a tuple, true, false or none, and otherwise text."""
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
    return tuple(value) if isinstance(value, list) else value


def parse_values(text: str) -> list[object]:
    """Values separated by the commas that are outside brackets."""
    return [parse_value(each) for each in re.split(r",(?![^(\[]*[)\]])", text)]
