"""What holds for every entry of `ESTIMATORS`, on every task."""

from dataclasses import replace

import numpy as np
import pytest
from engine_cases import OF_WHOLE_GRAPHS, TABLE_GENES, genome, layer, problem_for, with_rows
from graph_cases import graph_dataset, pooled
from link_cases import link_problem

from egnas.core.genome import TypedNetwork
from egnas.core.job import HELD_OUT, Job, fits_of
from egnas.core.pair_genome import PairNetwork
from egnas.core.problem import Labelled
from egnas.core.table_genome import Perceptron, Trees
from egnas.estimators import ESTIMATORS, Trainer, estimator_of, profile_of
from egnas.estimators.catalogue import held_out_logits
from egnas.tasks import TASKS

GENOMES = {
    "network": replace(genome(layer(dropout=0.3), layer()), label_input=True),
    "typed": TypedNetwork((layer(dropout=0.3), layer()), 0.01, 0.0),
    "pairs": PairNetwork((layer(dropout=0.3), layer()), 0.01, 0.0, pair_features=True),
    "pooled": pooled(descriptors=True),
    "trees": Trees((), 0.1, 1.0, **TABLE_GENES, column_share=0.5),
    "perceptron": Perceptron((), 0.01, 0.0, **TABLE_GENES, dropout=0.3, bins=2),
}


def problem_of(name, task):
    if name == "pooled":
        return replace(problem_for(task), graph=graph_dataset().problem.graph)
    return link_problem() if name == "pairs" else with_rows(problem_for(task))


def is_apt(name, task):
    """Only whole graphs have several label columns, and those have no other networks."""
    if name == "pairs" or task == "links":
        return task == "links" and name != "pooled"
    return task not in OF_WHOLE_GRAPHS or name == "pooled"


@pytest.mark.parametrize("folds", [1, 3])
@pytest.mark.parametrize(
    ("name", "task"),
    [(name, task) for name in ESTIMATORS for task in TASKS if is_apt(name, task)],
)
def test_a_fit_repeats_and_its_stored_arrays_give_its_score(name, task, folds):
    problem, genes = problem_of(name, task).in_folds(folds), GENOMES[name]
    job, task = Job(0, genes, 9, rule="loss"), problem.task
    (result, weights), (_, again) = (Trainer(problem).train(job, 3) for _ in "12")
    np.testing.assert_equal(weights, again)
    is_sound = estimator_of(genes).is_sound
    width = problem.graph.seen_by(genes).width
    assert [is_sound(genes, fit, width, task) for fit in fits_of(weights)] == [True] * folds
    logits = held_out_logits(genes, weights, problem)
    # In training, a network for links hides a fold's groups at once. The first fold has one.
    rows = slice(len(problem.validation.nodes) if name == "pairs" else None)
    np.testing.assert_allclose(logits[rows], weights[HELD_OUT][rows], atol=1e-4)
    score = task.score(task.expected(weights[HELD_OUT]), problem.held_out.labels)
    assert score == pytest.approx(result.score, rel=1e-4)
    assert profile_of(problem).epoch_seconds(genes) > 0 < result.parameters


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_folds_answers_owe_nothing_to_its_labels_even_through_a_parent(name):
    def first_fold(problem):
        trainer, genes = Trainer(problem.in_folds(3)), GENOMES[name]
        _, parent = trainer.train(Job(0, genes, 5, settled=5), 0)
        child = Job(1, genes, 5, settled=5, donors=(0,) * len(genes.layers), rule="loss")
        return np.split(trainer.train(child, 0, {0: parent})[1][HELD_OUT], [len(nodes)])

    problem = problem_of(name, "classification")
    nodes, labels = problem.validation.nodes, problem.validation.labels
    before = first_fold(problem)
    after = first_fold(replace(problem, validation=Labelled(nodes, np.roll(labels, 1))))
    np.testing.assert_array_equal(before[0], after[0])
    assert not np.array_equal(before[1], after[1])
