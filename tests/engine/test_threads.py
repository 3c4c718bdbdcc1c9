import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastrec.engine import progress, threads
from fastrec.engine.sparse import offsets_from
from fastrec.engine.threads import cut, run


@settings(derandomize=True, max_examples=50, database=None)
@given(st.lists(st.integers(0, 10**6), max_size=300), st.integers(1, 7))
def test_chunks_cover_every_row_once(lengths, multiple):
    bounds = cut(offsets_from(lengths), row_ns=10, entry_ns=3, multiple=multiple)
    assert (bounds[0], bounds[-1]) == (0, len(lengths))
    assert not lengths or np.all(np.diff(bounds) > 0)
    assert all(bound % multiple == 0 for bound in bounds[:-1])


def test_results_come_in_order_and_calls_nest():
    def inner(start, _):
        return sum(run(lambda a, b: start * a, range(5), 3))

    assert run(inner, range(41), 4) == [6 * start for start in range(40)]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_stops_the_remaining_chunks(error):
    started = []

    def task(start, _):
        started.append(start)
        if start == 3:
            raise error

    with pytest.raises(error):
        run(task, range(10**6), 3)
    assert len(started) < 10**6 - 1


def test_progress_ends_at_the_total():
    heard = []
    with progress.listening(lambda *event: heard.append(event)):
        run(lambda a, b: None, range(9), 2, "work")
    assert heard[-1] == ("work", 8, 8)


def test_the_pool_works_after_the_main_thread_has_ended():
    program = """
import threading
import fastrec as fr
from fastrec.engine.threads import run

def later():
    threading.main_thread().join()
    both = threading.Barrier(2, timeout=20)
    print(len(set(run(lambda *_: (both.wait(), threading.get_ident())[1], range(3), 2))))
    print(len(fr.ALS(threads=2).fit(fr.datasets.synthetic()).recommend_batch(n=1)) > 0)

threading.Thread(target=later).start()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=100)
    assert done.stdout.split() == [b"2", b"True"], done.stderr.decode()


def test_the_caller_works_alone_where_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threads, "_pool", threads._Pool())
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert run(lambda start, _: start, range(5), 3) == [0, 1, 2, 3]
