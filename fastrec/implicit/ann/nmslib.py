"""The interface of `implicit`'s NMSLib wrapper."""

from fastrec.implicit.ann._exact import ExactSearch
from fastrec.implicit.cpu.matrix_factorization_base import MatrixFactorizationBase


class NMSLibModel(ExactSearch):
    """Wraps a factor model and answers by its exact search. NMSLib is not used.

    Parameters
    ----------
    model : MatrixFactorizationBase
        An ALS, BPR or LMF model, fitted or not.
    approximate_similar_items, approximate_recommend, method, index_params, query_params
        Kept as attributes. They do not change any answer.
    **kwargs
        Ignored, as in `implicit`.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> from fastrec.implicit.als import AlternatingLeastSquares
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [0, 0, 1]])
    >>> model = NMSLibModel(AlternatingLeastSquares(factors=2, random_state=0))
    >>> model.fit(likes)
    >>> model.similar_items(0, N=1, filter_items=[0])[0].tolist()
    [1]
    """

    def __init__(
        self,
        model: MatrixFactorizationBase,
        approximate_similar_items: bool = True,
        approximate_recommend: bool = True,
        method: str = "hnsw",
        index_params: dict[str, object] | None = None,
        query_params: dict[str, object] | None = None,
        **kwargs: object,
    ) -> None:
        super().__init__(model, approximate_similar_items, approximate_recommend)
        if index_params is None:
            index_params = {"M": 16, "post": 0, "efConstruction": 400}
        self.method, self.index_params = method, index_params
        self.query_params = {"ef": 90} if query_params is None else query_params
