"""What Ray costs on one machine, where it cannot gain: `python benchmarks/cluster.py`."""

import tempfile
from pathlib import Path

from models import SHOPS, timed

import fastrec as fr
from fastrec.engine.cluster import on_ray


def jobs(shop, folder):
    served, split = fr.ALS().fit(shop), shop.split()
    grid = [fr.ALS(factors) for factors in (16, 24, 32, 48)]
    folders = (Path(folder, str(number)) for number in range(100))
    return {
        "ALS fit": lambda: fr.ALS().fit(shop),
        "Top-k similarity": lambda: fr.BoughtTogether().fit(shop),
        "All customers to Parquet": lambda: served.recommend_parquet(next(folders)),
        "Evaluating four models": lambda: fr.evaluate(grid, *split, cart_size=2),
    }


def best_of_two(work):
    return {name: min(timed(job)[1] for _ in range(2)) for name, job in work.items()}


if __name__ == "__main__":
    customers, items, lines = SHOPS["tenfold"]
    with tempfile.TemporaryDirectory() as folder:
        work = jobs(fr.datasets.synthetic(customers=customers, items=items, lines=lines), folder)
        threads, cluster = best_of_two(work), on_ray("local")
        _, start = timed(cluster.__enter__)
        spread = best_of_two(work)
        cluster.__exit__(None, None, None)
    print(f"Starting Ray: {start:.1f} s\n\n| Work | Threads | Ray | Ratio |\n|---|---|---|---|")
    for name, seconds in threads.items():
        print(
            f"| {name} | {seconds:.2f} s | {spread[name]:.2f} s | {spread[name] / seconds:.1f}× |"
        )
