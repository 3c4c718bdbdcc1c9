"""Every model's costs on a synthetic shop: `python benchmarks/models.py SIZE [MODEL ...]`.

Each model runs in a process of its own, so that its peak memory, data included, is its own.
With --serial, it is fitted on one thread to find the share that more threads cannot shorten.
"""

import multiprocessing
import pickle
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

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


def costs(name, folder):
    warm_up(name)
    shop, model = pickle.loads((folder / "shop").read_bytes()), MODELS[name]
    fit = timed(lambda: model.fit(shop))[1]
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20
    if fit < 20:  # memory that a virtual machine has not touched yet is slow at first
        fit = min(fit, timed(lambda: model.fit(shop))[1])
    last = shop.take(slice(-QUERIES, None))
    frame = last.to_frame().groupby("basket")
    carts, customers = frame["item"].agg(list).tolist(), frame["customer"].first().tolist()
    model.recommend(carts[0], customers[0])
    _, single = timed(lambda: [*map(model.recommend, carts, customers)])
    _, batch = timed(lambda: model.recommend_batch(carts, customers))
    _, evaluation = timed(lambda: fr.evaluate(model, shop, last, fit=False))
    _, save = timed(lambda: model.save(folder / "model"))
    _, load = timed(lambda: fr.load(folder / "model"))
    each, size = 1e6 / QUERIES, (folder / "model").stat().st_size / 1e6
    return fit, peak, single * each, batch * each, evaluation, save, load, size


def serial_share(name, folder):
    warm_up(name)
    shop, plain_run, shared, depth = pickle.loads((folder / "shop").read_bytes()), threads.run, 0, 0

    def run(task, bounds, *options):
        nonlocal shared, depth
        if depth or len(bounds) < 3:
            return plain_run(task, bounds, *options)
        depth = 1
        results, seconds = timed(lambda: plain_run(task, bounds, *options))
        shared, depth = shared + seconds, 0
        return results

    for module in list(sys.modules.values()):
        if vars(module).get("run") is plain_run:
            module.run = run
    _, total = timed(lambda: MODELS[name].set_params(threads=1).fit(shop))
    return total, 100 * (1 - shared / total)


def main(size, *names):
    measure = serial_share if "--serial" in names else costs
    columns = "fit s | fit GB | one µs | batch µs | evaluate s | save s | load s | file MB"
    columns = columns if measure is costs else "fit s, one thread | serial %"
    print(f"| Model | {columns} |\n|{'---|' * (columns.count('|') + 2)}")
    with tempfile.TemporaryDirectory() as folder:
        customers, items, lines = SHOPS[size]
        shop = fr.datasets.synthetic(customers=customers, items=items, lines=lines)
        Path(folder, "shop").write_bytes(pickle.dumps(shop))
        for name in [name for name in names if name != "--serial"] or MODELS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                figures = pool.submit(measure, name, Path(folder)).result()
            cells = (f"{x:.2g}" if x < 10 else f"{x:,.0f}" for x in figures)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
