from dataclasses import replace

import numpy as np
import pytest
from engine_cases import CLASSES, NODES, awkward_problem, genome

from egnas.core.noise import Noise
from egnas.training.objective import Objective


@pytest.mark.parametrize("multi_label", [False, True])
def test_consistency_targets_keep_the_known_shares_of_the_classes(multi_label):
    problem = awkward_problem(multi_label=multi_label)
    objective = Objective(problem, replace(genome(), consistency=1.0))
    lopsided = np.random.default_rng(0).normal((3, 0, -3), size=(NODES, CLASSES))
    for _ in range(10):
        objective.observe_clean(lopsided.astype(np.float32))
    np.testing.assert_allclose(objective.targets.mean(axis=0), problem.class_shares(), atol=0.01)


def test_a_step_never_learns_from_a_label_that_it_shows():
    problem = awkward_problem()
    objective = Objective(problem, replace(genome(), label_input=True))
    for noise in (Noise(0, epoch) for epoch in range(1, 30)):
        shown = objective.shown_labels(noise).any(axis=1)
        assert set(np.flatnonzero(shown)) == set(problem.train.nodes[~objective.scored(noise)])
