"""Training and prediction on the Triton kernels."""

import time
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial

import numpy as np
import torch

from egnas.backends.torch.card import Card
from egnas.backends.torch.inputs import ReceptiveField
from egnas.backends.torch.lanes import Lane, repeatable_torch
from egnas.backends.torch.pieces import uploaded
from egnas.core.devices import INTERPRETER
from egnas.core.genes import plugged_in
from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Job, Weights
from egnas.core.problem import Problem
from egnas.core.steps import Steps, finished
from egnas.estimators.network.cpu import CpuBackend
from egnas.estimators.network.epochs import Fitted, Status
from egnas.estimators.network.fields import receptive_field, targets_of
from egnas.estimators.network.gpu.learner import GpuLearner
from egnas.nn.features import View
from egnas.nn.gpu_network import GpuNetwork

KEPT_FIELDS = 8
# A job's epochs are launched for about this long ahead, and then its progress is read.
POLL_SECONDS = 0.05
# Autograd holds more values than the CPU path, for which a job's memory is estimated.
MEMORY_FACTOR = 2


class GpuBackend:
    def __init__(self, graph: Graph, device: str) -> None:
        device = "cpu" if device == INTERPRETER else device
        self._graph, self._device = graph, device

        @lru_cache(KEPT_FIELDS)
        def cached_field(view: View, targets: bytes, depth: int, trains: bool) -> ReceptiveField:
            field = receptive_field(view.of(graph), np.frombuffer(targets, np.int64), depth)
            return ReceptiveField.of(field, device, trains)

        self._cached_field, self._on_cpu = cached_field, CpuBackend(graph)
        self._card = Card(self._device, cached_field.cache_clear)

    def fit(
        self,
        problem: Problem,
        job: Job,
        weights: Weights,
        seed: int,
        deadline: float | None,
    ) -> Steps[Fitted]:
        if job.batch_nodes or problem.folds > 1:
            # Samples differ in shape, and drawing them is the CPU's work. So are folds in step.
            return self._on_cpu.fit(problem, job, weights, seed, deadline)
        work = partial(self._fit, problem, job, weights, seed, deadline)
        return self._card.run(MEMORY_FACTOR * job.memory, work)

    def learner(self, problem: Problem, job: Job, weights: Weights, seed: int) -> GpuLearner:
        genome = job.genome
        trained, validated = targets_of(problem, genome)
        train = self._field(genome, weights, trained, trains=True)
        validation = (
            train if genome.consistency else self._field(genome, weights, validated, trains=False)
        )
        return GpuLearner(problem, job, weights, seed, train, validation, self._device)

    def logits(
        self, genome: Genome, weights: Weights, classes: int, labels: Floats | None = None
    ) -> Floats:
        try:
            return finished(self._card.run(0, partial(self._logits, genome, weights, labels)))
        except MemoryError:
            return self._on_cpu.logits(genome, weights, classes, labels)

    def _fit(
        self,
        problem: Problem,
        job: Job,
        weights: Weights,
        seed: int,
        deadline: float | None,
        lane: Lane,
    ) -> Steps[Fitted]:
        began, launched = time.monotonic(), 1
        with lane.active(), _repeatable(job.genome):
            learner = self.learner(problem, job, weights, seed)
            # The first epoch also loads the kernels, which a capture must not do.
            learner.epoch()
            # A user's operator and some metrics read values back, which a capture forbids too.
            is_captured = job.epochs > 1 and not _is_plugged_in(job.genome)
            is_captured &= bool(problem.task.metrics[problem.task.metric].on_device)
            epoch = lane.replayer(learner.epoch) if is_captured else learner.epoch
        while True:
            yield from lane.drained()
            with lane.active(), _repeatable(job.genome):
                progress = learner.selector.progress()
                if progress.has_diverged:
                    return Fitted("failed", progress.epochs, progress.best, None)
                before, began = began, time.monotonic()
                # The time since the last look says little about an epoch: it includes other jobs.
                is_late = deadline is not None and began + POLL_SECONDS >= deadline
                if not progress.is_running or is_late:
                    status: Status = "stopped" if progress.is_running else "ok"
                    return Fitted(status, progress.epochs, progress.best, learner.kept())
                in_time = int(launched * POLL_SECONDS / max(began - before, 1e-6))
                launched = min(max(in_time, 1), progress.due)
                for _ in range(launched):
                    epoch()

    def _logits(
        self, genome: Genome, weights: Weights, labels: Floats | None, lane: Lane
    ) -> Steps[Floats]:
        with lane.active(), _repeatable(genome), torch.no_grad():
            field = self._field(genome, weights, np.arange(self._graph.nodes), trains=False)
            tensors = {name: uploaded(each, self._device) for name, each in weights.items()}
            shown = None if labels is None else uploaded(labels, self._device)
            logits = GpuNetwork(genome, tensors).forward(field, shown).cpu().numpy()
        yield
        return logits

    def _field(
        self, genome: Genome, weights: Weights, targets: np.ndarray, trains: bool
    ) -> ReceptiveField:
        view = View.for_genome(genome, weights)
        return self._cached_field(view, targets.astype(np.int64).tobytes(), genome.reach, trains)


def _is_plugged_in(genome: Genome) -> bool:
    return any(map(plugged_in, genome.layers))


def _repeatable(genome: Genome) -> AbstractContextManager[None]:
    return repeatable_torch() if _is_plugged_in(genome) else nullcontext()
