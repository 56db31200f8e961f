"""Jobs as Ray tasks, and the weights that go to them and come back."""

import threading
import time
from collections.abc import Iterable
from typing import Any

import ray
from ray import exceptions
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from egnas.core.devices import is_cuda
from egnas.core.errors import InputError
from egnas.core.job import Job, Result
from egnas.executors.base import Setup, WorkerLostError
from egnas.executors.cluster.messages import Capacity
from egnas.executors.cluster.task import source_digest, train
from egnas.store.weights import WeightStore

LOSSES: dict[type[Exception], str] = {
    exceptions.WorkerCrashedError: "it crashed or was killed",
    exceptions.OutOfMemoryError: "Ray killed it for lack of memory",
    exceptions.NodeDiedError: "its node went away",
    exceptions.LocalRayletDiedError: "its node went away",
    exceptions.ObjectLostError: "its weights were lost with a node",
    exceptions.TaskCancelledError: "the nodes with room for it went away",
}
# Each job is a process, and those on one card take turns, so few of them fill it.
GPU_SHARE = 0.25
RECHECK_SECONDS = 1.0
NODE_CHECK_SECONDS = 20


class RayJobs:
    """Ray must be connected. Each job waits in a thread of its own."""

    def __init__(self, setup: Setup, store: WeightStore | None) -> None:
        self._store, self._setup = store, ray.put(setup)
        self._share = GPU_SHARE if is_cuda(setup.device) else 0
        # The dispatcher counts the attempts, so Ray must make none of its own. And by default it
        # would start a new process for every job on a GPU.
        as_task = ray.remote(max_retries=0, max_calls=0, num_cpus=1)
        self._train: Any = as_task(train)
        self._donors: dict[int, ray.ObjectRef] = {}
        self._donors_lock = threading.Lock()
        self._nodes: list[dict[str, Any]] = []

    def survey(self) -> Capacity:
        """Look again at which nodes can run jobs."""
        alive = [node for node in ray.nodes() if node["Alive"]]
        self._nodes = [node for node in alive if self._slots(node)]
        return Capacity(sum(map(self._slots, self._nodes)), sum(self._memories()))

    def check_nodes(self) -> None:
        """Raise `InputError` for a node whose egnas is not ours. One that is silent passes."""

        # Being nested, it travels as code, and so runs where there is no egnas.
        def digest() -> str | None:
            try:
                from egnas.executors.cluster.task import source_digest
            except ImportError:
                return None
            return source_digest()

        asks, task = {}, ray.remote(num_cpus=0, max_retries=0)(digest)
        for node in self._nodes:
            place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            asks[task.options(scheduling_strategy=place).remote()] = node["NodeManagerAddress"]
        for answer in ray.wait(list(asks), num_returns=len(asks), timeout=NODE_CHECK_SECONDS)[0]:
            try:
                theirs = ray.get(answer)
            except exceptions.RayError:
                continue
            if theirs != source_digest():
                fault = "has another version of" if theirs else "cannot import"
                raise InputError(
                    f"the Ray node at {asks[answer]} {fault} egnas; "
                    "install this version there, and start the node again"
                )

    def run(self, job: Job, deadline: float | None) -> Result:
        try:
            result, weights = self._outcome(job, deadline, self._share)
            if self._share and result.status == "too-large":
                # The jobs beside it may have taken the memory.
                result, weights = self._outcome(job, deadline, gpus=1)
        except exceptions.RayTaskError as error:
            # The cause may be a node that joined after the first check.
            self.check_nodes()
            raise error.cause from error
        except exceptions.RayError as error:
            for kind, how in LOSSES.items():
                if isinstance(error, kind):
                    raise WorkerLostError(how) from None
            raise
        if self._store and weights is not None:
            self._store.save(job.id, weights)
        return result

    def forget(self, job_ids: Iterable[int]) -> None:
        for job_id in job_ids:
            self._donors.pop(job_id, None)

    def _outcome(self, job: Job, deadline: float | None, gpus: float) -> Any:
        donors = [self._donor(donor) for donor in sorted(job.donor_ids)]
        # Ray would hold a task for ever that asks for more than any node has.
        memory = int(min(job.memory, max(self._memories(), default=0)))
        seconds_left = None if deadline is None else deadline - time.monotonic()
        task = self._train.options(memory=memory, num_gpus=gpus).remote(
            source_digest(), self._setup, job, seconds_left, *donors
        )
        while not ray.wait([task], timeout=RECHECK_SECONDS, fetch_local=False)[0]:
            if memory > max(self._memories(), default=memory):
                ray.cancel(task, force=True)
        return ray.get(task)

    def _donor(self, job_id: int) -> ray.ObjectRef:
        """From the store and not from the job's own task, whose node may go away."""
        assert self._store
        with self._donors_lock:
            if job_id not in self._donors:
                self._donors[job_id] = ray.put(self._store.load(job_id))
            return self._donors[job_id]

    def _slots(self, node: dict[str, Any]) -> int:
        cores, gpus = (node["Resources"].get(name, 0) for name in ("CPU", "GPU"))
        return int(min(cores, gpus / self._share) if self._share else cores)

    def _memories(self) -> list[float]:
        return [node["Resources"].get("memory", 0) for node in self._nodes]
