"""Each model's scores against its definition."""

import numpy as np
import pytest
import references
from shops import counts, shop

import fastrec as fr
from fastrec.engine.dense import absolute_sums
from fastrec.engine.sparse import as_csr
from fastrec.models.catalogue import Catalogue
from fastrec.models.tuples import TupleSampler, positive_pmi

TRAIN = fr.datasets.synthetic(customers=80, items=40, lines=2000, guests=0.1)
CUSTOMER = TRAIN.customers[3].item()
PLACES = [1, 7, 20]


def setting(model):
    """The lines by customer, that customer's row, and the cart as ids and as a vector."""
    table = counts(TRAIN, model.fit(TRAIN), "customer")
    cart = np.isin(np.arange(TRAIN.n_items), PLACES).astype(float)
    return table.to_numpy(), table.index.get_loc(CUSTOMER), model.items[PLACES], cart


def assert_scores(got, expected):
    np.testing.assert_allclose(got, expected, rtol=2e-4, atol=1e-5 * np.abs(expected).max())


def test_baselines():
    lines, row, ids, cart = setting(popularity := fr.Popularity())
    assert_scores(popularity.score([ids], [CUSTOMER])[0], lines.sum(0))
    assert_scores(fr.PersonalFrequency().fit(TRAIN).score([ids], [CUSTOMER])[0], lines[row])
    cosine = references.similarity(counts(TRAIN, popularity, "basket").to_numpy() > 0, "cosine", 1)
    scores = fr.BoughtTogether().fit(TRAIN).score([ids, []], [CUSTOMER] * 2)
    assert_scores(scores, [cart @ cosine, np.log1p(lines[row]) @ cosine])


def test_random_walk():
    lines, _, ids, cart = setting(model := fr.RandomWalk(0.5, 0.3))
    assert_scores(model.score([ids])[0], cart @ references.walk(np.log1p(lines), 0.5, 0.3))


@pytest.mark.parametrize("walk", [False, True])
@pytest.mark.parametrize("kind", ["cosine", "conditional", "bipartite", fr.ALS(factors=4)])
def test_item_cf(kind, walk):
    lines, row, ids, cart = setting(model := fr.ItemCF(kind, walk))
    r = np.log1p(lines)
    if isinstance(kind, str):
        s = references.similarity(r, kind, 1 if kind == "conditional" else 0.7)
    else:
        factors = kind._similarity_factors(Catalogue.of(TRAIN, 1)[1].purchases())
        s = factors @ factors.T
    w, shares = references.walk(r, 0.7, 0.1), references.customer_shares(r, 0.7)
    by_cart = (cart @ w if walk else cart) @ s / abs(s).sum(0)
    own, guest = w @ shares[row], w @ shares.mean(0)
    scores = model.score([ids, ids, []], [CUSTOMER, None, CUSTOMER])
    for got, expected in zip(scores, [by_cart * own, by_cart * guest, own], strict=True):
        assert_scores(got, expected)


def test_absolute_sums_are_estimated_closely_for_many_vectors():
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(3000, 6)) * rng.lognormal(size=(3000, 1))).astype(np.float32)
    exact = abs(vectors @ vectors.T).sum(0)
    np.testing.assert_allclose(absolute_sums(vectors, 2, most=1000), exact, rtol=0.05)


def test_als_folds_the_cart_into_the_history():
    lines, row, ids, cart = setting(model := fr.ALS(6, regularization=2, confidence=5))
    factors, bought = model._state.learned.item_factors, lines[row] + cart
    confidence = np.where(bought > 0, 1 + 5 * np.log1p(bought), 0)
    expected = references.als_rows(confidence[None], factors, 2) @ factors.T
    assert_scores(model.score([ids], [CUSTOMER]), expected)


@pytest.mark.parametrize("switches", [(1, 0, 0, 0), (0, 1, 0, 0), (1, 1, 1, 0), (1, 1, 1, 1)])
@pytest.mark.parametrize("normalize", [False, True])
def test_bsfm_scores_differ_from_the_full_model_by_a_constant(switches, normalize):
    _, _, ids, cart = setting(model := fr.BSFM(5, switches, normalize=normalize, epochs=3))
    learned, n = model._state.learned, TRAIN.n_items
    items = learned.target_vectors, learned.basket_item_vectors
    parameters = np.vstack([learned.customer_vectors[3], *items, learned.bias]).astype(float)
    a, b, c, d = switches
    coupling, field_of = [[0, a, d], [a, 0, b], [d, b, c]], np.repeat([0, 1, 2], [1, n, n])
    rows = [np.r_[1, target, cart / (3**0.5 if normalize else 1)] for target in np.eye(n)]
    full = np.array([references.fm_score(parameters, row, field_of, coupling) for row in rows])
    scores = model.score([ids], [CUSTOMER])[0]
    np.testing.assert_allclose(scores - scores[0], full - full[0], atol=1e-4)


@pytest.mark.parametrize("replace_basket", [False, True])
def test_tuples(replace_basket):
    _, visits = Catalogue.of(TRAIN, 1)
    sampler = TupleSampler(visits, 2, replace_basket, False, 0)
    (offsets, columns, *_), labels, groups = sampler.draw(np.arange(50), np.ones(1, np.uint64))
    first_target, n = visits.n_customers, visits.n_items
    for basket, customer in enumerate(visits.customers[:50]):
        items = set(visits.baskets.rows(basket, basket + 1).columns)
        bought = (
            set(visits.history.rows(customer, customer + 1).columns) if customer >= 0 else items
        )
        positives = []
        for t in range(groups[basket], groups[basket + 1]):
            features = columns[offsets[t] : offsets[t + 1]]
            assert (features[0] == customer) == (customer >= 0)
            codes = features[features >= first_target] - first_target
            targets, members = codes[codes < n], codes[codes >= n] - n
            if labels[t] > 0:
                positives.append(targets[0])
            assert len(members) == len(items) - 1
            assert len(targets) == (1 if replace_basket else 3)
            if len(bought) <= n // 2:
                assert (targets[0] in bought) == (labels[t] > 0) and not bought & set(targets[1:])
                if labels[t] < 0:
                    assert not bought & set(members)
                else:
                    assert set(members) == items - {positives[-1]}
        assert sorted(positives) == sorted(items)
        assert groups[basket + 1] - groups[basket] == (3 if replace_basket else 1) * len(items)


@pytest.mark.parametrize("support", [1, 11])
def test_positive_pmi(support):
    baskets = (references.random_matrix(200, 30) > 0).astype(float)
    share = baskets.mean(0)
    lift = baskets.T @ baskets / 200 / np.outer(share, share)
    lift[baskets.T @ baskets < support] = 0
    got = references.dense(positive_pmi(as_csr(baskets), support, 1))
    np.testing.assert_allclose(got, np.log(np.maximum(lift, 1)), atol=1e-6)


def test_large_baskets_are_sampled_by_the_seed():
    _, visits = Catalogue.of(shop((1, range(1000)), (2, range(256))), 1)
    first, again, other = (visits.sampled(seed).baskets for seed in (0, 0, 1))
    assert first.lengths.tolist() == [256, 256]
    assert np.array_equal(first.columns, again.columns)
    assert not np.array_equal(first.columns, other.columns)


def test_bsfm_shards_give_one_model_on_any_threads():
    train = fr.datasets.synthetic(customers=3000, items=200, lines=220_000)
    one, three = (fr.BSFM(4, epochs=1, threads=n).fit(train)._state.learned for n in (1, 3))
    assert all(map(np.array_equal, vars(one).values(), vars(three).values()))


def test_a_diverging_rate_is_named():
    with pytest.raises(FloatingPointError, match="learning_rate=1000"):
        fr.BSFM(learning_rate=1000).fit(TRAIN)


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        (fr.ALS, "factors", 0),
        (fr.ALS, "factors", 10**9),
        (fr.ALS, "regularization", float("nan")),
        (fr.ALS, "seed", -1),
        (fr.ItemCF, "similarity", "jaccard"),
        (fr.ItemCF, "walk", "yes"),
        (fr.RandomWalk, "damping", 1),
        (fr.RandomWalk, "solver", "magic"),
        (fr.BSFM, "associations", (1, 2, 0, 0)),
        (fr.BSFM, "associations", "1110"),
        (fr.BSFM, "regularization", (0.1, 0.1)),
        (fr.BSFM, "learning_rate", float("inf")),
    ],
)
def test_absurd_settings_are_refused_by_name(model, name, value):
    with pytest.raises(ValueError, match=name):
        model(**{name: value})
