import numpy as np
import pytest
from scipy.stats import binomtest

from egnas.tasks import Classes, SeveralLabels

PROBABILITIES = np.array([[0.95, 0.05], [1.0, 0.0], [0.25, 0.75], [0.72, 0.28]], np.float32)


def right_in(hits, count):
    labels = np.arange(count) % 2
    predicted = np.where(np.arange(count) < hits, labels, 1 - labels)
    return np.eye(2, dtype=np.float32)[predicted], np.array(labels)


@pytest.mark.parametrize("hits", [0, 160, 200])
def test_accuracy_gets_wilsons_interval(hits):
    expected = binomtest(hits, 200).proportion_ci(method="wilson")
    assert Classes(2).interval(*right_in(hits, 200)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("metric", ["balanced-accuracy", "macro-f1"])
@pytest.mark.parametrize("hits", [320, 400])
def test_other_intervals_agree_with_it_on_balanced_classes(metric, hits):
    other = Classes(2, metric).interval(*right_in(hits, 400))
    assert other == pytest.approx(Classes(2).interval(*right_in(hits, 400)), abs=0.005)


def test_three_members_of_a_rare_class_leave_its_recall_in_doubt():
    labels = (np.arange(1200) < 3).astype(int)
    perfect = np.eye(2, dtype=np.float32)[labels]
    recall = binomtest(3, 3).proportion_ci(method="wilson").low
    found = Classes(2, "balanced-accuracy").interval(perfect, np.array(labels))
    assert found == pytest.approx([(1 + recall) / 2, 1], abs=1e-3)


def test_confusion_lists_the_cells_that_occur_even_of_an_unseen_class():
    cells = Classes(2).details(PROBABILITIES, np.array([0, 0, -1, 1]))["confusion"]["cells"]
    assert cells == [[-1, 1, 1], [0, 0, 2], [1, 0, 1]]


def test_confusion_of_several_labels_counts_hits_false_alarms_and_misses():
    labels = np.array([[True, True], [False, True], [False, True], [False, False]])
    confusion = SeveralLabels(2).details(PROBABILITIES, labels)["confusion"]
    assert confusion == {"per_label": [[1, 2, 0], [1, 0, 2]]}


def test_calibration_groups_decisions_by_confidence():
    bins = Classes(2).details(PROBABILITIES, np.array([0, 0, 1, 1]))["calibration"]["bins"]
    assert bins == [
        {"confidence": pytest.approx(0.735), "accuracy": 0.5, "count": 2},
        {"confidence": pytest.approx(0.975), "accuracy": 1.0, "count": 2},
    ]
