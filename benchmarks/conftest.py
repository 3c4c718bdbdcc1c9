"""A race: one piece of work, done by fastrec and by each peer in the same run."""

import ctypes
import importlib.util
import re
import sys
import time
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parent))

from fastrec._kernels import INSTRUCTION_SET
from fastrec.engine.threads import thread_count

OURS, ALONE = "fastrec", "fastrec, 1 thread"
SERIAL_BLAS = ", serial BLAS"
_answer = {}


def pytest_addoption(parser):
    parser.addoption("--size", choices=["quick", "large"], default="quick")


def pytest_configure(config):
    config.addinivalue_line("markers", "race(peers, quick, large): the entrants and the cases")


def pytest_generate_tests(metafunc):
    if mark := metafunc.definition.get_closest_marker("race"):
        cases = mark.kwargs.get(metafunc.config.getoption("size"), [])
        entrants = [OURS, *[ALONE] * mark.kwargs.get("threaded", True), *mark.kwargs["peers"]]
        metafunc.parametrize(
            ("case", "who"), [(case, who) for case in cases for who in entrants], ids=str
        )


def pytest_benchmark_update_machine_info(machine_info):
    machine_info.update(threads=thread_count(None), instruction_set=INSTRUCTION_SET)


def _status(name):
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _with_peak_memory(work):
    """The result, and how far resident memory rose (on Linux)."""
    if sys.platform != "linux":
        return work(), None
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    return work(), _status("VmHWM") - before


@pytest.fixture
def race(benchmark, request, who):
    """`race(work, case, target, entrants, agree)` times this test's entrant.

    An entrant takes a thread count, does its set-up, and returns the call to time. A peer is named
    by its module, and `agree(ours, theirs)` checks its answer before anything is timed. `less` is
    entrants whose time is taken off; `per` divides the time; `flops` is the arithmetic needed.
    """

    def run(work, case, target, entrants, agree, per=1, flops=None, moved=None, less=None):
        name = who.removesuffix(SERIAL_BLAS).removesuffix(", 1 thread")
        if not importlib.util.find_spec(re.split("[ .]", name)[0]):
            pytest.skip(f"{name} is missing")
        threads = 1 if who == ALONE else thread_count(None)
        benchmark.group = f"{work}: {case}"
        with threadpool_limits(1 if who.endswith(SERIAL_BLAS) else None, "blas"):
            call = entrants[name](threads)
            started = time.perf_counter()
            answer, memory = _with_peak_memory(call)
            rounds = int(min(max(1.5 / (time.perf_counter() - started), 1), 15))
            if benchmark.group not in _answer:
                _answer.clear()
                _answer[benchmark.group] = answer if who == OURS else entrants[OURS](threads)()
            if who != OURS:
                benchmark.extra_info["note"] = agree(_answer[benchmark.group], answer)
            del answer
            benchmark.pedantic(call, rounds=max(rounds, 3 if name == OURS else 1))
            seconds = benchmark.stats["min"]
            if less:
                seconds -= min(_seconds(less[name](threads)) for _ in range(max(rounds, 2)))
        peers = request.node.get_closest_marker("race").kwargs["peers"]
        benchmark.extra_info.update(
            work=work, case=case, who=who, target=target, peers=peers, seconds=seconds / per,
            memory=memory, flops=flops, moved=moved,
        )  # fmt: skip

    return run


def _seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started
