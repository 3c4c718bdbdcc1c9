"""Implicit matrix factorization (Hu, Koren and Volinsky 2008)."""

from dataclasses import dataclass

import numpy as np

from fastrec._kernels import native
from fastrec.engine.als import MAX_FACTORS, FoldIn, Solver, solve_rows
from fastrec.engine.dense import fill_normal, pad
from fastrec.engine.progress import steps
from fastrec.engine.sparse import Csr
from fastrec.models.base import Learned, Model, Scorer
from fastrec.models.catalogue import Catalogue
from fastrec.models.queries import Queries
from fastrec.models.settings import check_number, check_whole
from fastrec.models.vectors import cosine_scorer
from fastrec.models.visits import Visits


@dataclass(eq=False, repr=False)
class ALS(Model):
    """Factors the purchases with confidence 1 + `confidence` × log(1 + lines).

    A query's vector is solved afresh from the customer's history with the cart added to it, and
    an item's score is its product with the item's vector.
    """

    factors: int = 64
    regularization: float = 0.1
    confidence: float = 40.0
    sweeps: int = 10

    def _check_settings(self) -> None:
        super()._check_settings()
        check_whole("factors", self.factors, 1, MAX_FACTORS)
        check_number("regularization", self.regularization, 0, 1e6)
        check_number("confidence", self.confidence, 0, 1e4)
        check_whole("sweeps", self.sweeps, 1, 10_000)

    def item_factors(self, purchases: Csr) -> np.ndarray:
        """The item factors for a matrix of log(1 + lines)."""
        items = np.empty((purchases.width, self.factors), np.float32)
        fill_normal(items, 0.01, self.seed, self.threads)
        confidence = purchases.with_values(1 + float(self.confidence) * purchases.values)
        solver = Solver(confidence, items, None, self.regularization, threads=self.threads)
        for _ in steps(range(self.sweeps), "ALS sweeps"):
            solver.sweep()
        return solver.item_factors()

    def _learn(self, visits: Visits) -> Learned:
        factors = self.item_factors(visits.purchases())
        fold = FoldIn.of(factors, self.regularization, self.threads)
        return {"factors": factors, "whitened": fold.whitened[:, : self.factors]}

    def _scorer(self, learned: Learned, catalogue: Catalogue) -> Scorer:
        whitened, panels = pad(learned["whitened"]), native.Panels(learned["whitened"])
        confidence = float(self.confidence)

        def scores(queries: Queries) -> native.Scores:
            lines = queries.carts_plus(catalogue.history)
            rows = lines.with_values(1 + confidence * np.log1p(lines.values))
            return native.Products(solve_rows(rows, whitened), panels)

        return scores

    def _similar(self, learned: Learned, scorer: Scorer) -> Scorer:
        return cosine_scorer(learned["factors"])
