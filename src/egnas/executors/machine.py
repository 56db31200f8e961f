"""What this machine, or the container or batch job on it, allows."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import loky
import psutil

from egnas.core.devices import JOBS_PER_GPU, is_cuda
from egnas.training.devices import cards

# The rest of a machine's memory is left to the system and to other programs.
MACHINE_SHARE = 0.8
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def default_workers(device: str) -> int:
    """Every core that affinity and container limits allow, or the jobs that fill the GPUs."""
    if is_cuda(device):
        return JOBS_PER_GPU * len(cards(device))
    return loky.cpu_count() if device == "cpu" else 1


def allowed_memory() -> int:
    """It does not follow what is free at the moment, as results must not depend on that."""
    return min([int(MACHINE_SHARE * psutil.virtual_memory().total), *_control_group_limits()])


def memory_at_hand() -> int:
    """What this process holds, and what it could add without making the machine swap."""
    free = psutil.virtual_memory().available
    return min(allowed_memory(), free + psutil.Process().memory_info().rss)


def _control_group_limits() -> Iterator[int]:
    """A limit can be set on any ancestor of the process's group, in either version's layout."""
    lines = OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        group = Path(path.lstrip("/"))
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):
                yield int((GROUPS / controllers / folder / name).read_text())
