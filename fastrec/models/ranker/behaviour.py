"""How alike two items are, judged by their sales alone."""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.products import Matrix
from fastrec.engine.sparse import Csr, as_csr, scaled, transpose
from fastrec.models.pairs import row_of, weighted_sum
from fastrec.models.ranker.vectors import unit_rows
from fastrec.models.related import Evidence

_HALF_PROVEN = 7  # lines sold
_UNSOLD_LINES = 0.3  # stands in for the sales of an item that has none
_HALF_FORGOTTEN = 120  # days without a sale
_LEAST_COMPANY = 0.005
_COMPANY_ALONE = 0.1


class Behaviour:
    """Alternatives have the same buyers, and keep the same company: they are bought with the same
    other items. The second tells penne from sauce, both of which the buyers of spaghetti buy.

    `together` has each item's nearest neighbours in baskets.
    """

    def __init__(self, evidence: Evidence, together: Matrix) -> None:
        self._evidence = evidence
        lines, idle_days = evidence.catalogue.popularity, evidence.catalogue.idle_days
        proven = (lines + _UNSOLD_LINES) / (lines + _HALF_PROVEN)
        # Raising the entries to a power quiets the many neighbours that are there by chance.
        company = together if isinstance(together, Csr) else as_csr(together)
        company = scaled(company, None, proven, 1)
        company = company.with_values(np.maximum(company.values, 0) ** 1.5)
        self._company = unit_rows(company, 1)
        self._keeping_company = native.Table(transpose(self._company, 1))
        if idle_days is not None:
            proven = proven / (1 + np.where(lines > 0, idle_days, 0) / _HALF_FORGOTTEN)
        # From 0 to 1: how far each item has shown that it sells, and still does.
        self.standing = proven.astype(np.float32)

    def likeness(self, item: int) -> np.ndarray:
        """(buyers + 0.1 company²) × √(company + 0.005), where both are cosines."""
        company = weighted_sum(self._keeping_company, *row_of(self._company, item))
        company[item] = 0
        scores = self._evidence.same_buyers(item)
        scores += _COMPANY_ALONE * company * company
        company += _LEAST_COMPANY
        scores *= np.sqrt(company, out=company)
        return scores
