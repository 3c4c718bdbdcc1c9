"""`fastrec serve` under wrk on loopback, with real carts. Needs Linux and wrk.

python benchmarks/serving_load.py shop.fastrec orders.csv
"""

import argparse
import json
import multiprocessing
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import numpy as np
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route, Router

import fastrec as fr
from fastrec.serving.http.worker import server_for

CARTS, CONNECTIONS, ROUNDS = 5000, 32, 3
PAUSE_MS = 10  # a connection's mean wait between requests at half load
PATIENCE = 300  # seconds

SCRIPT = """
local requests, at = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    local headers = {["Content-Type"] = "application/json"}
    requests[#requests + 1] = wrk.format("POST", "/recommend", headers, body)
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(summary, latency)
  local e = summary.errors
  print(string.format('{"rate": %f, "p99": %f, "slowest": %f, "failed": %d, "late": %d}',
    1e6 * summary.requests / summary.duration, latency:percentile(99) / 1e3, latency.max / 1e3,
    e.connect + e.read + e.write + e.status, e.timeout))
end
"""


def write_carts(export, path):
    """The latest baskets with their customers, each cut off at a random point of the visit."""
    lines = fr.read(export).take(slice(-CARTS, None)).to_frame().astype(object)
    random = np.random.default_rng(0)
    with path.open("w") as file:
        for _, basket in lines.where(lines.notna(), None).groupby("basket", sort=False):
            items = random.permutation(basket["item"])[: random.integers(len(basket)) + 1]
            customer = basket["customer"].iloc[0] if "customer" in basket else None
            print(json.dumps({"basket": items.tolist(), "customer": customer}), file=file)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the server did not get that far")
        time.sleep(0.1)
    return result


@contextmanager
def load(folder, port, seconds, connections=CONNECTIONS, pause_ms=0):
    """Runs wrk to its end, or for `seconds=None` to the block's. Then the dict has its figures."""
    pause = f"function delay() return math.random(0, {2 * pause_ms}) end" if pause_ms else ""
    (folder / "load.lua").write_text(SCRIPT + pause)
    options = ["-t1", f"-c{connections}", f"-d{seconds or 3600}s", "-s", folder / "load.lua"]
    command = ["wrk", *options, f"http://127.0.0.1:{port}", "--", folder / "carts"]
    figures = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        try:
            yield figures
            if seconds is None:
                wrk.send_signal(signal.SIGINT)
            figures.update(json.loads(wrk.communicate()[0].splitlines()[-1]))
        finally:
            wrk.kill()


def measure(*arguments):
    with load(*arguments) as figures:
        pass
    if figures["failed"] or figures["late"]:
        raise RuntimeError(f"{figures['failed']} requests failed, and {figures['late']} timed out")
    return figures


@contextmanager
def fastrec_server(folder, workers):
    command = [sys.executable, "-m", "fastrec", "serve", folder / "model", "--port", "0"]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen([*command, "--workers", str(workers)], stderr=log)

    def port():
        log = (folder / "log").read_text()
        if server.poll() is not None:
            sys.exit(log)
        return re.search(r"serving on \S+:(\d+)", log)

    try:
        yield server.pid, int(wait_for(port)[1])
    finally:
        server.terminate()
        server.wait()


@contextmanager
def empty_server(app, workers):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        start = multiprocessing.get_context("fork").Process
        processes = [start(target=server_for(app).run, args=([listener],)) for _ in range(workers)]
        for process in processes:
            process.start()
        try:
            yield listener.getsockname()[1]
        finally:
            for process in processes:
                process.kill()
                process.join()


async def empty(request):
    return Response(b"{}", media_type="application/json")


def metric(port, name):
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    connection.request("GET", "/metrics")
    text = connection.getresponse().read().decode()
    connection.close()
    return float(re.search(rf"^{re.escape(name)} (\S+)", text, re.MULTILINE)[1])


def workers_of(supervisor):
    return Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split()


def memory(supervisor):
    """In MB: the whole server's, with each shared page counted once, and a worker's own."""
    workers = workers_of(supervisor)

    def megabytes(pid, kind):
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        return sum(map(int, re.findall(rf"^{kind}: +(\d+)", rollup, re.MULTILINE))) * 1024 / 1e6

    whole = sum(megabytes(pid, "Pss") for pid in [supervisor, *workers])
    return whole, max(megabytes(pid, "Private_Dirty") for pid in workers)


def model_alone(folder):
    """The microseconds of a cart in Python, which no server can save."""
    model = fr.load(folder / "model")
    carts = [*map(json.loads, (folder / "carts").read_text().splitlines())]

    def ask_all():
        for cart in carts:
            model.recommend(**cart)

    return 1e6 * min(timeit.repeat(ask_all, number=1, repeat=2)) / len(carts)


def speed(folder, port, options):
    routes = {
        "an empty Starlette route": Starlette(
            routes=[Route("/recommend", empty, methods=["POST"])]
        ),
        "a fixed answer under the bare router": Router([Route("/recommend", Response(b"{}"))]),
    }
    ours, theirs = [], {name: [] for name in routes}
    for _ in range(ROUNDS):
        ours.append(measure(folder, port, options.seconds)["rate"])
        for name, app in routes.items():
            with empty_server(app, options.workers) as empty_port:
                theirs[name].append(measure(folder, empty_port, options.seconds)["rate"])
    rate = median(ours)
    print(f"/recommend: {rate:,.0f} requests a second, the median of {ROUNDS} runs")
    for name, rates in theirs.items():
        print(f"  {rate / median(rates):.2f} of {name}, at {median(rates):,.0f}")

    # wrk cannot hold a rate, so connections that pause at random are added until they make it.
    connections = max(round(rate / 2 * PAUSE_MS / 1000), 1)
    trial = measure(folder, port, options.seconds, connections, PAUSE_MS)
    connections = max(round(connections * rate / 2 / trial["rate"]), 1)
    half = measure(folder, port, options.seconds, connections, PAUSE_MS)
    print(f"at {half['rate'] / rate:.0%} of that load, the 99th percentile is {half['p99']:.2f} ms")


def endurance(folder, supervisor, port, options):
    def served():
        return metric(port, 'fastrec_requests_total{route="/recommend",status="200"}')

    before = served()
    print("swaps   requests  live after (s)  all processes, PSS (MB)  a worker's own (MB)")
    with load(folder, port, None) as figures:
        for swap in range(1, options.swaps + 1):
            shutil.copyfile(options.model, folder / "next")
            written = (folder / "next").stat().st_mtime
            (folder / "next").replace(folder / "model")
            replaced = time.time()
            wait_for(
                lambda written=written: (
                    metric(port, "fastrec_model_age_seconds") < time.time() - written + 0.2
                )
            )
            delay = time.time() - replaced
            wait_for(lambda: len(workers_of(supervisor)) == options.workers)
            wait_for(lambda swap=swap: served() - before >= options.requests * swap / options.swaps)
            whole, own = memory(supervisor)
            count = served() - before
            print(f"{swap:5} {count:10,.0f} {delay:15.1f} {whole:24.0f} {own:20.0f}", flush=True)
    print(
        f"{figures['failed']} requests failed, and {figures['late']} took over wrk's 2 seconds.\n"
        f"At full load, swaps included, the 99th percentile is {figures['p99']:.1f} ms "
        f"and the slowest answer took {figures['slowest']:.0f} ms"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("export", type=Path, help="the orders from which carts are taken")
    parser.add_argument("--workers", type=int, default=1, help="leave a core for wrk")
    parser.add_argument("--seconds", type=int, default=5, help="of each timed run")
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--swaps", type=int, default=20)
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("wrk is not installed")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_carts(options.export, folder / "carts")
        shutil.copyfile(options.model, folder / "model")
        print(f"the model alone: {model_alone(folder):.0f} µs a cart")
        with fastrec_server(folder, options.workers) as (supervisor, port):
            speed(folder, port, options)
            endurance(folder, supervisor, port, options)


if __name__ == "__main__":
    main()
