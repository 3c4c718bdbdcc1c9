"""Implicit matrix factorization (Hu, Koren and Volinsky 2008)."""

from dataclasses import dataclass

import numpy as np

from fastrec._kernels import native
from fastrec.engine.als import MAX_FACTORS, FoldIn, Solver
from fastrec.engine.als_rows import solve_rows
from fastrec.engine.dense import fill_normal, pad
from fastrec.engine.progress import steps
from fastrec.engine.sparse import Csr
from fastrec.models.base import Learned, Model, Scorer
from fastrec.models.catalogue import Catalogue
from fastrec.models.queries import Queries
from fastrec.models.vectors import cosine_scorer
from fastrec.models.visits import Visits
from fastrec.options import check_number, check_whole


@dataclass(eq=False, repr=False)
class ALS(Model):
    """Factors the purchases with confidence 1 + `confidence` × log(1 + lines).

    A query's vector is solved afresh from the customer's history with the cart added to it, and
    an item's score is its product with the item's vector.

    Left as None, `confidence` is 2 and `regularization` grows with the data, as √(entries) / 25.
    As the similarity of an `ItemCF` they are Huynh's 40 and 0.1 instead, which suit that use but
    on their own rank worse than popularity.
    """

    factors: int = 64
    regularization: float | None = None
    confidence: float | None = None
    sweeps: int = 10

    def _check_settings(self) -> None:
        super()._check_settings()
        check_whole("factors", self.factors, 1, MAX_FACTORS)
        if self.regularization is not None:
            check_number("regularization", self.regularization, 0, 1e6)
        if self.confidence is not None:
            check_number("confidence", self.confidence, 0, 1e4)
        check_whole("sweeps", self.sweeps, 1, 10_000)

    def _or_else(self, confidence: float, regularization: float) -> tuple[float, float]:
        return (
            float(confidence if self.confidence is None else self.confidence),
            float(regularization if self.regularization is None else self.regularization),
        )

    def similarity_factors(self, purchases: Csr) -> np.ndarray:
        """The item factors that `ItemCF` uses, for a matrix of log(1 + lines)."""
        return self._item_factors(purchases, *self._or_else(40, 0.1))

    def _item_factors(self, purchases: Csr, confidence: float, regularization: float) -> np.ndarray:
        items = np.empty((purchases.width, self.factors), np.float32)
        fill_normal(items, 0.01, self.seed, self.threads)
        confidences = purchases.with_values(1 + confidence * purchases.values)
        solver = Solver(confidences, items, None, regularization, threads=self.threads)
        for _ in steps(range(self.sweeps), "ALS sweeps"):
            solver.sweep()
        return solver.item_factors()

    def _learn(self, visits: Visits) -> Learned:
        purchases = visits.purchases()
        confidence, regularization = self._or_else(2, len(purchases.values) ** 0.5 / 25)
        factors = self._item_factors(purchases, confidence, regularization)
        whitened = FoldIn.of(factors, regularization, self.threads).whitened[:, : self.factors]
        return {"factors": factors, "whitened": whitened, "confidence": confidence}

    def _scorer(self, learned: Learned, catalogue: Catalogue) -> Scorer:
        whitened, panels = pad(learned["whitened"]), native.Panels(learned["whitened"])
        confidence = learned["confidence"]

        def scores(queries: Queries) -> native.Scores:
            rows = queries.carts_plus(catalogue.history)
            native.als_confidences(rows.values, confidence)
            return native.Products(solve_rows(rows, whitened), panels)

        return scores

    def _similar(self, learned: Learned, scorer: Scorer) -> Scorer:
        return cosine_scorer(learned["factors"])
