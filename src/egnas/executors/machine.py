"""What this machine, or the container or batch job on it, allows."""

import math
from collections.abc import Iterator
from pathlib import Path

import loky
import psutil

from egnas.backends.cpu.threads import MOST_THREADS
from egnas.backends.devices import cards
from egnas.core.devices import JOBS_PER_GPU, is_cuda

# The rest of a machine's memory is left to the system and to other programs.
MACHINE_SHARE = 0.8
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def default_workers(device: str) -> int:
    """Every core that affinity and container limits allow, or the jobs that fill the GPUs."""
    if is_cuda(device):
        return JOBS_PER_GPU * len(cards(device))
    return min([loky.cpu_count(), *_cpu_quotas()]) if device == "cpu" else 1


def default_threads(workers: int | None = None) -> int:
    """For the work of the main process."""
    return min(workers or MOST_THREADS, default_workers("cpu"), MOST_THREADS)


def allowed_memory() -> int:
    """It does not follow what is free at the moment, as results must not depend on that."""
    return min([int(MACHINE_SHARE * psutil.virtual_memory().total), *_memory_limits()])


def memory_at_hand() -> int:
    """What this process holds, and what it could add without making the machine swap."""
    free = psutil.virtual_memory().available
    return min(allowed_memory(), free + psutil.Process().memory_info().rss)


def _memory_limits() -> Iterator[int]:
    for group in _control_groups("memory"):
        # Above `memory.high` a process is not killed, but slowed almost to a halt.
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            yield from _numbers(group / name)


def _cpu_quotas() -> Iterator[int]:
    """In cores, rounded up as loky does, which reads only the topmost group's."""
    for group in _control_groups("cpu"):
        first_version = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        match _numbers(group / "cpu.max") or first_version:
            case [quota, period] if quota > 0 and period > 0:
                yield math.ceil(quota / period)


def _control_groups(controller: str) -> Iterator[Path]:
    """A limit can be set on any ancestor of the process's group, in either version's layout."""
    try:
        lines = OWN_GROUPS.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controllers and controller not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        # Controllers that share a hierarchy are mounted under their joint name, or each one's own.
        for mount in {controllers, controller} if controllers else {""}:
            yield from (GROUPS / mount / folder for folder in (group, *group.parents))


def _numbers(file: Path) -> list[int]:
    """There are none if the file is absent, or says `max`."""
    try:
        return [int(word) for word in file.read_text().split()]
    except (OSError, ValueError):
        return []
