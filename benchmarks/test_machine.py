"""The limits that the other suites are held against: arithmetic, and memory traffic."""

import numpy as np

from fastrec.engine.threads import run, thread_count


def test_arithmetic(benchmark):
    square = np.ones((4096, 4096), np.float32)
    other, out = square.copy(), square.copy()
    benchmark.group = "machine"
    benchmark.pedantic(lambda: np.matmul(square, other, out=out), rounds=3)
    benchmark.extra_info["flops_a_second"] = 2 * 4096**3 / benchmark.stats["min"]


def test_memory(benchmark):
    rows = np.ones((thread_count(None), 2**26), np.float32)
    benchmark.group = "machine"
    benchmark.pedantic(
        lambda: run(lambda a, _: rows[a].max(), range(len(rows) + 1), None), rounds=5
    )
    benchmark.extra_info["bytes_a_second"] = rows.nbytes / benchmark.stats["min"]
