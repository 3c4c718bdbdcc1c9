"""The interface of `implicit`'s Annoy wrapper."""

from fastrec.implicit.ann._exact import ExactSearch
from fastrec.implicit.cpu.matrix_factorization_base import MatrixFactorizationBase


class AnnoyModel(ExactSearch):
    """Wraps a factor model and answers by its exact search. Annoy is not used.

    Parameters
    ----------
    model : MatrixFactorizationBase
        An ALS, BPR or LMF model, fitted or not.
    approximate_similar_items, approximate_recommend, n_trees, search_k
        Kept as attributes. They do not change any answer.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> from fastrec.implicit.als import AlternatingLeastSquares
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [0, 0, 1]])
    >>> model = AnnoyModel(AlternatingLeastSquares(factors=2, random_state=0))
    >>> model.fit(likes)
    >>> model.similar_items(0, N=1, filter_items=[0])[0].tolist()
    [1]
    """

    def __init__(
        self,
        model: MatrixFactorizationBase,
        approximate_similar_items: bool = True,
        approximate_recommend: bool = True,
        n_trees: int = 50,
        search_k: int = -1,
    ) -> None:
        super().__init__(model, approximate_similar_items, approximate_recommend)
        self.n_trees, self.search_k = n_trees, search_k
