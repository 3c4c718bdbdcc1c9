"""Files that change, workers, and stopping."""

import json
import os
import re
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse
from pathlib import Path

import pytest
from servers import PATIENCE, eventually, running

import fastrec as fr

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it looks at workers in /proc")


@pytest.fixture
def live(ranker, tmp_path):
    ranker.save(tmp_path / "shop.fastrec")
    (tmp_path / "web.csv").write_text("item\ni01\ni02\n")
    with running(tmp_path, "shop.fastrec", "--stock", "web=web.csv", "--workers", 2) as server:
        yield server


@contextmanager
def traffic(server):
    """Requests on kept and on new connections, none of which may fail."""
    done = threading.Event()

    def ask(headers):
        with server.new_client() as client:
            while not done.wait(0.005):
                query = {"basket": ["i06"], "stock": "web"}
                assert client.post("/recommend", json=query, headers=headers).json()["items"]

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(ask, headers) for headers in ({}, {}, {"Connection": "close"})]
        try:
            yield
        finally:
            done.set()
    for caller in callers:
        caller.result()


def everywhere(server, items, **query):
    """Whether many new connections, and so both workers, all get these items."""
    close = {"Connection": "close"}
    answers = (server.post("/recommend", json=query, headers=close) for _ in range(20))
    return all(answer.json()["items"] == items for answer in answers)


def test_replaced_files_go_live_and_no_request_fails(live, baskets, tmp_path):
    other = fr.Popularity().fit(baskets)
    expected = other.recommend(["i06"]).items
    assert live.recommend(basket=["i06"])["items"] != expected
    with traffic(live):
        other.save(tmp_path / "shop.fastrec")
        eventually(lambda: everywhere(live, expected, basket=["i06"]))
        (tmp_path / "web.csv").write_text("item\ni30\n")
        eventually(lambda: everywhere(live, ["i30"], stock="web"))
    assert live.post("/recommend", json={"explain": True}).json()["field"] == "explain"


def test_damaged_files_are_logged_and_the_old_ones_serve(live, ranker, baskets, tmp_path):
    model, stock = tmp_path / "shop.fastrec", tmp_path / "web.csv"
    whole, before = model.read_bytes(), live.recommend(basket=["i06"], stock="web")
    middle = whole.index(ranker.catalogue.popularity.tobytes())
    damages = [
        lambda: model.write_bytes(whole[: len(whole) // 2]),
        lambda: model.write_bytes(whole[:middle] + b"\x01" + whole[middle + 1 :]),
        model.unlink,
        lambda: stock.write_text(""),
        lambda: stock.write_text("customer,item\nperson-7,gone\n"),
    ]
    with traffic(live):
        for count, damage in enumerate(damages, 1):
            damage()
            eventually(lambda count=count: live.log.count("stays as it was") >= count)
            assert live.recommend(basket=["i06"], stock="web") == before
        assert live.metric("fastrec_files_refused_total") >= len(damages)
        fr.Popularity().fit(baskets).save(model)
        eventually(lambda: live.get("/health").json()["model"]["kind"] == "Popularity")
    assert "knows none of the items in web.csv" in live.log
    assert "person" not in live.log


def test_open_connections_pass_to_the_new_model_whatever_they_are_doing(live, tmp_path):
    request = b"POST /recommend HTTP/1.1\r\nHost: localhost\r\nContent-Length: 16\r\n\r\n"
    request += b'{"stock": "web"}'

    def answer(caller):
        response = HTTPResponse(caller)
        response.begin()
        return json.load(response)["items"]

    with ExitStack() as stack:
        callers = []
        # Idle, and stopped within the request line, the headers and the body.
        for sent in [0] * 300 + [3, 40, len(request) - 4]:
            caller = socket.create_connection(("127.0.0.1", live.port), PATIENCE)
            stack.enter_context(caller).sendall(request[:sent])
            callers.append((caller, request[sent:]))
        (tmp_path / "web.csv").write_text("item\ni30\n")
        eventually(lambda: everywhere(live, ["i30"], stock="web"))
        for caller, rest in callers:
            caller.sendall(rest)
            assert answer(caller)
        for caller, _ in callers:
            caller.sendall(request)
            assert answer(caller) == ["i30"]


@on_linux
def test_workers_share_the_model_and_old_ones_end(tmp_path):
    baskets = fr.datasets.synthetic(customers=3000, items=5000, lines=200_000)
    fr.ItemCF().fit(baskets).save(model := tmp_path / "shop.fastrec")
    with running(tmp_path, model, "--workers", 2) as server:
        old = set(server.workers)
        model.touch()
        eventually(lambda: len(workers := set(server.workers)) == 2 and not workers & old)
        assert everywhere(server, fr.load(model).recommend([1, 2]).items, basket=[1, 2])
        for pid in server.workers:
            rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
            private = 1024 * int(re.search(r"Private_Dirty: +(\d+)", rollup)[1])
            assert private < model.stat().st_size / 2
    assert not [*(tmp_path / "tmp").iterdir()]


@on_linux
def test_a_dead_worker_is_replaced_and_counts_cover_all_workers(live, tmp_path):
    items = live.recommend()["items"]
    assert everywhere(live, items)
    (tmp_path / "shop.fastrec").write_bytes(b"")  # a successor must not need the file
    old = live.workers
    live.client.close()
    for pid in old:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: len(set(live.workers) - set(old)) == 2)
    with live.new_client() as client:
        live.get, live.post = client.get, client.post
        assert everywhere(live, items)
        assert live.metric('fastrec_requests_total{route="/recommend",status="200"}') == 41
        assert live.metric('fastrec_request_seconds_count{route="/recommend"}') == 41
        assert live.metric("fastrec_worker_restarts_total") == 2


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_sigterm_finishes_a_request_under_way(live, send):
    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", live.port)) != 0

    with socket.create_connection(("127.0.0.1", live.port), PATIENCE) as caller:
        caller.sendall(
            b"POST /recommend HTTP/1.1\r\nHost: localhost\r\nContent-Length: 8\r\n"
            b"Expect: 100-continue\r\n\r\n"
        )
        assert b"100 Continue" in caller.recv(100)
        send(live.process.pid, signal.SIGTERM)
        eventually(refuses)
        caller.sendall(b'{"n": 2}')
        answer = caller.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 200")
    assert b'"items"' in answer
    assert live.process.wait(PATIENCE) == 0
    assert "ERROR" not in live.log


def test_workers_do_not_outlive_a_killed_supervisor(live):
    live.process.kill()

    def port_is_free():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", live.port)) != 0

    assert eventually(port_is_free)
