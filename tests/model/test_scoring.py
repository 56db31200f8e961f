import numpy as np
import pytest
from scipy.stats import binomtest

from egnas.core.problem import Labelled
from egnas.core.task import Task
from egnas.model import scoring

PROBABILITIES = np.array([[0.95, 0.05], [1.0, 0.0], [0.25, 0.75], [0.72, 0.28]], np.float32)


def on_all(labels):
    return Labelled(np.arange(len(labels)), np.array(labels))


def right_in(hits, count):
    labels = np.arange(count) % 2
    predicted = np.where(np.arange(count) < hits, labels, 1 - labels)
    return np.eye(2, dtype=np.float32)[predicted], on_all(labels)


@pytest.mark.parametrize("hits", [0, 160, 200])
def test_accuracy_gets_wilsons_interval(hits):
    expected = binomtest(hits, 200).proportion_ci(method="wilson")
    assert scoring.interval(Task(2), *right_in(hits, 200)) == pytest.approx(expected, abs=1e-4)


def test_the_bootstrap_agrees_with_it_on_balanced_classes():
    bootstrap = scoring.interval(Task(2, "balanced-accuracy"), *right_in(320, 400))
    assert bootstrap == pytest.approx(scoring.interval(Task(2), *right_in(320, 400)), abs=0.01)


def test_no_nodes_give_no_score():
    assert scoring.score(Task(2), PROBABILITIES, on_all([])) is None
    assert scoring.interval(Task(2), PROBABILITIES, on_all([])) is None


def test_confusion_lists_the_cells_that_occur_even_of_an_unseen_class():
    cells = scoring.confusion(Task(2), PROBABILITIES, on_all([0, 0, -1, 1]))["cells"]
    assert cells == [[-1, 1, 1], [0, 0, 2], [1, 0, 1]]


def test_confusion_of_several_labels_counts_hits_false_alarms_and_misses():
    labels = on_all([[True, True], [False, True], [False, True], [False, False]])
    confusion = scoring.confusion(Task(2, multi_label=True), PROBABILITIES, labels)
    assert confusion == {"per_label": [[1, 2, 0], [1, 0, 2]]}


def test_calibration_groups_decisions_by_confidence():
    bins = scoring.calibration(Task(2), PROBABILITIES, on_all([0, 0, 1, 1]))["bins"]
    assert bins == [
        {"confidence": pytest.approx(0.735), "accuracy": 0.5, "count": 2},
        {"confidence": pytest.approx(0.975), "accuracy": 1.0, "count": 2},
    ]
