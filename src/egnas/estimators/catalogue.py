"""The estimators that a genome can name."""

import numpy as np

from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Weights, fits_of
from egnas.core.problem import Problem
from egnas.core.profile import PassCost, Profile, Reach
from egnas.core.task import Task
from egnas.estimators.base import Estimator
from egnas.estimators.known_labels import KnownLabels
from egnas.estimators.network import pairs, pooled, typed
from egnas.estimators.network import trainer as network
from egnas.estimators.table import cost
from egnas.estimators.table import trainer as table
from egnas.nn.shapes import count_parameters, pass_cost

_ON_A_TABLE = Estimator(
    table.TableTrainer, table.predict, table.hidden, table.is_sound, cost.parameters, cost.cost
)
_OF_NETWORKS = network.is_sound, count_parameters, pass_cost
ESTIMATORS = {
    "network": Estimator(network.NetworkTrainer, network.predict, network.hidden, *_OF_NETWORKS),
    "typed": Estimator(typed.TypedTrainer, typed.predict, typed.hidden, *_OF_NETWORKS),
    "pairs": Estimator(
        pairs.PairTrainer, pairs.predict, pairs.hidden, pairs.is_sound, pairs.parameters, pairs.cost
    ),
    "pooled": Estimator(
        pooled.PooledTrainer,
        pooled.predict,
        pooled.hidden,
        pooled.is_sound,
        pooled.parameters,
        pooled.cost,
    ),
    "trees": _ON_A_TABLE,
    "perceptron": _ON_A_TABLE,
}


def estimator_of(genome: Genome) -> Estimator:
    return ESTIMATORS[genome.estimator]


def predict(
    genome: Genome,
    weights: Weights,
    graph: Graph,
    task: Task,
    device: str = "cpu",
    known: KnownLabels | None = None,
    nodes: np.ndarray | slice = np.s_[:],
) -> Floats:
    """The logits of these nodes."""
    known = known or KnownLabels.of(graph, task, None)
    return estimator_of(genome).predict(genome, weights, graph, task, device, known, nodes)


def held_out_logits(
    genome: Genome, weights: Weights, problem: Problem, blind: bool = False
) -> Floats:
    """Each fold's from the fit that did not learn from it. If `blind`, no label is shown."""
    graph, task, logits = problem.graph, problem.task, []
    for fold, fit in zip(problem.by_fold, fits_of(weights), strict=True):
        known = None if blind else KnownLabels.of(graph, task, fold.train)
        logits.append(predict(genome, fit, graph, task, "cpu", known, fold.validation.nodes))
    return np.concatenate(logits)


def profile_of(problem: Problem) -> Profile:
    return Profile.of(problem, parameters_of, cost_of)


def parameters_of(genome: Genome, features: int, outputs: int) -> int:
    return estimator_of(genome).parameters(genome, features, outputs)


def cost_of(profile: Profile, genome: Genome, reaches: tuple[Reach, ...], trains: bool) -> PassCost:
    return estimator_of(genome).cost(profile, genome, reaches, trains)
