"""Train one job: inherit, run the epochs, and keep the best one."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from egnas.core.genome import Genome
from egnas.core.job import Job, Result, Weights
from egnas.core.memory import SUPERNET_NODES
from egnas.core.noise import Noise
from egnas.core.problem import Problem
from egnas.nn.fast.supernet import Supernet
from egnas.nn.features import COLUMN_SCALES, column_scales
from egnas.nn.shapes import count_parameters, first_values, layer_part, parameter_shapes
from egnas.training.backends import backend_for, warm_up
from egnas.training.objective import Pace
from egnas.training.selection import RULES
from egnas.training.supernet import train_supernet

# Beyond this, a loss would overflow float32.
LARGEST_LOGIT = 1e30


class Trainer:
    """Trains candidates on one problem, and reuses what they have in common."""

    def __init__(self, problem: Problem, device: str = "cpu") -> None:
        self.problem = problem
        self._backend = backend_for(problem.graph, device)

    def train(
        self,
        job: Job,
        run_seed: int,
        donors: Mapping[int, Weights] | None = None,
        deadline: float | None = None,
    ) -> tuple[Result, Weights | None]:
        """No epoch starts that would end after `deadline`, on the clock of `time.monotonic`."""
        warm_up(job.genome)
        try:
            return self._train(job, run_seed, donors or {}, stopping_before(deadline))
        except MemoryError as error:
            cause = str(error) or "memory ran out"
            return Result.too_large(job, self._parameters(job), cause), None

    @np.errstate(all="ignore")  # A candidate that diverges is reported in its result.
    def _train(
        self,
        job: Job,
        run_seed: int,
        donors: Mapping[int, Weights],
        should_stop: Callable[[], bool],
    ) -> tuple[Result, Weights | None]:
        started, seed = time.perf_counter(), job.seed(run_seed)
        problem, rule = self.problem, RULES[job.rule](self.problem)
        if job.supernet_epochs:
            job = replace(job, genome=self._chosen_by_supernet(job, seed, should_stop))
        weights = self._first_weights(job, seed, donors)
        learner = self._backend.learner(problem, job.genome, weights, job.batch_nodes)
        del weights

        status: Literal["ok", "stopped", "failed"] = "ok"
        for epoch in range(1, job.epochs + 1):
            learner.step(Noise(seed, epoch), Pace.at(epoch, job))
            logits = learner.validation_logits()
            if not np.abs(logits).max() < LARGEST_LOGIT:
                status = "failed"
                break
            if epoch == job.settled:
                rule = RULES[job.rule](problem)
            if rule.is_best(epoch, logits):
                learner.keep()
            if job.patience and epoch - rule.progressed_at >= job.patience:
                break
            if job.hurdle and epoch == job.hurdle[0] and (rule.best.merit or 0) < job.hurdle[1]:
                break
            if epoch < job.epochs and should_stop():
                status = "stopped"
                break

        failed = status == "failed"
        kept = None if failed else learner.kept()
        result = Result(
            id=job.id,
            status=status,
            score=None if failed else rule.best.score,
            loss=None if failed else rule.best.loss,
            merit=None if failed else rule.best.merit,
            chosen=job.genome if job.supernet_epochs else None,
            epochs=epoch,
            best_epoch=rule.best.epoch,
            parameters=self._parameters(job),
            seconds=time.perf_counter() - started,
            error=f"diverged: the outputs overflowed at epoch {epoch}" if failed else None,
        )
        return result, kept

    def _chosen_by_supernet(self, job: Job, seed: int, should_stop: Callable[[], bool]) -> Genome:
        problem, depth = self.problem, len(job.genome.layers) - 2
        random, most_nodes = np.random.default_rng(seed), job.batch_nodes or SUPERNET_NODES
        supernet = Supernet(depth, problem.graph.width, problem.task.classes, random)
        train_supernet(supernet, problem, job.supernet_epochs, seed, should_stop, most_nodes)
        return supernet.chosen()

    def _parameters(self, job: Job) -> int:
        return count_parameters(job.genome, self.problem.graph.width, self.problem.task.classes)

    def _first_weights(self, job: Job, seed: int, donors: Mapping[int, Weights]) -> Weights:
        """Donors' tensors where the job inherits, else new ones. Learners copy what they get."""
        shapes = parameter_shapes(job.genome, self.problem.graph.width, self.problem.task.classes)
        inherited = {
            f"layers.{position}.{name}": values
            for position, donor in enumerate(job.donors)
            if donor is not None
            for name, values in layer_part(donors[donor], position).items()
        }
        if COLUMN_SCALES in shapes:
            inherited[COLUMN_SCALES] = column_scales(self.problem.graph.features)
        random = np.random.default_rng(seed)
        return {
            name: inherited[name] if name in inherited else first_values(name, shape, random)
            for name, shape in shapes.items()
        }


def stopping_before(deadline: float | None) -> Callable[[], bool]:
    """Says yes once another epoch as long as the latest would end too late."""
    latest = time.monotonic()

    def should_stop() -> bool:
        nonlocal latest
        before, latest = latest, time.monotonic()
        return deadline is not None and latest + (latest - before) >= deadline

    return should_stop
