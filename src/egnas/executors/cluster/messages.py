"""What egnas and its Ray driver tell each other."""

from typing import Any, NamedTuple

from egnas.core.job import Job, Result
from egnas.executors.shared import Shared
from egnas.store.weights import WeightStore


class Cluster(NamedTuple):
    """A running Ray to join."""

    address: str
    runtime_env: dict[str, Any]


class Capacity(NamedTuple):
    """What the nodes offer together: asked of a new Ray, and reported of a running one."""

    workers: int
    memory: float


class Start(NamedTuple):
    ray: Cluster | Capacity
    setup: Shared
    store: WeightStore | None


class Train(NamedTuple):
    job: Job
    deadline: float | None


class Forget(NamedTuple):
    job_ids: list[int]


class Outcome(NamedTuple):
    job_id: int
    value: Result | Exception
