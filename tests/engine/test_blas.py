import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fastrec as fr
from fastrec.engine import blas
from fastrec.engine.blas import serial_blas
from fastrec.engine.threads import run


def limits():
    return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}


@pytest.fixture(autouse=True)
def _main_thread_in_control():
    with threadpool_limits(2, "blas"):
        if limits() != {2}:
            pytest.skip("needs the BLAS of NumPy's wheel")
        yield


def elsewhere(function):
    with ThreadPoolExecutor(1) as other:
        return other.submit(function).result()


def in_two_threads(function):
    both = threading.Barrier(2, timeout=20)
    with serial_blas():
        return run(lambda *_: (both.wait(), function())[1], range(3), 2)


def test_the_limit_holds_off_the_main_thread():
    assert elsewhere(lambda: in_two_threads(limits)) == [{1}, {1}]
    assert limits() == {2}


def test_the_last_of_overlapping_users_lifts_the_limit():
    first, second = serial_blas(), serial_blas()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert limits() == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert limits() == {2}
        with threadpool_limits(1, "blas"):  # the program is still heard, while `other` lives
            assert limits() == {1}


def test_a_limit_for_each_thread_is_set_in_each(monkeypatch):
    class Library(threading.local):
        num_threads = 8

        def set_num_threads(self, count):
            self.num_threads = count

    library = Library()
    monkeypatch.setattr(blas, "_libraries", lambda: blas._Libraries([], [library]))
    assert in_two_threads(lambda: library.num_threads) == [1, 1]
    assert library.num_threads == 8


@pytest.mark.parametrize("name", ["ALS", "BasketRanker", "RandomWalk"])
def test_a_fit_off_the_main_thread_gives_the_same_model(name):
    shop = fr.datasets.synthetic(customers=400, items=300, lines=8000)

    def scores():
        model = getattr(fr, name)().fit(shop)
        return model.score([[]] * 20, model.customers[:20])

    assert np.array_equal(scores(), elsewhere(scores))
