"""The default model's costs: `python benchmarks/ranker_speed.py DATA ...`.

DATA is as in splits.py. The model is fitted on the training baskets, and asked about the test
baskets with carts of two items. Each data set has a process of its own.
"""

import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from models import timed
from splits import splits, thinned

import fastrec as fr

QUERIES = 2000
COLUMNS = "fit s | fit GB | one query µs | with a stock list | in a batch µs | evaluate s"


def costs(data):
    train, test = splits(data)
    model, fit = timed(lambda: fr.BasketRanker().fit(train))
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20
    test = thinned(test, QUERIES)
    lines = test.to_frame().groupby("basket")
    carts = [items[:2] for items in lines["item"].agg(list)]
    customers = lines["customer"].first().tolist()
    stock = model.item_set(model.items[:: len(model.items) // 15_000 + 1])

    def one_by_one(**options):
        for cart, customer in zip(carts, customers, strict=True):
            model.recommend(cart, customer, **options)

    def each_query(work):
        return 1e6 * min(timed(work)[1] for _ in range(3)) / len(carts)

    return (
        fit,
        peak,
        each_query(one_by_one),
        each_query(lambda: one_by_one(candidates=stock)),
        each_query(lambda: model.recommend_batch(carts, customers)),
        timed(lambda: fr.evaluate(model, train, test, fit=False))[1],
    )


if __name__ == "__main__":
    print(f"| Data | {COLUMNS} |\n|{'---|' * (COLUMNS.count('|') + 2)}")
    for data in sys.argv[1:]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            cells = (
                f"{x:.2g}" if x < 10 else f"{x:,.0f}" for x in pool.submit(costs, data).result()
            )
        print(f"| {data} | {' | '.join(cells)} |", flush=True)
