"""Slow, obvious NumPy versions of what the kernels and models compute."""

import numpy as np
from scipy import sparse


def random_matrix(rows, columns, density=0.2, seed=0, signed=False):
    """Dense, with small whole values so that sums are exact and ties are common."""
    rng = np.random.default_rng(seed)
    values = rng.integers(-3 if signed else 1, 5, (rows, columns))
    return np.where(rng.random((rows, columns)) < density, values, 0).astype(np.float32)


def dense(matrix):
    matrix = matrix.to_scipy() if hasattr(matrix, "to_scipy") else matrix
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def divide(top, bottom):
    top, bottom = np.broadcast_arrays(np.asarray(top, float), bottom)
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0)


def order(scores):
    """Columns best first, the lower of equals first, without those at −∞."""
    ranked = np.argsort(-scores, kind="stable")
    return ranked[scores[ranked] > -np.inf]


def customer_shares(r, alpha):
    return divide(r, r.sum(1, keepdims=True) ** alpha)


def similarity(r, kind, alpha):
    r = r.astype(float)
    if kind == "cosine":
        norms = np.linalg.norm(r, axis=0)
        return divide(r.T @ r, np.outer(norms, norms))
    if kind == "conditional":
        buyers = (r > 0).sum(0)
        return divide((r > 0).T @ customer_shares(r, 1), np.outer(buyers, buyers**alpha))
    return divide(r, r.sum(0) ** alpha).T @ customer_shares(r, alpha)


def walk(r, alpha, damping):
    s = similarity(r, "bipartite", alpha)
    steps = divide(s, s.sum(1, keepdims=True))
    return (1 - damping) * np.linalg.inv(np.eye(len(s)) - damping * steps)


def als_rows(confidence, fixed, regularization):
    fixed = fixed.astype(float)
    penalty = regularization * np.eye(fixed.shape[1])
    weights = np.where(confidence != 0, abs(confidence), 1)
    rows = [
        np.linalg.solve((fixed.T * w) @ fixed + penalty, fixed.T @ np.maximum(c, 0))
        for c, w in zip(confidence, weights, strict=True)
    ]
    return np.reshape(rows, (len(confidence), fixed.shape[1]))


def als_loss(confidence, x, y, regularization):
    x, y = x.astype(float), y.astype(float)
    weights = np.where(confidence != 0, abs(confidence), 1)
    errors = weights * ((confidence > 0) - x @ y.T) ** 2
    return errors.sum() + regularization * ((x**2).sum() + (y**2).sum())


def fm_score(parameters, row, field_of, coupling):
    """One tuple's score, pair by pair. The last parameter row is the bias."""
    vectors, weights = parameters[:-1, :-1], parameters[:-1, -1]
    pairs = (vectors @ vectors.T) * np.outer(row, row) * np.asarray(coupling)[field_of][:, field_of]
    return parameters[-1, -1] + weights @ row + np.triu(pairs, 1).sum()
