"""What holds for every entry of `ESTIMATORS`, on every task."""

import numpy as np
import pytest
from engine_cases import FEATURES, genome, layer, problem_for

from egnas.core.job import Job
from egnas.estimators import ESTIMATORS, Trainer, estimator_of, profile_of
from egnas.tasks import TASKS

GENOMES = {"network": genome(layer(dropout=0.3), layer())}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_fit_repeats_and_its_stored_arrays_give_its_score(name, task):
    problem, genes = problem_for(task), GENOMES[name]
    estimator, validation = estimator_of(genes), problem.validation
    (result, weights), (_, again) = (Trainer(problem).train(Job(0, genes, 9), 3) for _ in "12")
    np.testing.assert_equal(weights, again)
    shapes = estimator.shapes(genes, FEATURES, problem.task.outputs)
    assert {key: each.shape for key, each in weights.items()} == shapes
    logits = estimator.predict(genes, weights, problem.graph, problem.task, "cpu", None)
    expected = problem.task.expected(logits[validation.nodes])
    assert problem.task.score(expected, validation.labels) == pytest.approx(result.score, rel=1e-4)
    assert profile_of(problem).epoch_seconds(genes) > 0 < result.parameters
