"""Each route gives what the model's own method gives."""

import pytest

WEB = [f"i{n:02}" for n in range(12)]


def as_json(top):
    return {
        "items": top.items,
        "scores": top.scores.tolist(),
        "names": top.names,
        "unknown": top.unknown,
    }


@pytest.mark.parametrize(
    "query",
    [
        {},
        {"basket": ["i06", "gone", 7], "customer": "person-3", "n": 5},
        {"basket": ["i06"], "customer": "stranger", "n": 1000},
        {"customer": "person-3", "repeats": "only", "exclude": ["i07"], "sold_within": 2},
        {"basket": ["i06"], "candidates": WEB * 100},
        {"candidates": []},
        {"where": {"category": ["aisle 1", "aisle 2"]}, "max_per": {"category": 2}},
        {"where_not": {"category": "aisle 1"}, "boost": {"i30": 1000}},
    ],
)
def test_a_cart_gets_the_models_list(server, ranker, query):
    for _ in range(2):  # a rule's first use takes another path
        assert server.recommend(**query) == as_json(ranker.recommend(**query))


@pytest.mark.parametrize(
    ("route", "method"), [("/similar", "similar_items"), ("/bought-with", "bought_with")]
)
def test_an_item_gets_the_models_lists(server, ranker, route, method):
    ask = getattr(ranker, method)
    plain = server.get(route, params={"item": "i06", "n": 3}).json()
    assert plain["items"]
    assert plain == as_json(ask("i06", 3))
    rules = {"where_not": ["category=aisle 1", "category=aisle 3"], "max_per": "category=1"}
    ruled = server.get(route, params={"item": "i06", "stock": "web", "exclude": "i02", **rules})
    where_not = {"category": ["aisle 1", "aisle 3"]}
    expected = ask("i06", 10, ["i02"], WEB, where_not=where_not, max_per={"category": 1})
    assert ruled.json() == as_json(expected)


def test_stock_limits_the_list_and_the_candidates(server, ranker):
    assert server.recommend(stock="web") == as_json(ranker.recommend(candidates=WEB))
    both = server.recommend(stock="web", candidates=["i01", "i30", "gone"])
    assert (both["items"], both["unknown"]) == (["i01"], ["gone"])


@pytest.mark.parametrize(
    ("customer", "items"), [("person-1", {"i01", "i02"}), ("person-2", {"i02", "i03"}), (None, ())]
)
def test_stock_by_store_serves_the_usual_store(server, customer, items):
    assert set(server.recommend(stock="stores", customer=customer)["items"]) == set(items)


def test_reasons_add_up_to_the_scores_with_a_boost(server, ranker):
    query = {"basket": ["i06"], "customer": "person-3", "n": 3, "boost": {"i30": 1e6}}
    answer = server.recommend(**query, explain=True)
    assert answer["items"][0] == "i30"
    for item, score, reasons in zip(*map(answer.get, ("items", "scores", "reasons")), strict=True):
        own = ranker.explain(["i06"], "person-3", item)
        assert [each["text"] for each in reasons[:-1]] == [each.text for each in own.reasons]
        total = own.baseline + sum(each["contribution"] for each in reasons)
        assert total == pytest.approx(score, abs=1e-3)


@pytest.mark.parametrize(
    ("words", "items"),
    [("TEA", {"i01", "i03"}), ("tea gr", {"i01"}), ("i17", {"i17"}), ("(.*", set())],
)
def test_products_are_found_by_the_starts_of_words(server, words, items):
    assert set(server.get("/products", params={"q": words}).json()["items"]) == items


def test_customers_cannot_be_listed(server, ranker):
    examples = server.post("/customers", json={}).json()
    assert len(examples["customers"]) == 5
    assert server.post("/customers", json={}).json() == examples
    assert server.post("/customers", json={"customer": "person"}).json()["customers"] == []
    bought = len(ranker.recommend(customer="person-3", n=100, repeats="only"))
    one = server.post("/customers", json={"customer": "person-3"}).json()
    assert one == {"customers": ["person-3"], "products_bought": [bought]}


def test_health_gives_the_models_age_and_size(server):
    model = server.get("/health").json()["model"]
    assert model["bytes"] == server.log_file.with_name("shop.fastrec").stat().st_size
    assert (model["items"], model["customers"], model["stock"]) == (40, 30, ["web", "stores"])
    assert 0 <= model["age_seconds"] < 86400
