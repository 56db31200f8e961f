"""Train one job: inherit, have a back end run the epochs, and report."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from egnas.core.genome import Genome
from egnas.core.job import Job, Result, Weights, layer_part
from egnas.core.memory import SUPERNET_NODES
from egnas.core.problem import Problem
from egnas.core.steps import Steps
from egnas.estimators.network.backends import backend_for, warm_up
from egnas.estimators.network.epochs import stopping_before
from egnas.estimators.network.supernet import train_supernet
from egnas.nn.features import COLUMN_SCALES, column_scales
from egnas.nn.shapes import count_parameters, first_values, parameter_shapes
from egnas.nn.supernet import Supernet


class NetworkTrainer:
    def __init__(self, problem: Problem, device: str) -> None:
        self.problem = problem
        self._backend = backend_for(problem.graph, device)

    def steps(
        self, job: Job, seed: int, donors: Mapping[int, Weights], deadline: float | None
    ) -> Steps[tuple[Result, Weights | None]]:
        warm_up(job.genome)
        started = time.perf_counter()
        try:
            if job.supernet_epochs:
                job = replace(
                    job, genome=self._chosen_by_supernet(job, seed, stopping_before(deadline))
                )
            status, epochs, best, kept = yield from self._backend.fit(
                self.problem, job, self._first_weights(job, seed, donors), seed, deadline
            )
        except MemoryError as error:
            cause = str(error) or "memory ran out"
            return Result.too_large(job, self._parameters(job), cause), None
        task = self.problem.task
        failed, is_error = status == "failed", task.metrics[task.metric].is_error
        result = Result(
            id=job.id,
            status=status,
            score=None if failed else self.problem.score_of(best.fitness),
            fitness=best.fitness if is_error and not failed else None,
            loss=None if failed else best.loss,
            merit=None if failed else best.merit,
            chosen=job.genome if job.supernet_epochs else None,
            epochs=epochs,
            best_epoch=best.epoch,
            parameters=self._parameters(job),
            seconds=time.perf_counter() - started,
            error=f"diverged: the outputs overflowed at epoch {epochs}" if failed else None,
        )
        return result, kept

    @np.errstate(all="ignore")
    def _chosen_by_supernet(self, job: Job, seed: int, should_stop: Callable[[], bool]) -> Genome:
        problem, depth = self.problem, len(job.genome.layers) - 2
        random, most_nodes = np.random.default_rng(seed), job.batch_nodes or SUPERNET_NODES
        supernet = Supernet(depth, problem.graph.width, problem.task.outputs, random)
        train_supernet(supernet, problem, job.supernet_epochs, seed, should_stop, most_nodes)
        return supernet.chosen()

    def _parameters(self, job: Job) -> int:
        return count_parameters(job.genome, self.problem.graph.width, self.problem.task.outputs)

    def _first_weights(self, job: Job, seed: int, donors: Mapping[int, Weights]) -> Weights:
        """Donors' tensors where the job inherits, else new ones. Learners copy what they get."""
        shapes = parameter_shapes(job.genome, self.problem.graph.width, self.problem.task.outputs)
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
