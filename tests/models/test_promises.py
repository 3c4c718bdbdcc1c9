"""What every basket model promises, with dense and with pruned matrices."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import references
from shops import shop

import fastrec as fr
from fastrec.engine import products
from fastrec.models.ranker import tables, training
from fastrec.serving import batches

MODELS = {
    "popularity": lambda: fr.Popularity(),
    "trending": lambda: fr.Trending(),
    "personal": lambda: fr.PersonalFrequency(),
    "together": lambda: fr.BoughtTogether(),
    "cosine": lambda: fr.ItemCF(),
    "conditional": lambda: fr.ItemCF("conditional"),
    "bipartite walk": lambda: fr.ItemCF("bipartite", walk=True),
    "hybrid": lambda: fr.ItemCF(fr.ALS(factors=5), walk=True),
    "walk": lambda: fr.RandomWalk(),
    "als": lambda: fr.ALS(factors=12),
    "bsfm": lambda: fr.BSFM(factors=12, epochs=2),
    "cbfm": lambda: fr.BSFM(5, (1, 1, 1, 1), 0.5, 1, "replaced", normalize=False, epochs=2),
    "rules": lambda: fr.AssociationRules(min_support=3),
    "ranker": lambda: fr.BasketRanker(),
}
PRUNED = ["together", "bipartite walk", "hybrid", "walk", "ranker"]
TRAIN = fr.datasets.synthetic(customers=300, items=130, lines=9000, guests=0.1, seed=1)
RNG = np.random.default_rng(0)
CARTS = [RNG.choice(TRAIN.items, size).tolist() for size in RNG.integers(0, 25, 120) // 2]
KNOWN = TRAIN.customers.tolist()
CUSTOMERS = [KNOWN[at] if at % 4 else None for at in range(len(CARTS))]


def fitted(name, pruned, **settings):
    with pytest.MonkeyPatch.context() as patch:
        if pruned:
            patch.setattr(products, "MATRIX_BUDGET", 1000)
            patch.setattr(training, "SMALL_CATALOGUE", 64)
            patch.setattr(training, "REGRESSED_ITEMS", 64)
            patch.setattr(tables, "REGRESSED_ITEMS", 64)
        model = MODELS[name]().set_params(**settings).fit(TRAIN)
    if name == "ranker":  # test_two_stages.py has a catalogue that outgrows the shortlist
        assert (model._state.learned.for_carts.first_stage is not None) == pruned
    return model


CASES = [(name, False) for name in MODELS] + [(name, True) for name in PRUNED]


@pytest.fixture(scope="module", params=CASES, ids=lambda case: case[0] + " pruned" * case[1])
def case(request):
    return request.param


@pytest.fixture(scope="module")
def model(case):
    return fitted(*case, threads=3)


@pytest.fixture(params=MODELS)
def unfitted(request):
    return MODELS[request.param]()


def bought_by(customer):
    frame = TRAIN.to_frame()
    return set(frame["item"][frame["customer"] == customer])


def test_lists_are_the_scores_in_order_without_the_cart(model):
    scores = model.score(CARTS, CUSTOMERS)
    assert scores.shape == (len(CARTS), TRAIN.n_items)
    assert np.isfinite(scores).all()
    for row, cart, customer in zip(scores, CARTS, CUSTOMERS, strict=True):
        order = references.order(np.where(np.isin(model.items, cart), -np.inf, row))
        for n in (5, 20, 10**6):
            top = model.recommend(cart, customer, n)
            assert top.items == model.items[order[:n]].tolist()
            assert np.array_equal(top.scores, row[order[:n]])


def test_items_come_most_popular_first_so_ties_go_to_them(model):
    lines = TRAIN.to_frame().groupby("item")["count"].sum()
    assert model.items.tolist() == lines.sort_values(ascending=False, kind="stable").index.tolist()


def test_a_batch_equals_its_queries_and_its_stream(model, monkeypatch):
    frame = model.recommend_batch(CARTS, CUSTOMERS, n=7)
    assert list(frame)[:5] == ["query", "customer", "rank", "item", "score"]
    for query, rows in frame.groupby("query"):
        top = model.recommend(CARTS[query], CUSTOMERS[query], n=7)
        assert rows["item"].tolist() == top.items
        assert rows["score"].tolist() == top.scores.tolist()
        assert rows["rank"].tolist() == list(range(1, 8))
    monkeypatch.setattr(batches, "PIECE_ROWS", 100)
    pieces = list(model.recommend_stream(CARTS, CUSTOMERS, n=7))
    assert len(pieces) > 5
    pd.testing.assert_frame_equal(pd.concat(pieces, ignore_index=True), frame)


def test_filters(model):
    customer, cart = KNOWN[1], model.items[[3]].tolist()
    everything, bought = model.recommend(cart, customer, 999).items, bought_by(customer)

    def offered(**options):
        return model.recommend(cart, customer, 999, **options).items

    assert offered(repeats="only") == [item for item in everything if item in bought]
    assert offered(repeats="exclude") == [item for item in everything if item not in bought]
    assert offered(exclude=[*everything[:4], "unheard of"]) == everything[4:]
    assert offered(exclude={str(customer): everything[:2], "other": everything}) == everything[2:]
    assert offered(candidates=[*cart, *everything[9:6:-1]]) == everything[7:10]
    assert offered(candidates=[]) == []
    assert model.recommend(cart, repeats="only").items == []
    frame = TRAIN.to_frame()
    recent = set(frame["item"][frame["time"] >= frame["time"].max() - pd.Timedelta(days=2)])
    assert 0 < len(recent) < len(everything)
    assert offered(sold_within=2) == [item for item in everything if item in recent]
    each = model.recommend_batch([cart] * 2, [customer] * 2, 1, exclude=[everything[:1], []])
    assert each["item"].tolist() == everything[1::-1]


def test_unknown_customers_and_items(model):
    cart = model.items[[2, 9]].tolist()
    alone = model.recommend(cart)
    stranger = model.recommend([*cart, "no such item", cart[0]], "no such customer")
    assert (stranger.items, stranger.unknown) == (alone.items, ["no such item"])
    assert model.recommend(["no such item"], "nobody").items == model.recommend().items
    if not isinstance(model, fr.Trending | fr.BasketRanker):
        assert model.recommend().items == model.items[:10].tolist()
    assert model.recommend_batch([["x"], ["y", "x"]]).attrs["unknown"] == ["x", "y"]
    assert model.recommend(map(str, cart), str(KNOWN[1])).items == (
        model.recommend(np.array(cart), KNOWN[1]).items
    )


def test_an_empty_cart_is_served_from_the_customer(model, case):
    lists = {tuple(model.recommend(customer=customer).items) for customer in KNOWN[:20]}
    assert (len(lists) == 1) == (case[0] in ("popularity", "trending"))
    assert model.recommend_batch(n=1)["customer"].tolist() == KNOWN
    assert model.recommend_batch([]).empty
    assert model.score([]).shape == (0, TRAIN.n_items)


def test_one_seed_gives_one_model_on_any_threads(model, case):
    other = fitted(*case, threads=1)
    assert np.array_equal(other.score(CARTS, CUSTOMERS), model.score(CARTS, CUSTOMERS))


def test_saving_and_pickling_keep_everything(model, tmp_path):
    model.save(tmp_path / "shop.fastrec")
    assert [path.name for path in tmp_path.iterdir()] == ["shop.fastrec"]
    for copy in (fr.load(tmp_path / "shop.fastrec"), pickle.loads(pickle.dumps(model))):
        assert repr(copy.set_params(threads=3)) == repr(model)
        assert np.array_equal(copy.score(CARTS, CUSTOMERS), model.score(CARTS, CUSTOMERS))
        options = {"repeats": "exclude", "sold_within": 5}
        pd.testing.assert_frame_equal(
            copy.recommend_batch(**options), model.recommend_batch(**options)
        )


def test_a_model_can_be_shared_between_threads(model):
    expected = model.score(CARTS * 20, CUSTOMERS * 20)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda _: model.score(CARTS * 20, CUSTOMERS * 20), range(8))
        assert all(np.array_equal(result, expected) for result in results)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_model_serves_and_fits_after_fork(model, case):
    expected = model.score(CARTS * 40, CUSTOMERS * 40)

    def child():
        for each in (model, fitted(*case, threads=2)):
            assert np.array_equal(each.score(CARTS * 40, CUSTOMERS * 40), expected)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


@pytest.mark.parametrize("method", ["similar_items", "bought_with"])
def test_the_lists_for_one_item(model, method):
    ask, item = getattr(model, method), model.items[5].item()
    top, whole = ask(item, n=4), ask(item, n=999)
    assert len(set(top.items) - {item}) == 4
    assert whole.items[:4] == top.items and whole.scores.min() > 0
    assert ask(item, 3, exclude=top.items[:1]).items == top.items[1:]
    some = model.items[-30:].tolist()
    assert ask(item, 999, candidates=some).items == [each for each in whole if each in some]
    with pytest.raises(ValueError, match="'no such item'"):
        ask("no such item")


def test_a_new_customers_history(model, case):
    rare = model.items[60:64].tolist()
    visits = shop(*[("newcomer", [*rare, "no such item"])] * 6, ("stranger", ["no such item"]))
    before = model.score(CARTS, CUSTOMERS)
    updated = model.with_history(visits)
    assert set(updated.recommend(customer="newcomer", repeats="only").items) == set(rare)
    assert updated.recommend(customer="stranger").items == model.recommend().items
    assert np.array_equal(updated.score(CARTS, CUSTOMERS), before)
    assert "newcomer" not in model.customers.tolist()
    if case[0] not in ("popularity", "trending"):
        assert updated.recommend(customer="newcomer", n=99).items != model.recommend(n=99).items
    known = shop((KNOWN[0], rare))
    with pytest.raises(ValueError, match="replace=True"):
        model.with_history(known)
    replaced = model.with_history(known, replace=True)
    assert set(replaced.recommend(customer=KNOWN[0], repeats="only").items) == set(rare)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.recommend(n=0), "n must"),
        (lambda model: model.recommend(n=2.5), "n must"),
        (lambda model: model.recommend("milk"), r"write \['milk'\]"),
        (lambda model: model.recommend(exclude="milk"), r"write \['milk'\]"),
        (lambda model: model.recommend(repeats="never"), "'never'"),
        (lambda model: model.recommend(sold_within=float("nan")), "sold_within"),
        (lambda model: model.recommend_batch([[], []], [1]), "2 baskets but 1 customers"),
        (lambda model: model.recommend_batch(customers="ann"), "a list of customers"),
        (lambda model: model.score([1, 2]), "list of item ids"),
        (lambda model: model.fit(TRAIN.to_frame()), "fastrec.read"),
        (lambda model: model.fit(TRAIN.take([])), "no baskets"),
        (lambda model: model.set_params(threads=-1), "threads"),
        (lambda model: model.set_params(colour=1), "no setting 'colour'"),
        (lambda model: replace(model).recommend(), "not fitted"),
    ],
)
def test_bad_input_is_named_and_harms_nothing(model, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(model)
    assert len(model.recommend()) == 10


@pytest.mark.parametrize(
    "baskets",
    [
        [("ann", ["a"])],
        [(None, ["a"]), (None, ["a"])],
        [("ann", ["a", "b", "c"])],
        [(None, ["a", "b"]), (None, ["b", "c"]), (None, ["d"])],
        [("ann", ["a"]), ("bob", ["b"]), ("ann", ["a"])],
    ],
)
@pytest.mark.parametrize("times", [True, False])
def test_the_smallest_shops(unfitted, baskets, times):
    model = unfitted.fit(shop(*baskets, times=times))
    assert np.isfinite(model.score([[], ["a"], ["a"]], ["ann", "ann", None])).all()
    assert set(model.recommend(["a"], "ann").items) == set(model.items) - {"a"}


def test_ids_keep_their_zeros(unfitted):
    model = unfitted.fit(shop(("007", ["00123", "5"]), ("7", ["123", "100205"])))
    assert "00123" in model.recommend([123]).items
    assert model.recommend([100205], 7, repeats="only").items == ["123"]
    assert model.recommend(["00123"], "007", repeats="only").items == ["5"]


def test_a_basket_of_ten_thousand_items(unfitted, monkeypatch):
    monkeypatch.setattr(products, "MATRIX_BUDGET", 2**20)
    model = unfitted.fit(shop((1, range(10_003)), (1, [1, 2]), (2, [2, 3]), (None, range(400))))
    top = model.recommend(range(10_000), 1)
    assert sorted(map(int, top.items)) == [10_000, 10_001, 10_002]
    assert np.isfinite(top.scores).all()


def test_changing_a_training_setting_forgets_the_fit():
    model = fr.ALS(factors=4).fit(TRAIN)
    assert len(model.set_params(threads=1, factors=4).recommend()) == 10
    assert model.set_params(factors=5).get_params()["factors"] == 5
    with pytest.raises(ValueError, match="not fitted"):
        model.recommend()
