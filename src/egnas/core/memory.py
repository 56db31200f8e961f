"""How much memory a candidate takes, and how it can be trained within a cap.

The plan depends on the cap and not on the number of workers, which only says how many jobs try
to share it. `benchmarks/estimates/memory.py` checks the estimates.
"""

import math
from dataclasses import dataclass, replace

from egnas.core.errors import InputError
from egnas.core.genome import Genome, Layer
from egnas.core.job import Job
from egnas.core.profile import Profile, Reach, reach_within

MB = 10**6
# Python with the libraries and the kernels loaded.
MAIN_PROCESS, WORKER_PROCESS = 250 * MB, 130 * MB
# Between jobs, a worker keeps so many receptive fields of a graph that is no larger than this.
KEPT_FIELDS, CACHED_GRAPH_BYTES = 4, 16 * MB
# Of what the main process leaves.
SPARE_SHARE = 0.25
# The weights, Adam's two means, the version that is kept, a donor's, and two on the way.
COPIES_OF_PARAMETERS = 7
# A batch that reaches fewer nodes would teach too little per step.
SMALLEST_BATCH = 2048
# PyTorch, once it is imported.
TORCH = 250 * MB
# A supernet samples a larger graph, and takes about so many bytes for each node that it reads.
SUPERNET_NODES, SUPERNET_BYTES = 20_000, 30_000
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
        whole, per_node = self.profile.whole, 200 + 16 * self.profile.outputs
        size, other = self._graph_bytes(whole), self.profile.typed or self.profile.linked
        size += replace(self, profile=other)._graph_bytes(other.whole) if other else 0
        if sizes := self.profile.pooled:
            # With the substructures. Wide features are sparse.
            per_node += int(
                sizes.nodes * (4 * min(sizes.features, 64) * sizes.distinct + 80)
                + 40 * sizes.messages
            )
        return MAIN_PROCESS + 2 * size + per_node * whole.nodes

    @property
    def idle_worker(self) -> int:
        whole = self.profile.whole
        is_cached = self._graph_bytes(whole) <= CACHED_GRAPH_BYTES
        # Two of the fields count as its job's.
        return WORKER_PROCESS + is_cached * (KEPT_FIELDS - 2) * self._field_bytes(whole, True)

    @property
    def spare(self) -> float:
        """What no job may take. It is for the other workers, and later for the finalists."""
        return SPARE_SHARE * (self.cap - self.fixed)

    @property
    def most_workers(self) -> int:
        return 1 + int(min(self.spare / self.idle_worker, 1e6))

    @property
    def for_one_job(self) -> float:
        return (1 - SPARE_SHARE) * (self.cap - self.fixed) - self.idle_worker

    def check_for_room(self) -> None:
        if (least := self._least_need(_SMALLEST)) > self.for_one_job:
            raise InputError(
                f"even a tiny network on this graph needs {self._cap_for(least)} of memory, and "
                f"{in_words(self.cap)} is allowed; raise --memory"
            )

    def fits(self, genome: Genome) -> bool:
        return self._least_need(genome) <= self.for_one_job

    def shortage(self, genome: Genome) -> str:
        return f"it needs --memory {self._cap_for(self._least_need(genome))}"

    def sized(self, job: Job) -> Job:
        """The job with its need, and with the largest batches that fit if the whole does not."""
        genome, batch = job.genome, None
        if self.need(genome) > self.for_one_job:
            doublings = max(self.profile.whole.nodes // SMALLEST_BATCH, 1).bit_length()
            sizes = (SMALLEST_BATCH << doubling for doubling in reversed(range(doublings)))
            batch = next((s for s in sizes if self.need(genome, s) <= self.for_one_job), None)
        memory = self.need(genome, batch)
        if job.supernet_epochs:
            memory += SUPERNET_BYTES * min(self.profile.whole.nodes, batch or SUPERNET_NODES)
        return replace(job, memory=memory, batch_nodes=batch)

    def need(self, genome: Genome, batch_nodes: int | None = None) -> int:
        """Bytes to train a genome, or to score the whole graph with it if that takes more."""
        genome = self.profile.adapted(genome)
        plan = replace(self, profile=self.profile.seen_by(genome))
        return plan._need(genome, 4 * self.profile.parameters(genome), batch_nodes)

    def _need(self, genome: Genome, parameters: int, batch_nodes: int | None) -> int:
        profile, whole = self.profile, self.profile.whole
        train, validation = profile.reaches(genome)
        if batch_nodes and genome.layers:
            train = (Reach(min(batch_nodes, whole.nodes), min(batch_nodes * FAN_OUT, whole.edges)),)
        training = COPIES_OF_PARAMETERS * parameters + self._pass_bytes(genome, train, True)
        training += self._pass_bytes(genome, validation, False)
        scoring = 3 * parameters + self._pass_bytes(genome, (whole,), False)
        changes_graph = genome.scaling != "none" or genome.structural or genome.direction != "given"
        # Logits, probabilities, targets and shown labels, and positions in the graph.
        per_node = 24 * profile.outputs * (bool(genome.consistency) + genome.label_input) + 32
        copies = 3 if genome.positional else 2 * changes_graph
        shared = copies * self._graph_bytes(whole) + per_node * whole.nodes
        return max(profile.folds * training, scoring) + shared + TORCH * genome.needs_torch

    def _least_need(self, genome: Genome) -> int:
        return min(self.need(genome), self.need(genome, SMALLEST_BATCH))

    def _cap_for(self, need: int) -> str:
        return in_words(self.fixed + (need + self.idle_worker) / (1 - SPARE_SHARE))

    def _graph_bytes(self, reach: Reach) -> int:
        entries = self.profile.entries
        per_node = 4 * self.profile.features if entries is None else 8 * entries
        return int(reach.nodes * per_node + 8 * reach.edges)

    def _field_bytes(self, reach: Reach, trains: bool) -> int:
        """Training also needs the features after dropout, and sparse ones by columns."""
        features = self._graph_bytes(Reach(reach.nodes, 0))
        copies = (2, 1) if self.profile.entries is None else (6, 2)
        return features * copies[not trains] + (24 if trains else 20) * reach.edges

    def _pass_bytes(self, genome: Genome, reaches: tuple[Reach, ...], trains: bool) -> int:
        read = reach_within(reaches, genome.reach).nodes
        edges = reach_within(reaches, max(genome.reach - 1, 0)).edges
        values = self.profile.pass_cost(self.profile, genome, reaches, trains).bytes
        return self._field_bytes(Reach(read, edges), trains) + int(values)


def in_words(size: float) -> str:
    """Rounded up, and written as `--memory` takes it."""
    megabytes = math.ceil(size / MB)
    return f"{megabytes}MB" if megabytes < 1000 else f"{math.ceil(megabytes / 100) / 10}GB"
