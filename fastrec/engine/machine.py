"""The memory and the cores that this process may use.

In a container the operating system still reports the whole host. The container's share is in the
files of its Linux control group (cgroup), and of every group above that.
"""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

_ROOT = Path("/")


def memory_bytes() -> int:
    """The machine's memory, or the container's limit if that is lower."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return int(min(physical, _memory_limit(_ROOT)))


def core_count() -> int:
    """The cores that this process may run on, or the container's quota, rounded up, if lower."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _core_quota(_ROOT)))


@cache
def _memory_limit(root: Path) -> float:
    limit = math.inf
    for group in _groups(root, "memory"):
        words = _words(group / "memory.max") or _words(group / "memory.limit_in_bytes")
        if words and words[0].isdigit():  # "max" is no limit
            limit = min(limit, int(words[0]))
    return limit


@cache
def _core_quota(root: Path) -> float:
    """A group may use so many microseconds of processor time in each period."""
    quota = math.inf
    for group in _groups(root, "cpu"):
        words = _words(group / "cpu.max") or (
            _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        )
        if len(words) == 2 and words[0].isdigit():  # "max" and "-1" are no limit
            quota = min(quota, int(words[0]) / int(words[1]))
    return quota


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's groups for `controller`, and of all visible groups above."""
    paths = {}  # by the type of file system: version 2 names no controllers
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _text(root / "proc/self/mountinfo").split("\n"):
        mount, _, file_system = line.partition(" - ")
        kind, *details = file_system.split(" ")
        if kind not in paths or (kind == "cgroup" and controller not in details[-1].split(",")):
            continue
        # A container is often shown only its own branch of the tree, mounted as if it were all.
        branch, folder = mount.split(" ")[3:5]
        own = paths[kind].relative_to(branch if paths[kind].is_relative_to(branch) else "/")
        yield from (root / folder.lstrip("/") / group for group in (own, *own.parents))


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    """Empty where the system has no such file."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
