"""A spoilt request gets an answer or a 4xx. The application is called without a socket."""

import asyncio
import json
from urllib.parse import urlencode

import pytest
from fuzzing import fuzzer
from hypothesis import strategies as st
from mutations import choose, scalars, spoilt_bytes, spoilt_json

import fastrec as fr
from fastrec.serving.http.access import Access
from fastrec.serving.http.app import OTHER_PATHS, App
from fastrec.serving.http.metrics import Metrics
from fastrec.serving.http.routes import ROUTES
from fastrec.serving.http.shop import SavedModel, Shop

HEADERS = {b"host": b"localhost:80", b"origin": b"http://localhost:80"}
HEADERS |= {b"authorization": b"Bearer token"}
BODIES = [
    ("/recommend", {"basket": [1, "2"], "customer": 3, "n": 4, "explain": True}),
    ("/recommend", {"customer": 3, "repeats": "exclude", "exclude": [1], "sold_within": 30}),
    ("/recommend", {"basket": [1], "candidates": [2, 3], "boost": {"2": 1.5}}),
    ("/recommend", {"where": {"aisle": ["a"], "price": 3}, "max_per": {"aisle": 1}}),
    ("/recommend", {"where_not": {"aisle": "b", "price": [2]}, "boost": "price"}),
    ("/customers", {"customer": 3}),
]
QUERIES = [
    ("/similar", {"item": 1, "n": 3, "exclude": 2, "sold_within": 30}),
    ("/similar", {"item": 1, "where": "price=3", "max_per": "aisle=1"}),
    ("/bought-with", {"item": 1, "candidates": 2, "where_not": "aisle=a"}),
    ("/products", {"q": "1", "n": 3}),
]
FRAGMENTS = [b"=", b"&", b"%", b"%00", b"%ff", b'"', b"\\ud800", b"1e999", b"9" * 5000, b"[" * 5000]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def app():
    lines = fr.datasets.synthetic(customers=40, items=20, lines=1500).to_frame()
    products = {"item": range(20), "aisle": [*"ab" * 10], "price": range(1, 21)}
    model = fr.BasketRanker().fit(fr.read(lines, products=products))
    shop, metrics = Shop(SavedModel(model, 0, 0), {}), Metrics(1, [*ROUTES, OTHER_PATHS])
    app = App(shop, Access(b"token", on_loopback=True), metrics, 0)
    yield app
    app.costly.shutdown()


def status_of(app, path, content, headers=HEADERS):
    """`content` is the body of a POST, or the query string of a GET."""
    scope = {"type": "http", "method": ROUTES[path].method, "path": path}
    scope |= {"headers": [*headers.items()], "query_string": content}
    sent = []

    async def receive():
        return {"type": "http.request", "body": content}

    async def send(message):
        sent.append(message)

    asyncio.run(app.router(scope, receive, send))
    status, answer = sent[0]["status"], json.loads(sent[1]["body"])
    assert ("error" in answer) == (status != 200)
    return status


def test_the_sound_requests_are_answered(app):
    requests = [(path, json.dumps(body)) for path, body in BODIES]
    requests += [(path, urlencode(query)) for path, query in QUERIES]
    assert [each for each in requests if status_of(app, each[0], each[1].encode()) != 200] == []


@fuzzer
def test_spoilt_bodies(app, data):
    path, body = choose(data.draw, BODIES)
    whole = spoilt_json(body).map(lambda each: json.dumps(each).encode())
    content = data.draw(whole | spoilt_bytes(json.dumps(body).encode(), FRAGMENTS))
    assert status_of(app, path, content) < 500


@fuzzer
def test_spoilt_query_strings(app, data):
    path, query = choose(data.draw, QUERIES)
    name = choose(data.draw, query)
    key, equals, _ = str(query[name]).rpartition("=")
    changed = query | {name: f"{key}{equals}{data.draw(scalars)}"}
    sound = urlencode(changed, errors="surrogatepass").encode()
    assert status_of(app, path, data.draw(st.just(sound) | spoilt_bytes(sound, FRAGMENTS))) < 500


@fuzzer
def test_spoilt_headers(app, data):
    name = choose(data.draw, HEADERS)
    headers = HEADERS | {name: data.draw(spoilt_bytes(HEADERS[name], [b"[", b"]", b":", b"%"]))}
    assert status_of(app, "/products", b"", headers) in (200, 401, 403)
