"""Spreading work over a Ray cluster. Ray is imported and started only inside `on_ray`."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any, TypeVar

from fastrec.engine.threads import use_one_thread

Result = TypeVar("Result")

_TASKS_A_CORE = 2

# The node of each of the cluster's cores, or nothing when work stays on this machine.
_cores: ContextVar[tuple[str, ...]] = ContextVar("cores", default=())


def active() -> bool:
    return bool(_cores.get())


@contextmanager
def on_ray(address: str | None) -> Iterator[None]:
    """Spread the work started in this block; None keeps it here.

    `address` is a cluster's "host:port", or "local" to start one for the block. If the program
    has connected to Ray itself, that connection is used and left open.
    """
    if address is None or active():
        yield
        return
    from fastrec.engine.connection import connected

    with connected(address) as ray:
        nodes = [node for node in ray.nodes() if node["Alive"]]
        cores = [n["NodeID"] for n in nodes for _ in range(int(n["Resources"].get("CPU", 0)))]
        if not cores:
            raise ConnectionError(f"the Ray cluster at {address} has no node with a CPU")
        token = _cores.set(tuple(cores))
        try:
            yield
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            raise ConnectionError(f"the Ray cluster at {address} failed: {error!s:.200}") from error
        finally:
            _cores.reset(token)


def parts(bounds: Sequence[int]) -> list[int]:
    """Some of the bounds of chunks: enough parts to keep every core of the cluster busy."""
    count = min(len(bounds) - 1, _TASKS_A_CORE * len(_cores.get()))
    return [bounds[part * (len(bounds) - 1) // count] for part in range(count + 1)]


def put(value: Any) -> Any:
    """A reference that stands for `value` among a task's arguments. A node fetches it once."""
    import ray

    return ray.put(value)


def spread(
    function: Callable[..., Result],
    shared: Any,
    arguments: Iterable[tuple[Any, ...]],
    pinned: bool = False,
) -> Iterator[Result]:
    """`function(shared, *each)` for each of `arguments`, in order: on the cluster, or else here.

    With `pinned`, the n-th task goes to the same node every time, and finds there what it was
    sent before. Ray runs a task again, elsewhere if need be, when its worker is lost.
    """
    if not (cores := _cores.get()):
        yield from (function(shared, *each) for each in arguments)
        return
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    wrapped = [ray.put(shared)]  # inside a list, Ray leaves the fetching to `_fetch`
    running: deque[Any] = deque()
    for number, each in enumerate(arguments):
        node = cores[number % len(cores)]
        place = NodeAffinitySchedulingStrategy(node, soft=True) if pinned else "SPREAD"
        running.append(_task().options(scheduling_strategy=place).remote(function, wrapped, *each))
        if len(running) >= 2 * _TASKS_A_CORE * len(cores):
            yield ray.get(running.popleft())
    while running:
        yield ray.get(running.popleft())


@cache
def _task() -> Any:
    import ray

    return ray.remote(num_cpus=1, max_retries=10)(_work)


def _work(function: Callable[..., Result], wrapped: list[Any], *arguments: Any) -> Result:
    use_one_thread()  # Ray gives each task one core
    return function(_fetch(wrapped[0]), *arguments)


@lru_cache(maxsize=1)
def _fetch(reference: Any) -> Any:
    """A worker unpacks what its tasks share, such as a model, only once."""
    import ray

    return ray.get(reference)
