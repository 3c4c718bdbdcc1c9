import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from fastrec.engine import progress
from fastrec.engine.sparse import offsets_from
from fastrec.engine.threads import cut, run, serial_blas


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


def test_blas_threads_come_back_after_the_last_user():
    before = threadpool_info()
    with serial_blas():
        with serial_blas():
            pass
        numpy_blas = [each for each in threadpool_info() if "numpy" in each["filepath"]]
        assert all(each["num_threads"] == 1 for each in numpy_blas)
    assert threadpool_info() == before
