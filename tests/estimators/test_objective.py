from dataclasses import replace

import numpy as np
import pytest
from engine_cases import CLASSES, NODES, WIDE_GENOME_GENES, awkward_problem, genome, random_weights

from egnas.core.noise import Noise
from egnas.core.problem import Labelled
from egnas.estimators.network import backends
from egnas.estimators.network.objective import Objective, Schedule, class_shares


@pytest.mark.parametrize("multi_label", [False, True])
def test_consistency_targets_keep_the_known_shares_of_the_classes(multi_label):
    problem = awkward_problem(multi_label=multi_label)
    objective = Objective(problem, replace(genome(), consistency=1.0))
    lopsided = np.random.default_rng(0).normal((3, 0, -3), size=(NODES, CLASSES))
    for _ in range(10):
        objective.observe_clean(lopsided.astype(np.float32))
    np.testing.assert_allclose(objective.targets.mean(axis=0), class_shares(problem), atol=0.01)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("genes", WIDE_GENOME_GENES, ids=str)
def test_validation_labels_reach_no_gradient(genes, multi_label):
    problem, genes = awkward_problem(multi_label=multi_label), replace(genome(), **genes)
    nodes, labels = problem.validation.nodes, problem.validation.labels
    skewed = np.where(np.arange(len(labels)) < 12, labels[0].T[..., None], labels[::-1].T).T
    trained = []
    for each in (problem, replace(problem, validation=Labelled(nodes, skewed))):
        learner = backends.backend_for(each.graph, "cpu").learner(
            each, genes, random_weights(genes)
        )
        for epoch in range(1, 6):
            learner.step(Noise(0, epoch), Schedule(0.01, genes.consistency))
            learner.validation_logits()
        learner.keep()
        trained.append(learner.kept())
    np.testing.assert_equal(*trained)


def test_a_step_never_learns_from_a_label_that_it_shows():
    problem = awkward_problem()
    objective = Objective(problem, replace(genome(), label_input=True))
    for noise in (Noise(0, epoch) for epoch in range(1, 30)):
        shown = objective.shown_labels(noise).any(axis=1)
        assert set(np.flatnonzero(shown)) == set(problem.train.nodes[~objective.scored(noise)])
