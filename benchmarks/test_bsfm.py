"""The default BSFM fit, against release 0.1.0's. Each runs in a process of its own."""

import os
import shlex
import sys
from pathlib import Path
from subprocess import PIPE, Popen

import pytest
from judges import by_quality

RELEASE = os.environ.get("FASTREC_RELEASE")


def started(python):
    script = Path(__file__).with_name("bsfm_worker.py")
    return Popen([*python, script], stdin=PIPE, stdout=PIPE, text=True)


def ask(worker, question):
    print(question, file=worker.stdin, flush=True)
    answer = worker.stdout.readline().strip()
    assert answer, "the worker has stopped"
    return answer


@pytest.mark.skipif(not RELEASE, reason="FASTREC_RELEASE names no Python with release 0.1.0")
def test_bsfm(race):
    def fit(worker):
        ask(worker, "fit")
        return worker

    with started([sys.executable]) as ours, started(shlex.split(RELEASE)) as release:
        assert ask(release, "version") == "0.1.0" != ask(ours, "version")
        entrants = {
            "fastrec": lambda: lambda: fit(ours),
            "fastrec 0.1.0": lambda: lambda: fit(release),
        }
        judge = by_quality("validation wHR", lambda worker: ask(worker, "score"), max, 0.01, "%")
        race("Default BSFM fit", "Huynh's split", entrants, judge, memory=False)
