"""Which members are within `--max-parameters` and `--max-latency`."""

import math
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from egnas.backends.cpu.threads import working_seconds
from egnas.core.errors import InputError
from egnas.core.genome import Genome, Layer
from egnas.core.graph import Floats
from egnas.core.job import Weights
from egnas.core.problem import Problem
from egnas.estimators import predict, warm_up
from egnas.estimators.known_labels import KnownLabels, label_scale
from egnas.model.ensemble import Member
from egnas.nn.shapes import parameter_shapes
from egnas.pipeline.settings import Settings
from egnas.strategies.base import Trial

# Under a cap, a quick pass is timed again, as a first one also pays for cold caches.
TIMED_PASSES = 3
TIMING_SECONDS = 0.04
_QUICKEST = Genome((Layer("none", "sum", "linear", 1, 4, 0.0),) * 2, 0.01, 0.0)


class ModelLimits:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        """Refuse at once a latency that no network can meet."""
        self._problem = problem
        # A node of no fold is scored by all, which together have learnt from every label.
        shown = problem.held_out if problem.folds > 1 else problem.train
        scale = label_scale(len(shown.nodes), len(problem.train.nodes)) or 1
        self._known = KnownLabels.of(problem.graph, problem.task, shown, scale)
        self._parameters = settings.max_parameters or math.inf
        self._latency = settings.max_latency or math.inf
        # By trial, its milliseconds.
        self.latencies: dict[int, float] = {}
        if settings.max_latency:
            shapes = parameter_shapes(_QUICKEST, problem.graph.width, problem.task.outputs)
            weights = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
            _, least = self._timed(Member(_QUICKEST, weights), self._known, np.s_[:])
            if least > self._latency:
                raise InputError(f"even a tiny network takes {least:g} ms; raise --max-latency")

    def hold(self, parameters: int, latency: float) -> bool:
        return parameters <= self._parameters and latency <= self._latency

    def timing(self, load: Callable[[int], Weights]) -> Callable[[Trial], float | None]:
        """Under a cap, a trial is timed as it ends, so that slow ones crowd out none that fit."""

        def latency(trial: Trial) -> float | None:
            if self._latency < math.inf and self.hold(trial.result.parameters, 0):
                self.run(trial.id, Member(trial.job.genome, load(trial.id)))
            return self.latencies.get(trial.id)

        return latency

    def run(
        self,
        trial: int,
        member: Member,
        known: KnownLabels | None = None,
        nodes: np.ndarray | slice = np.s_[:],
    ) -> Floats:
        """By default it is shown the search's labels. A run for all nodes fills `latencies`."""
        logits, latency = self._timed(member, known or self._known, nodes)
        # The first timing stands, so that a model comes out the same each time it is delivered.
        if isinstance(nodes, slice):
            self.latencies.setdefault(trial, latency)
        return logits

    def _timed(
        self, member: Member, known: KnownLabels, nodes: np.ndarray | slice
    ) -> tuple[Floats, float]:
        warm_up(member.genome)
        graph, task, seconds = self._problem.graph, self._problem.task, list[float]()
        passes = TIMED_PASSES if self._latency < math.inf else 1
        # Setting the limit takes as long as a small model's pass, so it stays off the clock.
        with threadpool_limits(1, "blas"):
            while len(seconds) < passes and sum(seconds) < TIMING_SECONDS:
                if self._latency < math.inf:
                    graph.memo.clear()
                # The thread's own clock leaves out the time that busy workers take from it.
                began = working_seconds()
                logits = predict(member.genome, member.weights, graph, task, "cpu", known, nodes)
                seconds.append(working_seconds() - began)
        return logits, round(1000 * min(seconds), 3)
