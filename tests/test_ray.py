"""On a real Ray cluster of two nodes, which these tests start on loopback."""

import os
import signal
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import fastrec as fr
from fastrec.data.items import ItemTable
from fastrec.engine import cluster, connection, products, progress
from fastrec.engine.connection import private_environment
from fastrec.serving import batches

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason="Ray is not installed")

SHOP = fr.datasets.synthetic(customers=8000, items=1500, lines=150_000, guests=0.05)
CUSTOMERS = SHOP.customers[:200].tolist()
CARTS = [[item] for item in SHOP.items[:200].tolist()]
TIMES = ["fit (s)", "score (s)"]


@pytest.fixture(scope="module")
def address():
    with private_environment():
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "object_store_memory": 300 * 2**20}
        nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        try:
            nodes.add_node(**node)
            assert nodes.address.startswith("127.0.0.1:")
            yield nodes.address
        finally:
            nodes.shutdown()


def workers():
    """The node and process of the workers that take two pinned tasks."""
    import ray

    def where(_):
        return ray.get_runtime_context().get_node_id(), os.getpid()

    return list(cluster.spread(where, None, [(), ()], pinned=True))


def assert_same_scores(ours, theirs):
    expected = theirs.score(CARTS, CUSTOMERS)
    np.testing.assert_allclose(ours.score(CARTS, CUSTOMERS), expected, atol=1e-3 * expected.max())


@pytest.fixture
def spread_functions(monkeypatch):
    """The names of the functions that went to the cluster."""
    names, spread = set(), cluster.spread

    def recording(function, *arguments, **options):
        if cluster.active():
            names.add(function.__name__)
        return spread(function, *arguments, **options)

    monkeypatch.setattr(cluster, "spread", recording)
    return names


def test_als(address, spread_functions):
    assert_same_scores(fr.ALS(20).fit(SHOP, ray=address), fr.ALS(20).fit(SHOP))
    assert spread_functions == {"_solve_part"}


def test_top_k_similarity(address, spread_functions, monkeypatch):
    monkeypatch.setattr(products, "MATRIX_BUDGET", 1000)
    spread, local = (fr.ItemCF(walk=True).fit(SHOP, ray=ray) for ray in (address, None))
    assert np.array_equal(spread.score(CARTS, CUSTOMERS), local.score(CARTS, CUSTOMERS))
    assert spread_functions == {"_top_product_part"}


def test_a_worker_killed_in_mid_fit_changes_nothing(address):
    with cluster.on_ray(address):
        (first_node, _), (second_node, victim) = workers()
        assert first_node != second_node
        undisturbed = fr.ALS(64).fit(SHOP)

        def kill(label, done, _):
            if (label, done) == ("ALS sweeps", 4):
                threading.Timer(0.005, os.kill, (victim, signal.SIGKILL)).start()

        with progress.listening(kill):
            disturbed = fr.ALS(64).fit(SHOP)
        assert victim not in [pid for _, pid in workers()]
    assert np.array_equal(disturbed.score(CARTS, CUSTOMERS), undisturbed.score(CARTS, CUSTOMERS))


@pytest.mark.parametrize("on_cluster", [False, True])
def test_partitioned_parquet(address, on_cluster, spread_functions, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "PIECE_ROWS", 300)
    model, customers = fr.BoughtTogether().fit(SHOP), [None] * 100 + CUSTOMERS[100:]
    options = {"n": 5, "repeats": "exclude", "exclude": {CUSTOMERS[150]: model.items[:50]}}
    ray, folder = address if on_cluster else None, tmp_path / "offers"
    assert model.recommend_parquet(folder, CARTS, customers, ray=ray, **options) == 1000
    assert len(list(folder.iterdir())) == 4
    assert len(spread_functions) == on_cluster
    expected = model.recommend_batch(CARTS, customers, **options)
    pd.testing.assert_frame_equal(pd.read_parquet(folder), expected)
    with pytest.raises(FileExistsError, match="new folder"):
        model.recommend_parquet(folder, ray=ray)
    with pytest.raises(ValueError, match=r"^repeats must"):
        model.recommend_parquet(tmp_path / "other", repeats="never", ray=ray)
    assert list(tmp_path.iterdir()) == [folder]


def test_shop_rules(address, tmp_path):
    baskets = SHOP.take(slice(2000))
    prices = 1.0 + np.arange(baskets.n_items) % 5
    table = ItemTable(baskets.item_ids, None, {"price": prices})
    model = fr.BasketRanker().fit(replace(baskets, item_table=table))
    rules = {"where_not": {"price": 5}, "max_per": {"price": 3}, "boost": "price"}
    rules["candidates"] = model.item_set(model.items[::2])
    model.recommend_parquet(tmp_path / "offers", CARTS, ray=address, **rules)
    expected = model.recommend_batch(CARTS, **rules)["item"]
    assert pd.read_parquet(tmp_path / "offers")["item"].equals(expected)


def test_evaluate_and_tune(address, spread_functions):
    models, split = [fr.Popularity(), fr.ItemCF(), fr.ALS(8)], SHOP.split()
    spread, local = (fr.evaluate(models, *split, ray=ray) for ray in (address, None))
    pd.testing.assert_frame_equal(spread.drop(columns=TIMES), local.drop(columns=TIMES))
    assert spread_functions == {"measure"}
    grid = {"damping": [0.1, 0.5, 0.9]}
    spread, local = (fr.tune(fr.RandomWalk(), grid, SHOP, ray=ray) for ray in (address, None))
    pd.testing.assert_frame_equal(*(each.results.drop(columns=TIMES) for each in (spread, local)))
    assert_same_scores(spread.best, local.best)


def test_backtest(address, spread_functions):
    models = [fr.Popularity(), fr.ALS(8)]
    spread, local = (fr.backtest(models, SHOP, periods=3, ray=ray) for ray in (address, None))
    pd.testing.assert_frame_equal(spread.drop(columns=TIMES), local.drop(columns=TIMES))
    assert spread_functions == {"measure"}


def command(*arguments):
    line = [sys.executable, "-m", "fastrec", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=200)


def test_the_command_line(address, tmp_path):
    orders, model = tmp_path / "orders.csv", tmp_path / "shop.fastrec"
    SHOP.to_frame().drop(columns="count").to_csv(orders, index=False)
    for arguments in (
        ["fit", orders, "-o", model, "--model", "als", "--ray", "local"],
        ["recommend", model, "--all-customers", "-o", tmp_path / "offers", "--ray", address],
        ["evaluate", orders, "--model", "walk", "--ray", address],
        ["evaluate", orders, "--model", "walk", "--backtest", 2, "--ray", address],
        ["tune", orders, "--model", "walk", "--grid", "damping=0.1,0.5", "--ray", address],
    ):
        result = command(*arguments)
        assert result.returncode == 0, result.stderr
    offers, expected = pd.read_parquet(tmp_path / "offers"), fr.load(model).recommend_batch()
    assert offers["item"].tolist() == expected["item"].tolist()


def test_local_runs_leave_neither_a_token_nor_a_signal_handler(tmp_path):
    program = """
import os, signal, sys
from pathlib import Path
import fastrec as fr
from fastrec.engine.cluster import on_ray

signal.signal(signal.SIGTERM, handler := lambda *_: None)
tokens = set()
for _ in range(2):
    with on_ray("local"):
        fr.ALS().fit(fr.datasets.synthetic())
        tokens.add((Path.home() / ".ray" / "auth_token").read_text())
    assert signal.getsignal(signal.SIGTERM) is handler
    loader = sys.modules["ray._raylet"].AuthenticationTokenLoader.instance()
    assert not loader.has_token(ignore_auth_mode=True)
assert len(tokens) == 2
"""
    outside = {name: value for name, value in os.environ.items() if "RAY_AUTH" not in name}
    environment = outside | {"HOME": str(tmp_path), "RAY_AUTH_MODE": "token"}
    subprocess.run([sys.executable, "-c", program], check=True, timeout=200, env=environment)


def test_a_connection_that_is_open_already_keeps_its_environment(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(is_initialized=lambda: True))
    before = dict(os.environ)
    with connection.connected("local") as ray:
        assert ray is sys.modules["ray"]
        assert dict(os.environ) == before


@pytest.mark.parametrize("silent", [False, True])
def test_an_unreachable_cluster_is_refused(silent, monkeypatch):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        if silent:
            unused.listen()
        with pytest.raises(ConnectionError, match=r"no Ray cluster answers at 127\.0\.0\.1"):
            fr.ALS().fit(SHOP, ray=f"127.0.0.1:{unused.getsockname()[1]}")
    with pytest.raises(ValueError, match="host:port"):
        fr.ALS().fit(SHOP, ray="cluster")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ImportError, match=r"\[ray\]"):
        fr.ALS().fit(SHOP, ray="local")


def test_ray_is_not_imported_unless_asked_for():
    program = (
        "import fastrec as fr, sys; fr.ALS().fit(fr.datasets.synthetic()); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "fastrec.engine.cluster" in modules
    assert "ray" not in modules


def test_a_private_ray_keeps_to_loopback_though_the_program_imported_ray_first():
    """No cluster is started, so that a failure opens no port."""
    program = """
from ray._private import ray_constants, services
from fastrec.engine.connection import private_environment
before = ray_constants.ENABLE_RAY_CLUSTER
with private_environment():
    assert not ray_constants.ENABLE_RAY_CLUSTER
    assert services.get_node_ip_address() == "127.0.0.1"
assert ray_constants.ENABLE_RAY_CLUSTER == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
