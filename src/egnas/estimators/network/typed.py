"""Networks on the typed graph, whose first nodes are those that are scored."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from egnas.core.errors import InputError
from egnas.core.genome import NO_TYPES, Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Job, Weights
from egnas.core.problem import Problem
from egnas.core.steps import Steps
from egnas.core.task import Task
from egnas.estimators.known_labels import KnownLabels
from egnas.estimators.network import trainer
from egnas.estimators.network.epochs import Fitted


class TypedTrainer(trainer.NetworkTrainer):
    def __init__(self, graph: Graph, device: str) -> None:
        if graph.typed is None:
            raise InputError(NO_TYPES)
        super().__init__(graph.typed, device)

    def fit(
        self,
        problem: Problem,
        job: Job,
        seed: int,
        donors: Mapping[int, Weights],
        deadline: float | None,
    ) -> Steps[Fitted]:
        typed = replace(problem, graph=problem.graph.seen_by(job.genome))
        return super().fit(typed, job, seed, donors, deadline)


def predict(
    genome: Genome,
    weights: Weights,
    graph: Graph,
    task: Task,
    device: str,
    known: KnownLabels,
    nodes: np.ndarray | slice,
) -> Floats:
    scored = np.arange(graph.nodes)[nodes]
    return trainer.predict(genome, weights, graph.seen_by(genome), task, device, known, scored)


def hidden(
    genome: Genome, weights: Weights, graph: Graph, task: Task, known: KnownLabels
) -> Floats | None:
    found = trainer.hidden(genome, weights, graph.seen_by(genome), task, known)
    return None if found is None else found[: graph.nodes]
