"""Which networks are within `--max-parameters` and `--max-latency`."""

import math
import time
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from egnas.core.errors import InputError
from egnas.core.genome import Genome, Layer
from egnas.core.graph import Floats
from egnas.core.job import Weights
from egnas.core.problem import Problem
from egnas.estimators import estimator_of, warm_up
from egnas.model.known_labels import FOLDS, KnownLabels
from egnas.nn.shapes import parameter_shapes
from egnas.pipeline.settings import Settings
from egnas.strategies.base import Trial

# A quick pass is timed again, as a first one also pays for cold caches.
TIMED_PASSES = 3
TIMING_SECONDS = 0.04
_QUICKEST = Genome((Layer("none", "sum", "linear", 1, 4, 0.0),) * 2, 0.01, 0.0)


class ModelLimits:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        """Refuse at once a latency that no network can meet."""
        self._problem = problem
        self.known = KnownLabels.of(problem.graph, problem.task, problem.train)
        self._parameters = settings.max_parameters or math.inf
        self._latency = settings.max_latency or math.inf
        # By trial, its milliseconds.
        self.latencies: dict[int, float] = {}
        if settings.max_latency:
            shapes = parameter_shapes(_QUICKEST, problem.graph.width, problem.task.outputs)
            weights = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
            _, least = self._timed(_QUICKEST, weights)
            if least > self._latency:
                raise InputError(f"even a tiny network takes {least:g} ms; raise --max-latency")

    def hold(self, parameters: int, latency: float) -> bool:
        return parameters <= self._parameters and latency <= self._latency

    def timing(self, load: Callable[[int], Weights]) -> Callable[[Trial], float | None]:
        """Under a cap, a trial is timed as it ends, so that slow ones crowd out none that fit."""

        def latency(trial: Trial) -> float | None:
            if self._latency < math.inf and self.hold(trial.result.parameters, 0):
                self.run(trial, load(trial.id))
            return self.latencies.get(trial.id)

        return latency

    def run(self, trial: Trial, weights: Weights) -> Floats:
        """Every node's logits, given all training labels. It fills `latencies`."""
        logits, latency = self._timed(trial.job.genome, weights)
        # The first timing stands, so that a model comes out the same each time it is delivered.
        self.latencies.setdefault(trial.id, latency)
        return logits

    def _timed(self, genome: Genome, weights: Weights) -> tuple[Floats, float]:
        warm_up(genome)
        problem, labels, seconds = self._problem, self.known.columns, list[float]()
        # Setting the limit takes as long as a small model's pass, so it stays off the clock.
        with threadpool_limits(1, "blas"):
            while len(seconds) < TIMED_PASSES and sum(seconds) < TIMING_SECONDS:
                # The thread's own clock leaves out the time that busy workers take from it.
                began = time.thread_time()
                predict = estimator_of(genome).predict
                logits = predict(genome, weights, problem.graph, problem.task, "cpu", labels)
                seconds.append(time.thread_time() - began)
        return logits, round(1000 * min(seconds) * (1 + FOLDS * genome.label_input), 3)
