"""The basket-sensitive factorization machine of Le, Lauw and Fang (2017), and its constraint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from fastrec._kernels import native
from fastrec.data.shapes import Shape
from fastrec.engine import fm
from fastrec.engine.index import PackedVectors
from fastrec.engine.ranking import as_array
from fastrec.models.base import Model, Scorer
from fastrec.models.catalogue import Catalogue
from fastrec.models.queries import Queries
from fastrec.models.related import Evidence, Related
from fastrec.models.tuples import TupleSampler, positive_pmi
from fastrec.models.vectors import by_cosine
from fastrec.models.visits import Visits
from fastrec.options import OptionError, check_choice, check_flag, check_number, check_whole

_START_SCALE = 0.04


@dataclass(frozen=True, eq=False)
class Parameters:
    """Each row is a vector and then a linear weight."""

    customer_vectors: Annotated[np.ndarray, Shape("customers", "factors + 1")]
    target_vectors: Annotated[np.ndarray, Shape("items", "factors + 1")]
    basket_item_vectors: Annotated[np.ndarray, Shape("items", "factors + 1")]
    bias: Annotated[np.ndarray, Shape("factors + 1")]


@dataclass(eq=False, repr=False)
class BSFM(Model[Parameters]):
    """The basket-sensitive factorization machine: vectors for customers, targets and cart items.

    For customer u, basket B and target j, with s = Σ z over B, the score is::

        F = bias + linear terms + γ1 x_u·y_j + γ2 y_j·s + γ3 ½(‖s‖² − Σ‖z‖²) + γ4 x_u·s

    Served scores leave out the terms that are the same for every target. Training makes each bought
    item a positive for the rest of its basket, and lowers the logistic loss by Adagrad, with one
    step for a positive and its negatives.

    Parameters
    ----------
    factors : int
        The length of a vector.
    associations : four of 0 or 1
        (γ1, γ2, γ3, γ4).
    constraint : float
        Above 0 it gives CBFM, which pulls together the scores of a basket's correlated positives.
    negatives : int
        How many never-bought targets are drawn for a positive, afresh in each epoch.
    negative_basket : "kept" or "replaced"
        Whether a negative keeps the real basket, or gets one of never-bought items too, as in the
        papers.
    normalize : bool
        Whether s is divided by √|B|.
    epochs : int
        How many times to pass over the baskets.
    learning_rate : float
        Adagrad's rate.
    regularization : float or three floats
        The L2 penalty: one, or one each for customers, targets and basket items.
    constraint_support : int
        How many training baskets two items must share for the constraint to tie them.
    threads, seed
        As for every model: see `~fastrec.models.base.Model`.

    Examples
    --------
    >>> import fastrec as fr
    >>> baskets = fr.read([["pasta", "pesto"], ["tea", "jam"], ["soap"]] * 50)
    >>> fr.BSFM().fit(baskets).recommend(["pasta"], n=1).items
    ['pesto']
    """

    factors: int = 64
    associations: Sequence[int] = (1, 1, 0, 0)
    constraint: float = 0.0
    negatives: int = 16
    negative_basket: str = "kept"
    normalize: bool = True
    epochs: int = 6
    learning_rate: float = 0.15
    regularization: float | Sequence[float] = (0.03, 0.001, 0.0)
    constraint_support: int = 1

    _item_cost = 1.0

    def _check_settings(self) -> None:
        super()._check_settings()
        check_whole("factors", self.factors, 1, fm.MAX_FACTORS)
        switches = self.associations
        if np.shape(switches) != (4,) or not all(switch in (0, 1) for switch in switches):
            problem = f"must be four of 0 or 1, as (1, 1, 1, 0): {switches!r}"
            raise OptionError("associations", problem)
        check_number("constraint", self.constraint, 0, 100)
        check_whole("constraint_support", self.constraint_support, 1, 10**9)
        check_whole("negatives", self.negatives, 1, 100)
        check_choice("negative_basket", self.negative_basket, ("kept", "replaced"))
        check_flag("normalize", self.normalize)
        check_whole("epochs", self.epochs, 1, 10_000)
        check_number("learning_rate", self.learning_rate, 1e-9, 1e6)
        for penalty in self._penalties():
            check_number("regularization, one number or three,", penalty, 0, 1e3)

    def _axis_lengths(self) -> dict[str, int]:
        return {"factors + 1": self.factors + 1}

    def _penalties(self) -> list[float]:
        given = np.array(self.regularization, object)
        return given.tolist() if given.shape == (3,) else [given.tolist()] * 3

    def _machine(
        self, visits: Visits, rates: Sequence[float], ties: native.Lists | None = None
    ) -> fm.Machine:
        ends = np.cumsum([visits.n_customers, visits.n_items, visits.n_items]).tolist()
        new_shard = partial(native.BasketShard, associations=list(self.associations), ties=ties)
        fields = fm.Fields(ends, rates, self._penalties())
        machine = fm.Machine(fields, self.factors, self.threads, new_shard)
        machine.start_sums(fm.INITIAL_SUM, fm.INITIAL_SUM, self.negatives + 1)
        return machine

    def _sampler(self, visits: Visits) -> TupleSampler:
        replaced = self.negative_basket == "replaced"
        return TupleSampler(visits, self.negatives, replaced, bool(self.normalize), self.seed)

    def _learn(self, visits: Visits) -> Parameters:
        sampler, ties = self._sampler(visits), None
        if self.constraint:
            pmi = positive_pmi(sampler.baskets, self.constraint_support, self.threads)
            ties = native.Lists(pmi.with_values(float(self.constraint) * pmi.values))
        machine = self._machine(visits, [self.learning_rate] * 3, ties)
        machine.randomize(self.seed, _START_SCALE)
        sampler.train(machine, self.epochs)
        ends = np.cumsum([visits.n_customers, visits.n_items, visits.n_items])
        customers, targets, members, bias = np.split(machine.parameters, ends)
        return Parameters(customers, targets, members, bias[0])

    def _describe(self, learned: Parameters, visits: Visits) -> Parameters:
        """Trains the customers' vectors alone, with the items held still."""
        machine = self._machine(visits, [self.learning_rate, 0, 0])
        customers = np.zeros((visits.n_customers, self.factors + 1), np.float32)
        machine.parameters = np.vstack(
            [customers, learned.target_vectors, learned.basket_item_vectors, learned.bias]
        )
        self._sampler(visits).train(machine, self.epochs)
        return replace(learned, customer_vectors=machine.parameters[: visits.n_customers].copy())

    def _scorer(self, learned: Parameters, catalogue: Catalogue) -> Scorer:
        targets = PackedVectors(learned.target_vectors, self.threads)
        table = native.Table(learned.basket_item_vectors)
        customers, normalize = learned.customer_vectors, self.normalize
        by_customer, by_basket = map(float, self.associations[:2])

        def scores(queries: Queries) -> native.Scores:
            vectors = as_array(native.Sums(queries.carts(), table))
            sizes = np.maximum(queries.sizes, 1, dtype=np.float32)[:, None] if normalize else 1
            vectors *= by_basket / np.sqrt(sizes, dtype=np.float32)
            if by_customer and len(customers):
                vectors += customers[queries.customers] * (queries.customers >= 0)[:, None]
            vectors[:, -1] = 1
            return targets.products(vectors)

        return scores

    def _similar(self, learned: Parameters, scorer: Scorer, evidence: Evidence) -> Related:
        return by_cosine(learned.target_vectors[:, :-1], evidence)
