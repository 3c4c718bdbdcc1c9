import itertools
from functools import partial

import numpy as np
import pytest
import references

from fastrec._kernels import native
from fastrec.engine import cluster, fm, fm_batches
from fastrec.engine.fm_batches import Examples
from fastrec.engine.fm_scaling import Scaling
from fastrec.engine.sparse import Csr, as_csr, column_counts, take_rows

FACTORS = [1, 3, 4, 7, 8, 9, 16, 17, 33, 64]
ENDS = [2, 7, 12]  # two customers, and five items as targets and in a basket


def row(targets, others, customer=(1,)):
    features = np.zeros(12, np.float32)
    features[[*customer, *(2 + np.array(targets))]] = 1
    features[7 + np.array(others, int)] = [0.7, 0.6][: len(others)]
    return features


# A basket of items 0, 2 and 3, with each as the target; then one negative.
ROWS = np.array([row([0], [2, 3]), row([2], [0, 3]), row([3], [0, 2]), row([4], [0, 2])])
LABELS = np.array([1, 1, 1, -1], np.float32)


def machine(factors, new_shard=native.PlainShard, ends=(12,), rate=0.1, penalty=0.0):
    fields = fm.Fields(ends, [rate] * len(ends), [penalty] * len(ends))
    result = fm.Machine(fields, factors, 1, new_shard)
    parameters = np.random.default_rng(factors).normal(0, 0.6 / factors**0.25, (13, factors + 1))
    parameters[-1, :-1] = 0
    result.parameters = parameters
    return result


def basket_machine(factors, associations, ties=None, **settings):
    new_shard = partial(native.BasketShard, associations=associations, ties=ties)
    return machine(factors, new_shard, ENDS, **settings)


def scores(parameters, rows=ROWS, associations=None):
    field_of, coupling = np.zeros(12, int), [[1]]
    if associations:
        a, b, c, d = associations
        field_of = np.searchsorted(ENDS, np.arange(12), side="right")
        coupling = [[0, a, d], [a, 0, b], [d, b, c]]
    return np.array([references.fm_score(parameters, each, field_of, coupling) for each in rows])


def penalty_of(parameters, rows, weights=1):
    return 0.05 / 2 * ((rows != 0).T * weights).sum(1) @ (parameters[:-1] ** 2).sum(1)


def finite_differences(loss, parameters):
    gradient = np.zeros(parameters.shape)
    for at in np.ndindex(parameters.shape):
        step = np.zeros(parameters.shape)
        step[at] = 1e-5
        gradient[at] = (loss(parameters + step) - loss(parameters - step)) / 2e-5
    return gradient


def kernel_gradient(model, rows=ROWS, labels=LABELS, **more):
    """With huge Adagrad sums, a pass is a small plain gradient step."""
    model.start_sums(100**2, 100**2)
    before = model.parameters.astype(float)
    model.epoch(1, lambda *_: native.Batch(as_csr(rows), labels, **more), len(rows))
    return (before - model.parameters) * 1000


@pytest.mark.parametrize("factors", FACTORS)
@pytest.mark.parametrize("squared", [False, True])
def test_scores_and_weighted_gradients(squared, factors):
    model = machine(factors, partial(native.PlainShard, squared=squared), penalty=0.05)
    start, weights = model.parameters.astype(float), np.float32([0.5, 1, 0.2, 1.3])
    np.testing.assert_allclose(model.score(as_csr(ROWS)), scores(start), atol=1e-5)

    def loss(parameters):
        f = scores(parameters)
        losses = (f - LABELS) ** 2 / 2 if squared else np.logaddexp(0, -LABELS * f)
        return weights @ losses + penalty_of(parameters, ROWS, weights)

    expected = finite_differences(loss, start)
    found = kernel_gradient(model, weights=weights)
    np.testing.assert_allclose(found, expected, atol=0.02 * abs(expected).max())


@pytest.mark.parametrize(
    ("associations", "factors"),
    [
        *((switches, 3) for switches in itertools.product([0, 1], repeat=4)),
        *(((1, 1, 1, 1), factors) for factors in (8, 17, 64)),
    ],
)
def test_a_row_of_several_targets_has_the_gradient_of_their_tuples(associations, factors):
    model = basket_machine(factors, associations, penalty=0.05)
    rows = np.array([row([0, 1, 4], [2, 3]), row([2, 4], [], ()), row([4], [0, 2])])
    tuples = np.array(
        [*(row([t], [2, 3]) for t in (0, 1, 4)), row([2], [], ()), row([4], [], ()), rows[2]]
    )
    signs = np.array([1, -1, -1, 1, -1, -1])

    def loss(parameters):
        f = scores(parameters, tuples, associations)
        return np.logaddexp(0, -signs * f).sum() + penalty_of(parameters, tuples)

    expected = finite_differences(loss, model.parameters.astype(float))
    found = kernel_gradient(model, rows, np.float32([1, 1, -1]))
    np.testing.assert_allclose(found, expected, atol=0.015)


@pytest.mark.parametrize("factors", [4, 17])
def test_gradient_of_the_constraint(factors):
    associations, targets = (1, 1, 1, 0), [0, 2, 3]
    ties = np.zeros((5, 5), np.float32)
    ties[0, 2], ties[0, 3], ties[2, 3] = 0.3, 0.2, 0.4
    ties = 5 * (ties + ties.T)
    model = basket_machine(factors, associations, native.Lists(as_csr(ties)))
    start = model.parameters.astype(float)
    best, second, _ = np.argsort(-scores(start, ROWS, associations)[:3])
    rivals = [second if t == best else best for t in range(3)]

    def constraint(parameters):
        f = scores(parameters, ROWS, associations)
        return sum(
            ties[targets[t], targets[m]] / 2 * (f[t] - f[m]) ** 2 for t, m in enumerate(rivals)
        )

    plain = kernel_gradient(basket_machine(factors, associations))
    tied = kernel_gradient(model, groups=np.array([0, 4]))
    expected = finite_differences(constraint, start)
    assert abs(expected).max() > 0.2
    np.testing.assert_allclose(tied - plain, expected, atol=0.05 * abs(expected).max())


def test_a_step_is_adagrad_with_one_sum_for_a_vector():
    model, rows = machine(5), np.sign(ROWS[:1])
    start = model.parameters.astype(float)
    gradient = finite_differences(lambda p: np.logaddexp(0, -scores(p, rows)[0]), start)
    model.epoch(1, lambda *_: native.Batch(as_csr(rows), LABELS), 1)
    squares = gradient**2
    squares[:, :-1] = squares[np.flatnonzero(rows), :-1].mean()
    expected = start - 0.1 * gradient / np.sqrt(0.1 + squares)
    np.testing.assert_allclose(model.parameters, expected, atol=1e-4)


def test_a_large_penalty_shrinks_parameters_and_does_not_overshoot():
    model = machine(5, rate=1, penalty=1000)
    for _ in range(20):
        model.epoch(1, lambda *_: native.Batch(as_csr(ROWS), LABELS), 4)
    assert abs(model.parameters[np.flatnonzero(ROWS.any(0))]).max() < 0.01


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
        model = fm.Machine(fm.Fields([300], [0.1], [0.001]), 64, 2)
        model.randomize(0, 0.01)
        for _ in range(6):
            model.epoch(32, lambda at, _: batches[at], 80_000)
        losses.append(np.logaddexp(0, -labels * model.score(tuples))[80_000:].mean())
    assert losses[1] < 1.02 * losses[0] < np.log(2)


def test_the_bias_learns_in_a_fit_that_uses_a_cluster(monkeypatch):
    monkeypatch.setattr(cluster, "active", lambda: True)
    assert abs(kernel_gradient(machine(1))[-1, -1]) > 0.1


def test_dealt_batches_train_on_every_row_once(monkeypatch):
    monkeypatch.setattr(fm_batches, "BATCH_TUPLES", 700)
    rng = np.random.default_rng(0)
    rows = (rng.random((3000, 12)) < rng.random((3000, 1))) * rng.random((3000, 12), np.float32)
    labels, model = rng.choice(np.float32([-1, 1]), 3000), machine(5, rate=0)
    weights = rng.random(3000, np.float32)
    batches = fm_batches.deal(Examples(as_csr(rows), labels, weights), (rows > 0).sum(0), 0, 2)
    assert len(batches) == 4 and sum(batch.count for batch in batches) == 3000
    expected = weights @ np.maximum(-labels * model.score(as_csr(rows)), 0)
    shard = native.PlainShard(model._native)
    for _ in range(2):
        assert sum(map(shard.train, batches)) == pytest.approx(expected, rel=1e-4)


def test_only_a_rare_feature_keeps_its_rows_together():
    customers = np.append(np.random.default_rng(0).integers(1, 2000, 20_000), np.zeros(4000, int))
    columns = np.column_stack([customers, np.full(len(customers), 2000)]).astype(np.int32).ravel()
    tuples = Csr(np.arange(len(customers) + 1) * 2, columns, np.ones(len(columns), "f4"), 2001)
    members = fm_batches._members(tuples, column_counts(tuples, 1), 4, 0, 2)
    counts = np.zeros((2000, 4))
    np.add.at(counts, (customers[members.columns], members.row_of_entries()), 1)
    assert (np.count_nonzero(counts[1:], axis=1) <= 1).all()
    np.testing.assert_allclose(counts[0], 1000, rtol=0.15)
    np.testing.assert_allclose(members.lengths, 6000, rtol=0.15)


def test_scaling_standardises_measures_and_can_be_undone():
    rng = np.random.default_rng(0)
    rows = np.float32((rng.random((200, 12)) < 0.2) * rng.integers(1, 9, (200, 12)))
    rows[:, :4] = rng.normal([2020, 0, 0, 7], [2, 1e-3, 0, 0], (200, 4))
    rows[:, 2] = rng.random(200) < 0.8
    scaling = Scaling.of(as_csr(rows), (rows != 0).sum(0), None, 1)
    scaled = scaling.apply(as_csr(rows), 1).to_scipy().toarray()
    np.testing.assert_allclose([scaled[:, :2].mean(0), scaled[:, :2].std(0) - 1], 0, atol=1e-3)
    assert np.array_equal(scaled[:, 2], rows[:, 2]) and not scaled[:, 3].any()
    np.testing.assert_allclose(scaled[:, 4:], rows[:, 4:] / rows[:, 4:].max(0), rtol=1e-6)
    parameters = machine(3).parameters.astype(float)
    undone = scores(scaling.undo(parameters), rows.astype(float))
    np.testing.assert_allclose(undone, scores(parameters, scaled), atol=1e-3)
