"""How much memory a candidate takes, and how it can be trained within a cap.

The plan depends on the cap and not on the number of workers, which only says how many jobs try
to share it.
"""

import math
from dataclasses import dataclass, replace

from egnas.core.errors import InputError
from egnas.core.genome import Genome, Layer
from egnas.core.job import Job
from egnas.core.profile import Profile, Reach

MB = 10**6
# Python with the libraries and the kernels loaded.
MAIN_PROCESS, WORKER_PROCESS = 300 * MB, 150 * MB
# Of what the main process leaves, this much is set aside for all workers but one.
IDLE_SHARE = 0.25
# The weights, Adam's two means, the version that is kept, a donor's, and two on the way out.
COPIES_OF_PARAMETERS = 7
# A batch that reaches fewer nodes would teach too little per step.
SMALLEST_BATCH = 2048
# A sampled node receives at most so many edges, its self-loop included.
FAN_OUT = 16
_SMALLEST = Genome((Layer("none", "sum", "linear", 1, 4, 0.0),), 0.01, 0.0)


@dataclass(frozen=True)
class MemoryPlan:
    profile: Profile
    cap: float

    @property
    def fixed(self) -> int:
        """The main process with the data, and the copy of the graph that workers share."""
        profile = self.profile
        per_node = 200 + 16 * profile.classes
        return MAIN_PROCESS + 2 * self._graph_bytes(profile.whole) + per_node * profile.whole.nodes

    @property
    def most_workers(self) -> int:
        return 1 + int(min(IDLE_SHARE * (self.cap - self.fixed) / WORKER_PROCESS, 1e6))

    @property
    def for_one_job(self) -> float:
        return (1 - IDLE_SHARE) * (self.cap - self.fixed) - WORKER_PROCESS

    def check_for_room(self) -> None:
        if (least := self.need(_SMALLEST)) > self.for_one_job:
            raise InputError(
                f"even a tiny network on this graph needs {self._cap_for(least)} of memory, and "
                f"{in_words(self.cap)} is allowed; raise --memory"
            )

    def sized(self, job: Job) -> Job:
        """The job with its need, and with the largest batches that fit if the whole does not."""
        genome, batch = job.genome, None
        if self.need(genome) > self.for_one_job:
            doublings = max(self.profile.whole.nodes // SMALLEST_BATCH, 1).bit_length()
            sizes = (SMALLEST_BATCH << doubling for doubling in reversed(range(doublings)))
            batch = next((s for s in sizes if self.need(genome, s) <= self.for_one_job), None)
        return replace(job, memory=self.need(genome, batch), batch_nodes=batch)

    def fits(self, job: Job) -> bool:
        return job.memory <= self.for_one_job

    def shortage(self, job: Job) -> str:
        least = min(job.memory, self.need(job.genome, SMALLEST_BATCH))
        return f"it needs --memory {self._cap_for(least)}"

    def need(self, genome: Genome, batch_nodes: int | None = None) -> int:
        """Bytes to train a genome, or to score the whole graph with it if that takes more."""
        profile = self.profile
        train, validation = profile.reaches(genome)
        if batch_nodes:
            train = (Reach(batch_nodes, min(batch_nodes * FAN_OUT, profile.whole.edges)),)
        parameters = 4 * profile.parameters(genome)
        training = COPIES_OF_PARAMETERS * parameters + self._pass_bytes(genome, train, True)
        training += self._pass_bytes(genome, validation, False)
        return max(training, 3 * parameters + self._pass_bytes(genome, (profile.whole,), False))

    def _cap_for(self, need: int) -> str:
        return in_words(self.fixed + (need + WORKER_PROCESS) / (1 - IDLE_SHARE))

    def _graph_bytes(self, reach: Reach) -> int:
        entries = self.profile.entries
        per_node = 4 * self.profile.features if entries is None else 8 * entries
        return int(reach.nodes * per_node + 8 * reach.edges)

    def _pass_bytes(self, genome: Genome, reaches: tuple[Reach, ...], trains: bool) -> int:
        """A training pass holds every layer's values; any other holds one layer's at a time."""

        def within(hops: int) -> Reach:
            return reaches[min(hops, len(reaches) - 1)]

        profile, hops, layers = self.profile, genome.reach, []
        field = 3 * self._graph_bytes(within(hops))
        for position, layer in enumerate(genome.layers):
            units = profile.classes if genome.is_last(position) else layer.units
            width, nodes = layer.heads * 8 * math.ceil(units / 8), within(hops).nodes
            inputs = genome.hidden_input(position) if position else 0
            values = nodes * (2 * inputs + 2 * width)
            if layer.passes_messages:
                hops -= 1
                values += within(hops).nodes * width + within(hops).edges * 2 * max(layer.heads, 8)
            hops -= layer.hops
            layers.append(4 * values)
        return field + max(layers) + (sum(layers) if trains else 0)


def in_words(size: float) -> str:
    """Rounded up, and written as `--memory` takes it."""
    megabytes = math.ceil(size / MB)
    return f"{megabytes}MB" if megabytes < 1000 else f"{math.ceil(megabytes / 100) / 10}GB"
