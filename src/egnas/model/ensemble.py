"""Trained networks whose probabilities are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Weights
from egnas.core.task import Task
from egnas.training import predict


@dataclass(frozen=True)
class Member:
    genome: Genome
    weights: Weights
    # What it counts in the average.
    weight: float = 1.0

    def probabilities(self, graph: Graph, task: Task, device: str = "cpu") -> Floats:
        # One thread, as in training, so that every machine size rounds alike.
        with threadpool_limits(1, "blas"):
            return task.probabilities(predict(self.genome, self.weights, graph, task, device))


def shares(members: Sequence[Member]) -> Floats:
    weights = np.array([member.weight for member in members], np.float32)
    return weights / weights.sum()


def average(members: Sequence[Member], probabilities: Sequence[Floats]) -> Floats:
    weighted = (share * each for share, each in zip(shares(members), probabilities, strict=True))
    return sum(weighted, np.zeros_like(probabilities[0]))
