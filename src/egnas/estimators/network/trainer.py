"""Graph networks as an estimator: inherit, and have a back end run the epochs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from egnas.backends.operators import Shapes
from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Job, Weights, fits_of, joined_fits, layer_part
from egnas.core.memory import SUPERNET_NODES
from egnas.core.problem import Problem
from egnas.core.steps import Steps
from egnas.core.task import Task
from egnas.estimators.known_labels import KnownLabels
from egnas.estimators.network.backends import backend_for, check_extras, warm_up
from egnas.estimators.network.cpu import CpuBackend
from egnas.estimators.network.epochs import Fitted, stopping_before
from egnas.estimators.network.supernet import on_nodes, train_supernet
from egnas.nn.features import COLUMN_SCALES, column_scales
from egnas.nn.shapes import first_values, parameter_shapes
from egnas.nn.supernet import Supernet


class NetworkTrainer:
    def __init__(self, graph: Graph, device: str) -> None:
        self._backend, self.warm_up = backend_for(graph, device), warm_up

    def fit(
        self,
        problem: Problem,
        job: Job,
        seed: int,
        donors: Mapping[int, Weights],
        deadline: float | None,
    ) -> Steps[Fitted]:
        chosen = None
        if job.supernet_epochs:
            chosen = _chosen_by_supernet(problem, job, seed, stopping_before(deadline))
            job = replace(job, genome=chosen)
        shapes = parameter_shapes(job.genome, problem.graph.width, problem.task.outputs)
        fitted = yield from self._backend.fit(
            problem,
            job,
            first_weights(shapes, problem.graph, problem.folds, job, seed, donors, {}),
            seed,
            deadline,
        )
        return fitted._replace(chosen=chosen)


def predict(
    genome: Genome,
    weights: Weights,
    graph: Graph,
    task: Task,
    device: str,
    known: KnownLabels,
    nodes: np.ndarray | slice,
) -> Floats:
    check_extras(genome)
    backend, fits = backend_for(graph, device), fits_of(weights)

    def run(labels: Floats | None) -> Floats:
        found = map(partial(backend.logits, genome, classes=task.outputs, labels=labels), fits)
        return sum(found, next(found)) / np.float32(len(fits))

    return known.in_passes(run, nodes) if genome.label_input else run(None)[nodes]


def hidden(
    genome: Genome, weights: Weights, graph: Graph, task: Task, known: KnownLabels
) -> Floats | None:
    if genome.needs_torch or not genome.layers[1:]:
        return None
    run = partial(CpuBackend(graph).hidden, genome, fits_of(weights)[0])
    return known.in_passes(run, np.s_[:]) if genome.label_input else run()


def is_sound(genome: Genome, weights: Weights, features: int, task: Task) -> bool:
    shapes = {name: each.shape for name, each in weights.items()}
    return shapes == parameter_shapes(genome, features, task.outputs)


@np.errstate(all="ignore")
def _chosen_by_supernet(
    problem: Problem, job: Job, seed: int, should_stop: Callable[[], bool]
) -> Genome:
    random, most_nodes = np.random.default_rng(seed), job.batch_nodes or SUPERNET_NODES
    supernet = Supernet(
        len(job.genome.layers) - 2,
        problem.graph.width,
        problem.task.outputs,
        random,
        job.candidates,
    )
    collect = on_nodes(supernet, problem, most_nodes)
    train_supernet(supernet, collect, job.supernet_epochs, seed, should_stop)
    return supernet.chosen()


def first_weights(
    shapes: Shapes,
    graph: Graph,
    folds: int,
    job: Job,
    seed: int,
    donors: Mapping[int, Weights],
    scales: Weights,
) -> Weights:
    """Donors' tensors where the job inherits, else new ones. Learners copy what they get.

    A fold inherits from the same fold, as any other has learnt from its validation nodes.
    """
    random, fits = np.random.default_rng(seed), []
    by_fold = {donor: fits_of(weights) for donor, weights in donors.items()}
    if COLUMN_SCALES in shapes:
        scales = {**scales, COLUMN_SCALES: column_scales(graph.features)}
    for fold in range(folds):
        given = {
            f"layers.{position}.{name}": values
            for position, donor in enumerate(job.donors)
            if donor is not None
            for name, values in layer_part(by_fold[donor][fold], position).items()
        } | scales
        fits.append(
            {e: given[e] if e in given else first_values(e, shapes[e], random) for e in shapes}
        )
    return joined_fits(fits)
