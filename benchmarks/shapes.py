"""The matrices that the suites race on: customers × items, holding log(1 + lines)."""

from functools import cache

import numpy as np
from scipy import sparse

import fastrec as fr
from fastrec.models.catalogue import Catalogue
from fastrec.studies import huynh2019


@cache
def huynh_split():
    return huynh2019.split(huynh2019.prepare(fr.datasets.ta_feng()))


@cache
def baskets(name):
    if name == "S":
        return huynh_split()[0]
    if name == "P":
        return fr.datasets.ta_feng("product")
    if name == "L":
        return fr.datasets.synthetic(customers=400_000, items=100_000, lines=20_000_000)
    raise KeyError(name)


@cache
def purchases(name):
    """S and P: Ta-Feng's subclasses and products. W: few customers, many items. L: large."""
    generator = np.random.default_rng(0)
    if name == "W":
        activity, sales = generator.lognormal(0, 0.7, 2469), (np.arange(68_509) + 30.0) ** -0.8
        rows, columns = (
            generator.choice(len(p), 905_000, p=p / p.sum()) for p in (activity, sales)
        )
        lines = sparse.csr_matrix((np.ones(len(rows), "f4"), (rows, columns)), (2469, 68_509))
    else:
        lines = sparse.csr_matrix(Catalogue.of(baskets(name), None)[0].history.to_scipy())
    # Columns in order of popularity would be kinder to caches than a user's matrix is.
    lines = lines[:, generator.permutation(lines.shape[1])].sorted_indices()
    return sparse.csr_matrix((np.log1p(lines.data), lines.indices, lines.indptr), lines.shape)


def confidences(name):
    matrix = purchases(name).copy()
    matrix.data = 1 + 40 * matrix.data
    return matrix
