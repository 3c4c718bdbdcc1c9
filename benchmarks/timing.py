"""Times the entrants of a race in turns, so that a noisy machine slows them alike."""

import ctypes
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from threadpoolctl import threadpool_limits

from fastrec.engine.threads import thread_count

OURS = "fastrec"
THREADS = thread_count(None)
# A time is the best of its repeats, and is steady once another repeat is this near it.
FEWEST_REPEATS, STEADY_WITHIN = 3, 0.05
# Libraries' idle threads spin for a while after a call, and would slow the next entrant.
PAUSE_SECONDS = 0.1

# Runs before each repeat, untimed, and returns the call to time.
Prepare = Callable[[], Callable[[], object]]


@dataclass
class Entrant:
    """One way to do the work. The time of `baseline`, if there is one, is taken off."""

    name: str
    prepare: Prepare
    blas_threads: int | None = None
    baseline: "Entrant | None" = None
    times: list[float] = field(default_factory=list)
    answer: object = None
    memory: int | None = None

    def repeat(self):
        """Time one call. The first also gives the answer, and the rise in memory."""
        call, first = self.prepare(), not self.times
        with threadpool_limits(self.blas_threads, "blas"):
            time.sleep(PAUSE_SECONDS)
            before = _reset_peak_memory() if first else None
            started = time.perf_counter()
            answer = call()
            self.times.append(time.perf_counter() - started)
        if first:
            self.answer = answer
            self.memory = before and _memory("VmHWM") - before
        if self.baseline:
            self.baseline.repeat()

    @property
    def seconds(self):
        return min(self.times) - (self.baseline.seconds if self.baseline else 0)

    @property
    def steady(self):
        near = sum(each <= min(self.times) + STEADY_WITHIN * self.seconds for each in self.times)
        is_steady = near >= 2 and len(self.times) >= FEWEST_REPEATS
        return is_steady and (not self.baseline or self.baseline.steady)


def take_turns(ours, peers, seconds, most_rounds):
    """Repeat until our time and the fastest peer's are steady, or a cap is reached.

    The cap in seconds never cuts a race shorter than steadiness needs.
    """
    deadline = time.perf_counter() + seconds
    for rounds in range(1, most_rounds + 1):
        for entrant in (ours, *peers):
            entrant.repeat()
        leader = fastest(peers)
        # A peer far behind need not run again. A first call may have had to warm up.
        within_reach = 1.5 * abs(leader.seconds) + (1 if rounds == 1 else 0)
        peers = [peer for peer in peers if peer.seconds <= within_reach]
        out_of_time = rounds >= FEWEST_REPEATS and time.perf_counter() > deadline
        if out_of_time or (ours.steady and leader.steady):
            return


def fastest(entrants):
    return min(entrants, key=lambda entrant: entrant.seconds)


def _reset_peak_memory():
    """Resident memory, from which the peak now counts; None where the system cannot tell."""
    if sys.platform != "linux":
        return None
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _memory("VmRSS")


def _memory(name):
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])
