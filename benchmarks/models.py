"""Every model's costs on a synthetic shop: `python benchmarks/models.py SIZE [MODEL ...]`.

Each model runs in a process of its own, so that its peak memory, data included, is its own.
The serial share is the part of a fit's work that is done outside the thread pool.
"""

import multiprocessing
import pickle
import re
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import fastrec as fr
from fastrec.engine import threads

SHOPS = {  # customers, items, lines
    "small": (1000, 200, 20_000),
    "usual": (30_000, 2000, 500_000),
    "tenfold": (100_000, 20_000, 5_000_000),
    "huge": (1_000_000, 200_000, 50_000_000),
}
MODELS = {
    "popularity": fr.Popularity(),
    "personal-frequency": fr.PersonalFrequency(),
    "bought-together": fr.BoughtTogether(),
    "cf-bipartite": fr.ItemCF("bipartite"),
    "cf-bipartite, walk": fr.ItemCF("bipartite", walk=True),
    "hybrid": fr.ItemCF(fr.ALS(factors=10), walk=True),
    "walk": fr.RandomWalk(),
    "als": fr.ALS(),
    "rules": fr.AssociationRules(),
    "bsfm": fr.BSFM(),
    "cbfm": fr.BSFM(constraint=0.5),
    "ranker": fr.BasketRanker(),
}
QUERIES = 1000


def timed(call):
    started = time.perf_counter()
    return call(), time.perf_counter() - started


def warm_up(name):
    """Compile and import, as any but a first run would find done."""
    shop = fr.datasets.synthetic()
    fr.evaluate(MODELS[name], *shop.split())


def fit_and_serial_share(model, shop):
    plain_run, inside, waited, worked = threads.run, threading.local(), [], []

    def run(task, bounds, *options):
        if len(bounds) < 3 or getattr(inside, "task", False):
            return plain_run(task, bounds, *options)

        def timed_task(start, stop):
            inside.task = True
            result, seconds = timed(lambda: task(start, stop))
            inside.task = False
            worked.append(seconds)
            return result

        results, seconds = timed(lambda: plain_run(timed_task, bounds, *options))
        waited.append(seconds)
        return results

    with ExitStack() as patches:
        for module in list(sys.modules.values()):
            if vars(module).get("run") is plain_run:
                patches.enter_context(mock.patch.object(module, "run", run))
        _, total = timed(lambda: model.fit(shop))
    serial = total - sum(waited)
    return total, 100 * serial / (serial + sum(worked))


def costs(name, folder):
    warm_up(name)
    shop, model = pickle.loads((folder / "shop").read_bytes()), MODELS[name]
    shop, last = shop.take(slice(-QUERIES)), shop.take(slice(-QUERIES, None))
    fit = fit_and_serial_share(model, shop)
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20
    if fit[0] < 20:  # memory that a virtual machine has not touched yet is slow at first
        fit = min(fit, fit_and_serial_share(model, shop))
    frame = last.to_frame().groupby("basket")
    carts, customers = frame["item"].agg(list).tolist(), frame["customer"].first().tolist()
    single = min(timed(lambda: [*map(model.recommend, carts, customers)])[1] for _ in range(2))
    batch = min(timed(lambda: model.recommend_batch(carts, customers))[1] for _ in range(2))
    _, evaluation = timed(lambda: fr.evaluate(model, shop, last, fit=False))
    _, save = timed(lambda: model.save(folder / "model"))
    _, load = timed(lambda: fr.load(folder / "model"))
    each, size = 1e6 / QUERIES, (folder / "model").stat().st_size / 1e6
    return *fit, peak, single * each, batch * each, evaluation, save, load, size


def main(size, *names):
    columns = (
        "fit s | serial % | fit GB | one µs | batch µs | evaluate s | save s | load s | file MB"
    )
    print(f"| Model | {columns} |\n|{'---|' * (columns.count('|') + 2)}")
    with tempfile.TemporaryDirectory() as folder:
        customers, items, lines = SHOPS[size]
        shop = fr.datasets.synthetic(customers=customers, items=items, lines=lines)
        Path(folder, "shop").write_bytes(pickle.dumps(shop))
        for name in names or MODELS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                figures = pool.submit(costs, name, Path(folder)).result()
            cells = (f"{x:.2g}" if x < 10 else f"{x:,.0f}" for x in figures)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
