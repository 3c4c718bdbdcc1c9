"""Bad requests, and callers who may not ask."""

import asyncio
import sys

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, settings
from schemathesis.specs.openapi.checks import positive_data_acceptance

from fastrec.cli import run
from fastrec.serving.http.access import Access
from fastrec.serving.http.app import OTHER_PATHS, App
from fastrec.serving.http.messages import BODY_BYTES, CART_ITEMS, RefusalError
from fastrec.serving.http.metrics import Metrics
from fastrec.serving.http.routes import ROUTES, openapi
from fastrec.serving.http.shop import SavedModel, Shop


def refusal(response):
    problem = response.json()
    assert problem["field"] in problem["error"]
    return response.status_code, problem["field"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("n", value) for value in (0, 1001, "5", 1.5, True, 10**30)],
        *[("basket", value) for value in ("i06", [["i06"]], [1] * (CART_ITEMS + 1), ["x" * 501])],
        ("customer", ["person-1"]),
        ("exclude", {"person-1": ["i06"]}),
        ("repeats", "never"),
        ("sold_within", -1),
        ("stock", "mars"),
        ("where", {"colour": "red"}),
        ("where_not", {"category": "aisle 9"}),
        ("max_per", {"category": 0}),
        ("boost", "category"),
        ("boost", {"i06": 0}),
        ("cart", ["i06"]),
    ],
)
def test_a_bad_field_is_named(server, field, value):
    assert refusal(server.post("/recommend", json={field: value})) == (422, field)


def test_explanations_have_a_lower_limit(server):
    assert refusal(server.post("/recommend", json={"n": 51, "explain": True})) == (422, "n")


@pytest.mark.parametrize("body", [b"", b"{", b'{"n": 1}x', b'{"stock": "\xff"}', b'{"n": NaN}'])
def test_bad_json(server, body):
    assert refusal(server.post("/recommend", content=body)) == (400, "body")


def test_a_body_has_a_limit_whether_or_not_its_length_is_given(server):
    longest = b"{}".ljust(BODY_BYTES)
    assert server.post("/recommend", content=longest).status_code == 200
    for content in (longest + b" ", iter([longest, b" "])):
        assert refusal(server.post("/recommend", content=content)) == (413, "body")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", (422, "item")),
        ("item=gone", (404, "item")),
        ("item=i06&n=many", (422, "n")),
        ("item=i06&n=1&n=2", (422, "n")),
        ("item=i06&where=category", (422, "where")),
        ("item=i06&max_per=category=x", (422, "max_per")),
    ],
)
def test_a_bad_parameter_is_named(server, query, expected):
    assert refusal(server.get(f"/similar?{query}")) == expected


# The token has its own tests below.
@schemathesis.openapi.from_dict(openapi(has_token=False)).parametrize()
@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck])
def test_the_server_keeps_to_its_schema(server, case):
    # A request can fit the schema and still name an attribute or a stock list that is not there.
    case.call_and_validate(
        server.url, headers=server.headers, excluded_checks=[positive_data_acceptance]
    )


def test_that_schema_is_the_one_served(server):
    assert server.get("/openapi.json").json() == openapi(has_token=True)


@pytest.mark.parametrize("path", ROUTES)
@pytest.mark.parametrize("given", ["", "Bearer open", "Basic open-sesame", "open-sesame"])
def test_without_the_token_there_is_only_the_page_and_a_sign_of_life(server, path, given):
    response = server.client.request(ROUTES[path].method, path, headers={"Authorization": given})
    if path == "/health":
        assert response.json() == {"status": "ok"}
    else:
        assert response.status_code == (200 if path == "/" else 401)


@pytest.mark.parametrize("path", ROUTES)
@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Host", "shop.example"),
        ("Host", "localhost.example:80"),
        ("Host", "127.0.0.1.example"),
        ("Origin", "http://shop.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ],
)
def test_other_sites_are_refused(server, path, header, value):
    response = server.client.request(ROUTES[path].method, path, headers={header: value})
    assert refusal(response) == (403, header)
    assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:80", "[::1]:8000"])
def test_local_names_are_taken(server, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert server.post("/recommend", json={}, headers=headers).status_code == 200


def test_beyond_loopback_any_host_is_taken_but_no_other_origin():
    access = Access(b"secret", on_loopback=False)
    access.check_site({b"host": b"shop.example", b"origin": b"https://shop.example"})
    with pytest.raises(RefusalError):
        access.check_site({b"host": b"shop.example", b"origin": b"https://other.example"})


@pytest.mark.parametrize("token", ["", " "])
def test_it_does_not_listen_beyond_loopback_without_a_token(token, monkeypatch, capsys):
    monkeypatch.setenv("FASTREC_TOKEN", token)
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listened"))
    assert run(["serve", "shop.fastrec", "--host", "0.0.0.0"]) == 1
    assert "FASTREC_TOKEN" in capsys.readouterr().err


def test_a_missing_extra_is_named(monkeypatch, capsys):
    for name in [name for name in sys.modules if name.startswith("fastrec.serving.http")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delattr("fastrec.serving.http", raising=False)
    monkeypatch.setitem(sys.modules, "uvloop", None)
    assert run(["serve", "shop.fastrec"]) == 1
    assert ".[serve]" in capsys.readouterr().err


def test_logs_and_metrics_hold_no_customer(server):
    server.recommend(customer="person-7", explain=True)
    server.post("/recommend", json={"customer": "person-7", "person-7": 1})
    server.post("/recommend", content=b'{"customer": "person-7')
    server.get("/person-7?customer=person-7", headers={"Upgrade": "person-7"})
    assert server.metric('fastrec_requests_total{route="other",status="404"}') > 0
    assert "person" not in server.log + server.get("/metrics").text


def test_a_failure_is_logged_without_its_message(caplog):
    class Broken:
        def recommend(self, basket, customer, *_, **__):
            raise KeyError(customer)

    shop, metrics = Shop(SavedModel(Broken(), 0, 0), {}), Metrics(1, [*ROUTES, OTHER_PATHS])
    transport = httpx.ASGITransport(App(shop, Access(None, True), metrics, 0).router)
    client = httpx.AsyncClient(transport=transport, base_url="http://localhost")
    response = asyncio.run(client.post("/recommend", json={"customer": "person-7"}))
    assert response.status_code == 500
    assert "KeyError" in caplog.text
    assert "person-7" not in caplog.text + response.text
