"""A race is a test: one piece of work, done by fastrec and by each peer. See run.py."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

from judges import Verdict
from shapes import DESCRIBED
from timing import OURS, Entrant, fastest, take_turns

_results = {"races": [], "not_run": {}, "shapes": DESCRIBED}


def pytest_addoption(parser):
    parser.addoption("--size", choices=["quick", "large"], default="quick")
    parser.addoption("--rounds", type=int, default=30, help="the most repeats of an entrant")
    parser.addoption("--results", type=Path, help="the JSON file to write")


def pytest_configure(config):
    config.addinivalue_line("markers", "cases(quick, large): the values of `case` at each size")
    config.addinivalue_line("filterwarnings", "ignore")


def pytest_generate_tests(metafunc):
    if mark := metafunc.definition.get_closest_marker("cases"):
        metafunc.parametrize("case", mark.kwargs[metafunc.config.getoption("size")], ids=str)


def pytest_collection_modifyitems(config, items):
    """A race without cases belongs to the quick size."""
    if config.getoption("size") == "large":
        items[:] = [item for item in items if item.get_closest_marker("cases")]


def pytest_runtest_logreport(report):
    if not report.passed:
        why = report.longrepr[2].removeprefix("Skipped: ") if report.skipped else "it failed"
        _results["not_run"][report.head_line] = why


def pytest_sessionfinish(session):
    if path := session.config.getoption("results"):
        path.write_text(json.dumps(_results))


def module_of(entrant):
    package = entrant.split()[0]
    return "fim" if package == "pyfim" else package


@pytest.fixture
def race(request):
    def run(
        work, case, entrants, judge, *, per=1, blas=(), baselines=None, seconds=20, memory=True
    ):
        """Time the entrants, judge their answers, and keep a row for the report.

        `entrants` maps a name to a `timing.Prepare`. A peer's name starts with its package's, and
        those in `blas` run both with BLAS on one thread and on all. `baselines` has calls whose
        time is taken off, `per` divides the times, and `seconds` caps the repeats.
        """
        missing = [name for name in entrants if not importlib.util.find_spec(module_of(name))]
        peers = [
            Entrant(name, prepare, blas_threads)
            for name, prepare in entrants.items()
            if name not in (OURS, *missing)
            for blas_threads in ([1, None] if name in blas else [None])
        ]
        if not peers:
            pytest.skip(f"{' and '.join(missing)} could not be found")
        for peer in peers:
            if baselines and peer.name in baselines:
                peer.baseline = Entrant(peer.name, baselines[peer.name])
        ours = Entrant(OURS, entrants[OURS])
        take_turns(ours, peers, seconds, request.config.getoption("rounds"))
        leader = fastest(peers)
        assert leader.seconds > 0, "the peer's baseline took longer than its work"
        row = {
            "work": work,
            "case": case,
            "ours": ours.seconds / per,
            "theirs": leader.seconds / per,
            "peer": leader.name,
            "modules": sorted({module_of(peer.name) for peer in peers}),
            "missing": missing,
            "steady": ours.steady and leader.steady,
            "memory": [ours.memory, leader.memory] if memory and ours.memory is not None else None,
            # This stays if the judge raises, so that the row is not lost.
            "verdict": Verdict("not shown to agree", falls_short=True),
        }
        _results["races"].append(row)
        row["verdict"] = judge({each.name: each.answer for each in (ours, *peers)})

    return run
