"""The limits of containers and batch jobs, on made-up trees of control groups."""

import pytest

from egnas.executors import machine

CORES = 16


@pytest.fixture
def join(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    monkeypatch.setattr(machine.loky, "cpu_count", lambda: CORES)

    def join(groups, limits):
        for name, text in {**limits, "own": groups}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return join


def quota(folder, microseconds, period=100_000):
    return {f"{folder}/cpu.cfs_quota_us": microseconds, f"{folder}/cpu.cfs_period_us": period}


@pytest.mark.parametrize(
    "limits",
    [
        {"a/b/memory.high": 5000, "a/b/memory.max": "max"},
        {"a/memory.high": 5000, "a/b/memory.high": "max", "a/b/memory.max": 6000},
        {"a/b/memory.high": 6000, "memory.max": 5000},
        {"a/b/memory.high": 5000, "a/other/memory.high": 1000, "a/b/child/memory.high": 1000},
    ],
)
def test_memory_keeps_to_the_lowest_limit_hard_or_soft(join, limits):
    join("0::/a/b", limits)
    assert machine.allowed_memory() == 5000


@pytest.mark.parametrize(
    ("groups", "limits", "workers"),
    [
        ("0::/a/b", {"a/b/cpu.max": "300000 100000"}, 3),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "100000 50000"}, 2),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "cpu.max": "250000 100000"}, 3),
        ("0::/a:b", {"a:b/cpu.max": "1000 100000"}, 1),
        ("0::/a", {"a/cpu.max": "6400000 100000"}, CORES),
        ("0::/a", {"a/cpu.max": "max 100000", "other/cpu.max": "100000 100000"}, CORES),
        ("0::/a", {"a/cpu.max": "", "cpu.max": "100000 0"}, CORES),
        ("3:cpu:/a/b", quota("cpu/a/b", -1) | quota("cpu/a", 400_000), 4),
        ("3:cpu,cpuacct:/a/b\n0::/", quota("cpu,cpuacct/a", 100_000, 50_000), 2),
        # In a container, the process's group is often mounted as the top.
        ("3:cpuacct,cpu:/docker/a", quota("cpu", 200_000), 2),
        ("4:cpuset:/other\n3:cpu:/a", quota("cpu/a", -1) | quota("cpu/other", 100_000), CORES),
        ("3:cpu:/a", {"cpu/a/cpu.cfs_quota_us": 100_000}, CORES),
    ],
)
def test_workers_keep_to_the_lowest_quota(join, groups, limits, workers):
    join(groups, limits)
    assert machine.default_workers("cpu") == workers


def test_without_control_groups_the_machine_is_the_limit(join):
    assert machine.default_workers("cpu") == CORES
    total = machine.psutil.virtual_memory().total
    assert machine.allowed_memory() == int(machine.MACHINE_SHARE * total)
