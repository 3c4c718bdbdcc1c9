"""The interface of `implicit`'s Faiss wrapper."""

from fastrec.implicit._uncovered import refuse_gpu
from fastrec.implicit.ann._exact import ExactSearch
from fastrec.implicit.cpu.matrix_factorization_base import MatrixFactorizationBase


class FaissModel(ExactSearch):
    """Wraps a factor model and answers by its exact search. Faiss is not used.

    Parameters
    ----------
    model : MatrixFactorizationBase
        An ALS, BPR or LMF model, fitted or not.
    approximate_similar_items, approximate_recommend, nlist, nprobe
        Kept as attributes. They do not change any answer.
    use_gpu : bool
        Must be false.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> from fastrec.implicit.als import AlternatingLeastSquares
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [0, 0, 1]])
    >>> model = FaissModel(AlternatingLeastSquares(factors=2, random_state=0))
    >>> model.fit(likes)
    >>> model.similar_items(0, N=1, filter_items=[0])[0].tolist()
    [1]
    """

    def __init__(
        self,
        model: MatrixFactorizationBase,
        approximate_similar_items: bool = True,
        approximate_recommend: bool = True,
        nlist: int = 400,
        nprobe: int = 20,
        use_gpu: bool = False,
    ) -> None:
        refuse_gpu(use_gpu)
        super().__init__(model, approximate_similar_items, approximate_recommend)
        self.nlist, self.nprobe, self.use_gpu = nlist, nprobe, use_gpu
        self.quantizer = self.gpu_resources = None

    @property
    def factors(self) -> int | None:
        """How many columns the item factors have, or None before they are fitted."""
        factors = self.model.item_factors
        return None if factors is None else factors.shape[1]
