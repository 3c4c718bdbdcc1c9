"""Each command from process start, on synthetic shops: `python benchmarks/commands.py SIZE ...`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from models import SHOPS, timed

import fastrec as fr

COMMANDS = [
    "inspect orders.csv",
    "evaluate orders.csv",
    "fit orders.csv -o shop.fastrec",
    "recommend shop.fastrec 1 2",
    "recommend shop.fastrec --all-customers -o offers.csv",
]


def seconds(size):
    customers, items, lines = SHOPS[size]
    shop = fr.datasets.synthetic(customers=customers, items=items, lines=lines)
    with tempfile.TemporaryDirectory() as folder:
        shop.to_frame().drop(columns="count").to_csv(Path(folder, "orders.csv"), index=False)
        options = {"cwd": folder, "check": True, "capture_output": True}
        for command in COMMANDS:
            line = [sys.executable, "-m", "fastrec", *command.split()]
            yield timed(partial(subprocess.run, line, **options))[1]


if __name__ == "__main__":
    sizes = sys.argv[1:]
    print(f"| Command | {' | '.join(sizes)} |\n|{'---|' * (len(sizes) + 1)}")
    for command, *times in zip(COMMANDS, *(list(seconds(size)) for size in sizes), strict=True):
        print(f"| `{command}` | {' | '.join(f'{each:.2f} s' for each in times)} |")
