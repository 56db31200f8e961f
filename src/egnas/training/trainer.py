"""Train one job: inherit, run the epochs, and keep the best one."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np

from egnas.core.job import Job, Result, Weights
from egnas.core.noise import Noise
from egnas.core.problem import Problem
from egnas.nn.shapes import count_parameters, first_values, layer_part, parameter_shapes
from egnas.training.backends import backend_for


class Trainer:
    """Trains candidates on one problem, and reuses what they have in common."""

    def __init__(self, problem: Problem, device: str = "cpu") -> None:
        self.problem = problem
        self._backend = backend_for(problem.graph, device)

    @np.errstate(all="ignore")  # A candidate that diverges is reported in its result.
    def train(
        self,
        job: Job,
        run_seed: int,
        donors: Mapping[int, Weights] | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> tuple[Result, Weights | None]:
        """Keep the best-scoring epoch among those at which validation loss reached a new low."""
        started, seed = time.perf_counter(), job.seed(run_seed)
        task, labels = self.problem.task, self.problem.validation.labels
        weights = self._first_weights(job, seed, donors or {})
        learner = self._backend.learner(self.problem, job.genome, weights)
        del weights

        status: Literal["ok", "stopped", "failed"] = "ok"
        lowest_loss, lowest_epoch = math.inf, 0
        best_score, best_loss, best_epoch = -math.inf, math.inf, 0
        for epoch in range(1, job.epochs + 1):
            learner.step(Noise(seed, epoch))
            logits = learner.validation_logits()
            loss = task.loss(logits, labels)
            if not math.isfinite(loss):
                status = "failed"
                break
            if loss < lowest_loss:
                lowest_loss, lowest_epoch = loss, epoch
                score = task.score(task.probabilities(logits), labels)
                if score >= best_score:
                    best_score, best_loss, best_epoch = score, loss, epoch
                    learner.keep()
            if job.patience and epoch - lowest_epoch >= job.patience:
                break
            if should_stop and epoch < job.epochs and should_stop():
                status = "stopped"
                break

        failed = status == "failed"
        kept = None if failed else learner.kept()
        result = Result(
            id=job.id,
            status=status,
            score=None if failed else best_score,
            loss=None if failed else best_loss,
            epochs=epoch,
            best_epoch=best_epoch,
            parameters=count_parameters(job.genome, self.problem.graph.width, task.classes),
            seconds=time.perf_counter() - started,
            error=f"diverged: the loss was not finite at epoch {epoch}" if failed else None,
        )
        return result, kept

    def _first_weights(self, job: Job, seed: int, donors: Mapping[int, Weights]) -> Weights:
        """Donors' tensors where the job inherits, else new ones. Learners copy what they get."""
        shapes = parameter_shapes(job.genome, self.problem.graph.width, self.problem.task.classes)
        inherited = {
            f"layers.{position}.{name}": values
            for position, donor in enumerate(job.donors)
            if donor is not None
            for name, values in layer_part(donors[donor], position).items()
        }
        random = np.random.default_rng(seed)
        return {
            name: inherited[name] if name in inherited else first_values(shape, random)
            for name, shape in shapes.items()
        }
