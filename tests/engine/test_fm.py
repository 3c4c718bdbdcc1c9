import numpy as np
import pytest
import references

from fastrec._kernels import native
from fastrec.engine import cluster, fm, fm_batches
from fastrec.engine.sparse import Csr, as_csr, take_rows

PLAIN = [12], [[1]]
THREE_FIELDS = [2, 7, 12], [[0, 1, 0], [1, 0, 1], [0, 1, 1]]
ALL_PAIRS = [2, 7, 12], [[0, 1, 1], [1, 0, 1], [1, 1, 1]]
# Customer 1's basket of items 0, 2 and 3: each as the target, then one negative.
ROWS = np.zeros((4, 12), np.float32)
for row, (target, others) in enumerate([(0, [2, 3]), (2, [0, 3]), (3, [0, 2]), (4, [0, 2])]):
    ROWS[row, [1, 2 + target, *(7 + np.array(others))]] = 1, 1, 0.7, 0.6
LABELS = np.array([1, 1, 1, -1], np.float32)


def machine(ends, coupling, factors, rate=0.1, penalty=0.0):
    fields = fm.Fields(ends, coupling, [rate] * len(ends), [penalty] * len(ends))
    result = fm.Machine(fields, factors, 1)
    rng = np.random.default_rng(factors)
    result.parameters[:-1] = rng.normal(0, 0.6 / factors**0.25, (12, factors + 1))
    result.parameters[-1, -1] = 0.3
    return result


def scores(parameters, ends, coupling):
    field_of = np.searchsorted(ends, np.arange(12), side="right")
    return np.array([references.fm_score(parameters, row, field_of, coupling) for row in ROWS])


def finite_differences(loss, parameters):
    gradient = np.zeros(parameters.shape)
    for at in np.ndindex(parameters.shape):
        step = np.zeros(parameters.shape)
        step[at] = 1e-5
        gradient[at] = (loss(parameters + step) - loss(parameters - step)) / 2e-5
    return gradient


def kernel_gradient(model, rate, *constraint):
    """With huge Adagrad sums, a pass is a small plain gradient step."""
    model.records[:, model.records.shape[1] // 2 :] = (rate * 1000) ** 2
    before = model.parameters.astype(float)
    model.epoch(1, lambda *_: native.Batch(as_csr(ROWS), LABELS, *constraint))
    return (before - model.parameters) * 1000


@pytest.mark.parametrize("factors", [1, 3, 4, 7, 8, 15, 16, 17, 33])
@pytest.mark.parametrize("fields", [PLAIN, THREE_FIELDS, ALL_PAIRS])
def test_scores_and_gradients(fields, factors):
    model = machine(*fields, factors, penalty=0.05)
    start = model.parameters.astype(float)
    np.testing.assert_allclose(model.score(as_csr(ROWS)), scores(start, *fields), atol=1e-5)

    def loss(parameters):
        penalty = 0.05 / 2 * (ROWS != 0).sum(0) @ (parameters[:-1] ** 2).sum(1)
        return np.logaddexp(0, -LABELS * scores(parameters, *fields)).sum() + penalty

    expected = finite_differences(loss, start)
    np.testing.assert_allclose(kernel_gradient(model, 0.1), expected, atol=0.01)


@pytest.mark.parametrize("factors", [4, 17])
def test_gradient_of_the_constraint(factors):
    model = machine(*THREE_FIELDS, factors)
    start, targets = model.parameters.astype(float), [0, 2, 3]
    ties = np.zeros((5, 5), np.float32)
    ties[0, 2], ties[0, 3], ties[2, 3] = 0.3, 0.2, 0.4
    ties = 5 * (ties + ties.T)
    best, second, _ = np.argsort(-scores(start, *THREE_FIELDS)[:3])
    rivals = [second if t == best else best for t in range(3)]

    def constraint(parameters):
        f = scores(parameters, *THREE_FIELDS)
        return sum(
            ties[targets[t], targets[m]] / 2 * (f[t] - f[m]) ** 2 for t, m in enumerate(rivals)
        )

    plain = kernel_gradient(machine(*THREE_FIELDS, factors), 0.1)
    tied = kernel_gradient(model, 0.1, np.array([0, 4]), native.Lists(as_csr(ties)))
    expected = finite_differences(constraint, start)
    assert abs(expected).max() > 0.2
    np.testing.assert_allclose(tied - plain, expected, atol=0.05 * abs(expected).max())


def test_a_step_is_adagrad():
    model = machine(*PLAIN, 5)
    start = model.parameters.astype(float)
    gradient = finite_differences(lambda p: np.logaddexp(0, -scores(p, *PLAIN)[0]), start)
    model.epoch(1, lambda *_: native.Batch(as_csr(ROWS[:1]), LABELS))
    expected = start - 0.1 * gradient / np.sqrt(0.1 + gradient**2)
    np.testing.assert_allclose(model.parameters, expected, atol=1e-4)


def test_many_shards_learn_about_as_well_as_one(monkeypatch):
    """Busy features and long vectors are where merged changes overshoot."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(5, 305)
    columns = rng.choice(300, (90_000, 8), p=shares / shares.sum())
    truth = rng.normal(0, 0.45, (300, 4))[columns]
    odds = ((truth.sum(1) ** 2).sum(1) - (truth**2).sum((1, 2))) / 2
    labels = np.where(rng.logistic(size=len(odds)) < odds, 1, -1).astype(np.float32)
    offsets, values = np.arange(len(odds) + 1) * 8, np.ones(columns.size, np.float32)
    tuples = Csr(offsets, columns.ravel().astype(np.int32), values, 300)
    parts, losses = np.split(np.arange(80_000), 32), []
    batches = [native.Batch(take_rows(tuples, rows), labels[rows]) for rows in parts]
    for shards in (1, 16):
        monkeypatch.setattr(fm, "shard_count", lambda _, shards=shards: shards)
        model = fm.Machine(fm.Fields([300], [[1]], [0.1], [0.001]), 64, 2)
        model.randomize(0)
        for _ in range(6):
            model.epoch(32, lambda at, _: batches[at])
        losses.append(np.logaddexp(0, -labels * model.score(tuples))[80_000:].mean())
    assert losses[1] < 1.02 * losses[0] < np.log(2)


def test_the_bias_learns_in_a_fit_that_uses_a_cluster(monkeypatch):
    monkeypatch.setattr(cluster, "active", lambda: True)
    assert abs(kernel_gradient(machine(*PLAIN, 1), 0.1)[-1, -1]) > 0.1


def test_dealt_batches_train_on_every_row_once(monkeypatch):
    monkeypatch.setattr(fm_batches, "BATCH_TUPLES", 700)
    rng = np.random.default_rng(0)
    rows = (rng.random((3000, 12)) < rng.random((3000, 1))) * rng.random((3000, 12), np.float32)
    labels, model = rng.choice(np.float32([-1, 1]), 3000), machine(*PLAIN, 5, rate=0)
    batches = fm_batches.deal(as_csr(rows), labels, 0, 2)
    assert len(batches) == 4 and sum(batch.count for batch in batches) == 3000
    expected = np.maximum(-labels * model.score(as_csr(rows)), 0).sum()
    shard = native.Shard(model._native)
    for _ in range(2):
        assert sum(map(shard.train, batches)) == pytest.approx(expected, rel=1e-4)


def test_only_a_rare_feature_keeps_its_rows_together():
    customers = np.append(np.random.default_rng(0).integers(1, 2000, 20_000), np.zeros(4000, int))
    columns = np.column_stack([customers, np.full(len(customers), 2000)]).astype(np.int32).ravel()
    tuples = Csr(np.arange(len(customers) + 1) * 2, columns, np.ones(len(columns), "f4"), 2001)
    members = fm_batches._members(tuples, 4, 0, 2)
    counts = np.zeros((2000, 4))
    np.add.at(counts, (customers[members.columns], members.row_of_entries()), 1)
    assert (np.count_nonzero(counts[1:], axis=1) <= 1).all()
    np.testing.assert_allclose(counts[0], 1000, rtol=0.15)
    np.testing.assert_allclose(members.lengths, 6000, rtol=0.15)
