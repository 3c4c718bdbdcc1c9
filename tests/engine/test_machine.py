import os

import pytest

from fastrec.engine import machine
from fastrec.engine.threads import thread_count

GB = 2**30
V2 = "30 25 0:26 {} /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw"
V1 = (
    "31 25 0:27 {0} /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
    "32 25 0:28 {0} /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
    "33 25 0:29 {0} /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
    "34 25 0:30 / /sys/fs/cgroup/unified ro - cgroup2 cgroup2 rw"
)
V1_GROUPS = "5:cpuset:/other\n4:memory:{0}\n3:cpu,cpuacct:{0}\n0::/"


@pytest.fixture
def limits(tmp_path, monkeypatch):
    """The cores and gigabytes found on a made-up host with 64 of each."""
    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 64, "SC_PAGE_SIZE": GB}.get)

    def find(groups, mounts, files):
        files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        if groups:
            disk = "25 1 8:1 / / rw - ext4 /dev/sda1 rw"
            files |= {"proc/self/cgroup": groups, "proc/self/mountinfo": f"{disk}\n{mounts}"}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        assert thread_count(None) == machine.core_count()
        return machine.core_count(), machine.memory_bytes() / GB

    return find


def test_without_control_groups_the_whole_machine_is_usable(limits):
    assert limits("", "", {}) == (64, 64)


@pytest.mark.parametrize(
    ("cpu", "memory", "expected"),
    [
        ("200000 100000", 4 * GB, (2, 4)),
        ("150000 100000", "max", (2, 64)),
        ("1000 100000", GB // 2, (1, 0.5)),
        ("max 100000", 100 * GB, (64, 64)),
        ("9000000 100000", "max", (64, 64)),
    ],
)
def test_a_version_2_container(limits, cpu, memory, expected):
    assert limits("0::/", V2.format("/"), {"cpu.max": cpu, "memory.max": memory}) == expected


def test_the_tightest_of_nested_groups_holds_and_a_sibling_does_not(limits):
    files = {
        "pods/cpu.max": "300000 100000",
        "pods/memory.max": 16 * GB,
        "pods/a:b/cpu.max": "max 100000",
        "pods/a:b/memory.max": 8 * GB,
        "pods/a:b/job/cpu.max": "400000 50000",
        "pods/a:b/job/memory.max": "max",
        "pods/other/memory.max": GB,
    }
    assert limits("0::/pods/a:b/job", V2.format("/"), files) == (3, 8)


@pytest.mark.parametrize(("branch", "folder"), [("/", "docker/abc/"), ("/docker/abc", "")])
def test_version_1_with_the_whole_tree_or_one_branch_mounted(limits, branch, folder):
    files = {
        f"cpu,cpuacct/{folder}cpu.cfs_quota_us": 250000,
        f"cpu,cpuacct/{folder}cpu.cfs_period_us": 100000,
        f"cpu,cpuacct/{folder}job/cpu.cfs_quota_us": -1,
        f"cpu,cpuacct/{folder}job/cpu.cfs_period_us": 100000,
        f"memory/{folder}memory.limit_in_bytes": 9223372036854771712,
        f"memory/{folder}job/memory.limit_in_bytes": 2 * GB,
    }
    assert limits(V1_GROUPS.format("/docker/abc/job"), V1.format(branch), files) == (3, 2)
