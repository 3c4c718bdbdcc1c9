"""ALS models under the names of `implicit`'s approximate ones. Here they search exactly."""

from typing import Any

from fastrec.implicit._uncovered import refuse_gpu
from fastrec.implicit.als import AlternatingLeastSquares
from fastrec.implicit.ann.annoy import AnnoyModel
from fastrec.implicit.ann.faiss import FaissModel
from fastrec.implicit.ann.nmslib import NMSLibModel


def AnnoyAlternatingLeastSquares(
    *args: Any,
    approximate_similar_items: bool = True,
    approximate_recommend: bool = True,
    n_trees: int = 50,
    search_k: int = -1,
    use_gpu: bool = False,
    **kwargs: Any,
) -> AnnoyModel:
    """A new ALS model in an `AnnoyModel`, which searches exactly.

    Parameters
    ----------
    *args, **kwargs
        The arguments of `als.AlternatingLeastSquares`.
    approximate_similar_items, approximate_recommend, n_trees, search_k
        Kept as attributes. They do not change any answer.
    use_gpu : bool
        Must be false.

    Returns
    -------
    AnnoyModel
        The wrapper. The ALS model is its `model`.

    Examples
    --------
    >>> AnnoyAlternatingLeastSquares(factors=32).model.factors
    32
    """
    refuse_gpu(use_gpu)
    model = AlternatingLeastSquares(*args, **kwargs)
    return AnnoyModel(model, approximate_similar_items, approximate_recommend, n_trees, search_k)


def FaissAlternatingLeastSquares(
    *args: Any,
    approximate_similar_items: bool = True,
    approximate_recommend: bool = True,
    nlist: int = 400,
    nprobe: int = 20,
    use_gpu: bool = False,
    **kwargs: Any,
) -> FaissModel:
    """A new ALS model in a `FaissModel`, which searches exactly.

    Parameters
    ----------
    *args, **kwargs
        The arguments of `als.AlternatingLeastSquares`.
    approximate_similar_items, approximate_recommend, nlist, nprobe
        Kept as attributes. They do not change any answer.
    use_gpu : bool
        Must be false.

    Returns
    -------
    FaissModel
        The wrapper. The ALS model is its `model`.

    Examples
    --------
    >>> FaissAlternatingLeastSquares(factors=32).model.factors
    32
    """
    refuse_gpu(use_gpu)
    model = AlternatingLeastSquares(*args, **kwargs)
    return FaissModel(model, approximate_similar_items, approximate_recommend, nlist, nprobe)


def NMSLibAlternatingLeastSquares(
    *args: Any,
    approximate_similar_items: bool = True,
    approximate_recommend: bool = True,
    method: str = "hnsw",
    index_params: dict[str, object] | None = None,
    query_params: dict[str, object] | None = None,
    use_gpu: bool = False,
    **kwargs: Any,
) -> NMSLibModel:
    """A new ALS model in an `NMSLibModel`, which searches exactly.

    Parameters
    ----------
    *args, **kwargs
        The arguments of `als.AlternatingLeastSquares`.
    approximate_similar_items, approximate_recommend, method, index_params, query_params
        Kept as attributes. They do not change any answer.
    use_gpu : bool
        Must be false.

    Returns
    -------
    NMSLibModel
        The wrapper. The ALS model is its `model`.

    Examples
    --------
    >>> NMSLibAlternatingLeastSquares(factors=32).model.factors
    32
    """
    refuse_gpu(use_gpu)
    model = AlternatingLeastSquares(*args, **kwargs)
    return NMSLibModel(
        model, approximate_similar_items, approximate_recommend, method, index_params, query_params
    )
