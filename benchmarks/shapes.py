"""The shops that the races run on, each known by a letter."""

import os
from functools import cache

import numpy as np
from scipy import sparse

import fastrec as fr
from fastrec.models.catalogue import Catalogue
from fastrec.studies import huynh2019

GROCER = os.environ.get("FASTREC_GROCER")
SOURCES = {
    "S": "Ta-Feng's subclasses",
    "P": "Ta-Feng's products",
    "W": "A real grocer, The Complete Journey" if GROCER else "A generated wide shop",
    "C": "A generated large catalogue",
    "L": "A generated large shop",
}
# The report's cells for each shape that a race has used.
DESCRIBED = {}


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
    if name == "W" and GROCER:
        return fr.read(GROCER)
    raise KeyError(name)


def _generated(customers, items, count):
    """Lines with uneven customers and a long tail of items."""
    generator = np.random.default_rng(0)
    activity, sales = generator.lognormal(0, 0.7, customers), (np.arange(items) + 30.0) ** -0.8
    rows, columns = (generator.choice(len(p), count, p=p / p.sum()) for p in (activity, sales))
    return sparse.csr_matrix((np.ones(count, "f4"), (rows, columns)), (customers, items))


@cache
def purchases(name):
    """Customers × the items that were sold, holding log(1 + lines)."""
    if name == "C":
        lines = _generated(20_000, 100_000, 2_000_000)
    elif name == "W" and not GROCER:
        lines = _generated(2469, 68_509, 905_000)
    else:
        lines = sparse.csr_matrix(Catalogue.of(baskets(name), None)[0].history.to_scipy())
    # Columns in order of popularity would be kinder to caches than a user's matrix is.
    sold = np.random.default_rng(0).permutation(np.flatnonzero(lines.getnnz(axis=0)))
    lines = lines[:, sold].sorted_indices()
    size = "{:,} × {:,}".format(*lines.shape)
    DESCRIBED[name] = SOURCES[name], size, f"{lines.nnz / 1e6:.2f}M"
    return sparse.csr_matrix((np.log1p(lines.data), lines.indices, lines.indptr), lines.shape)


def confidences(name):
    matrix = purchases(name).copy()
    matrix.data = 1 + 10 * matrix.data
    return matrix
