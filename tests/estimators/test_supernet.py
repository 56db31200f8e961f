"""SANE's supernet: its gradients, and what it chooses."""

import numpy as np
import pytest
from engine_cases import CLASSES, FEATURES, awkward_problem

from egnas.core.architecture import architecture
from egnas.core.genes import MERGES
from egnas.core.graph import Graph
from egnas.core.job import Job
from egnas.core.noise import Noise
from egnas.core.problem import Labelled, Problem
from egnas.estimators import Trainer, predict, profile_of
from egnas.estimators.network.supernet import Gradients, on_nodes, train_supernet
from egnas.nn.supernet import Supernet
from egnas.strategies.dss import ROUNDS, Dss
from egnas.strategies.settings import StrategySettings
from egnas.tasks import Classes


@pytest.mark.parametrize("sparse", [False, True])
def test_every_choice_of_every_layer_gets_its_own_true_gradient(sparse):
    problem, random = awkward_problem(sparse=sparse), np.random.default_rng(0)
    supernet = Supernet(3, FEATURES, CLASSES, random)
    gradients, noise = Gradients(supernet, problem, problem.validation, 1000), Noise(0, 1)
    gradients.collect(noise)
    checked = [*supernet.choices, supernet.weights[0]]
    found = [each.gradient for each in checked]
    assert len({each.tobytes() for each in found}) == len(found) == 8
    for parameter, gradient in zip(checked, found, strict=True):
        # The slope along the gradient is its length.
        length, start, losses = np.linalg.norm(gradient), parameter.data.copy(), []
        for step in (0.02, -0.02):
            parameter.data[:] = start + step * gradient / length
            losses.append(gradients.collect(noise))
        parameter.data[:] = start
        assert (losses[0] - losses[1]) / 0.04 == pytest.approx(length, rel=0.05, abs=2e-5)


def counting_problem():
    """All nodes look alike, and the class is whether a node has many edges: only a sum can tell."""
    random, count = np.random.default_rng(0), 300
    labels = np.arange(count) % 2
    receivers = np.repeat(np.arange(count), 1 + 5 * labels)
    senders = random.integers(count, size=len(receivers))
    graph = Graph.from_edges(np.ones((count, 2)), senders, receivers, directed=True)
    parts = (Labelled(nodes, labels[nodes]) for nodes in np.split(np.arange(count), 2))
    return Problem(graph, Classes(2), *parts)


@pytest.mark.parametrize("most_nodes", [1000, 200], ids=["whole", "sampled"])
@pytest.mark.parametrize("seed", range(2))
def test_it_finds_a_planted_best_operator(seed, most_nodes):
    offered = ["sage-mean", "gat", "sage-sum", "cos"]
    supernet = Supernet(1, 2, 2, np.random.default_rng(seed), [offered, MERGES])
    train_supernet(
        supernet, on_nodes(supernet, counting_problem(), most_nodes), 60, seed, lambda: False
    )
    chosen = supernet.chosen().layers[1]
    assert (chosen.attention, chosen.aggregation) == ("const", "sum")


def test_dss_finds_a_planted_operator_that_a_random_choice_would_miss():
    """The class is in a node's own features. Two of the nine aggregators keep those apart."""
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 2))
    parts = (Labelled(own, (x[own, 0] > 0).astype(int)) for own in np.split(np.arange(300), 2))
    problem = Problem(
        Graph.from_edges(x, *random.integers(300, size=(2, 2400))), Classes(2), *parts
    )
    for seed in range(2):
        dss = Dss(StrategySettings(layers=1, epochs=1, seed=seed), profile_of(problem))
        for _ in range(ROUNDS):
            for result in (results := [Trainer(problem).train(job, seed)[0] for job in dss.ask()]):
                dss.tell(result)
        assert [each.chosen.layers[1].self_weight for each in results] == [True, True]


def test_its_job_goes_on_to_train_what_it_chose_as_an_ordinary_job_would():
    problem, stand_in = awkward_problem(), architecture(["gat"] * 3, [True] * 3, "lstm")
    result, weights = Trainer(problem).train(Job(4, stand_in, 5, supernet_epochs=2), 0)
    again, same = Trainer(problem).train(Job(4, result.chosen, 5), 0)
    assert result.chosen != stand_in and result.score == again.score
    np.testing.assert_equal(weights, same)
    assert np.isfinite(predict(result.chosen, weights, problem.graph, problem.task)).all()


@pytest.mark.parametrize(
    ("skips", "merged", "layers"),
    [([1, 0, 1], [1, 3], 5), ([0, 1, 0], [2], 4), ([0, 0, 0], [3], 5), ([1, 1, 1], [1, 2, 3], 5)],
)
def test_skips_decide_what_the_last_layer_reads(skips, merged, layers):
    genome = architecture(["gcn", "gin", "cos"], [*map(bool, skips)], "max")
    assert (genome.merged(), len(genome.layers)) == (merged, layers)
