"""The kernels of BPR and LMF."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from fastrec._kernels import native
from fastrec.engine import bpr, lmf
from fastrec.engine.dense import pad
from fastrec.engine.sparse import as_csr

COLUMNS = [2, 4, 7, 8, 9, 16, 17, 65]


def normal(*shape):
    return np.random.default_rng(shape).normal(0, 0.5, shape).astype(np.float32)


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("count", [0, 1, 3, 4, 5, 1500])
@pytest.mark.parametrize("verify", [False, True])
def test_bpr_scores_four_pairs_and_then_steps_each(columns, count, verify):
    """The pool holds one item, so every draw is known."""
    pairs = np.sort(np.random.default_rng(0).permutation(100 * 30)[:count])
    buyers, bought = np.int32(np.divmod(pairs, 30))
    x, y = normal(100, columns), normal(30, columns)
    x[:, -1] = 1
    found = pad(x), pad(y)
    rates = pad(0.05 * np.float32([np.arange(columns) < columns - 1]))[0]
    counts = native.bpr_block(buyers, bought, np.int32([7]), *found, rates, 0.05, 0.1, verify, 0)

    skipped = np.isin(buyers, buyers[bought == 7]) if verify else bought == 7
    kept, right = np.column_stack([buyers, bought])[~skipped], 0
    for four in np.split(kept, range(4, len(kept), 4)):
        misses = expit(np.vecdot(x[four[:, 0]], y[7] - y[four[:, 1]]))
        right += (misses < 0.5).sum()
        for (u, i), miss in zip(four, misses, strict=True):
            customer, difference = x[u].copy(), y[i] - y[7]
            x[u, :-1] += 0.05 * (miss * difference - 0.1 * customer)[:-1]
            y[i] += 0.05 * (miss * customer - 0.1 * y[i])
            y[7] += 0.05 * (-miss * customer - 0.1 * y[7])
    assert counts == (pytest.approx(right, abs=count // 500), verify * skipped.sum())
    np.testing.assert_allclose(found[0][:, :columns], x, atol=1e-3)
    np.testing.assert_allclose(found[1][:, :columns], y, atol=1e-3)


def test_blocks_hold_every_purchase_once_and_a_round_shares_no_row(monkeypatch):
    monkeypatch.setattr(bpr, "_LEAST_BLOCK", 100)
    liked, blocks = sparse.random_array((300, 200), density=0.05, format="csr", rng=0), []
    monkeypatch.setattr(native, "bpr_block", lambda *given: blocks.append(given[:3]) or (0, 0))
    bpr.Trainer(as_csr(liked), 3, 0, 1).epoch(0.1, 0.1, True)
    assert len(blocks) == 16
    pairs = np.concatenate([200 * buyers + bought for buyers, bought, _ in blocks])
    assert np.array_equal(np.sort(pairs), np.flatnonzero(liked.toarray()))
    for first in range(0, 16, 4):
        customers = [np.unique(block[0]) for block in blocks[first : first + 4]]
        items = [np.union1d(*block[1:]) for block in blocks[first : first + 4]]
        assert all(np.bincount(np.concatenate(side)).max() == 1 for side in (customers, items))


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("negatives", [0, 1, 3])
def test_lmf_takes_a_step_of_adagrad(columns, negatives):
    """With negatives, all the fixed vectors are equal, so that every draw is known."""
    lengths = np.array([0, 1, 3, 4, 5, 9])
    liked = np.float32((np.arange(9) < lengths[:, None]) * (1 + np.arange(9)))
    x, y = normal(6, columns), normal(9, columns)
    if negatives:
        y[:] = y[0]
    found, sums = pad(x), pad(np.ones_like(x))
    sums[:] = 1
    native.lmf_step(
        native.Lists(as_csr(liked)), pad(y), found, sums, 0.3, 0.6, negatives, 7, 0, 0, 6
    )

    drawn = np.minimum(lengths * negatives, 7) * expit(x @ y[0])
    gradient = liked * expit(-x @ y.T) @ y - np.outer(drawn, y[0]) - 0.6 * x
    gradient[0] = 0
    np.testing.assert_allclose(sums[:, :columns], 1 + gradient**2, rtol=2e-3)
    np.testing.assert_allclose(
        found[:, :columns], x + 0.3 * gradient / np.hypot(1, gradient), atol=1e-3
    )


def test_lmf_draws_negatives_by_popularity():
    """With vectors of zeros for customers, a first step shows what was drawn."""
    liked = sparse.csr_array((np.zeros(4000), np.resize([0, 0, 0, 1], 4000), np.arange(4001)))
    trainer = lmf.Trainer(as_csr(liked), 4, 0, 2)
    trainer.items[:] = np.eye(2, 4)
    trainer.epoch(1, 0, 1)
    np.testing.assert_allclose(-trainer.customers[:, :2].mean(0), [0.75, 0.25], atol=0.03)
