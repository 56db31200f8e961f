"""The records of the worst errors and of thresholds, from the task to the summary."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

from egnas.data.raw import Keys
from egnas.pipeline.summary import _named
from egnas.tasks import Classes, Links
from egnas.tasks.label_columns import BLANK, NumberColumns, YesOrNoColumns
from egnas.tasks.links import CANDIDATE, EDGE, LABEL, RANDOM


def test_precision_and_recall_are_those_at_each_threshold_and_both_kinds_of_error_show():
    random = np.random.default_rng(0)
    chances = random.random(500) ** 3
    labels = (random.random(500) > chances).astype(int)
    details = Classes(2, positive=0).details(np.column_stack([chances, 1 - chances]), labels)
    curve = details["by_threshold"]
    for at in (0, 9, -1):
        said = chances >= curve["threshold"][at]
        scores = [said.sum(), *(f(labels == 0, said) for f in (precision_score, recall_score))]
        found = [curve[key][at] for key in ("chosen", "precision", "recall")]
        assert found == pytest.approx(scores, abs=1e-6)
    worst = details["worst_errors"]["rows"]
    assert sorted(each["true"] for each in worst) == [0] * 5 + [1] * 5
    assert worst == sorted(worst, key=lambda each: each["probability"])


def test_with_several_classes_the_threshold_is_on_the_answer():
    chances = np.array([[0.9, 0.1, 0], [0.5, 0.3, 0.2], [0.6, 0.2, 0.2]])
    details = Classes(3).details(chances, np.array([0, 1, -1]))
    curve = details["by_threshold"]
    assert (curve["precision"][-1], curve["recall"][0]) == (1, pytest.approx(1 / 3, abs=1e-6))
    assert [each["row"] for each in details["worst_errors"]["rows"]] == [2, 1]


def test_a_class_that_never_occurs_has_no_curve():
    details = Classes(2).details(np.array([[0.9, 0.1]]), np.array([0]))
    assert details["by_threshold"]["threshold"] == details["worst_errors"]["rows"] == []


def test_a_blank_is_no_error():
    chances, labels = np.array([[0.99, 0.25], [0.9, 0.1]]), np.array([[BLANK, 1], [1, 0]])
    details = YesOrNoColumns(2).details(chances, labels)
    assert details["worst_errors"]["rows"] == [
        {"row": 0, "label": 1, "true": True, "predicted": False, "probability": 0.25}
    ]
    assert details["by_threshold"]["chosen"][0] == 3


def test_columns_of_numbers_take_turns_in_their_own_units():
    labels = np.array([[np.nan, 1000], [1, 2000], [2, 6000], [6, np.nan]])
    task = NumberColumns.for_labels(labels, ["small", "large"])
    first, second, *_ = task.details(np.zeros((4, 2)), labels)["worst_errors"]["rows"]
    shown = [
        [each[key] for key in ("label", "row", "true", "predicted")] for each in (first, second)
    ]
    assert shown == [["small", 3, 6, 3], ["large", 2, 6000, 3000]]


def test_links_err_only_among_edges_and_random_pairs():
    labels = np.zeros(5, LABEL)
    labels["kind"], labels["ranking"] = [EDGE, EDGE, RANDOM, RANDOM, CANDIDATE], [0, -1, -1, -1, 0]
    details = Links(1).details(np.array([[0.9], [0.05], [0.8], [0.2], [0.99]]), labels)
    assert [each["row"] for each in details["worst_errors"]["rows"]] == [1, 2]
    assert details["by_threshold"]["chosen"][0] == 4


def test_the_summary_gives_the_users_keys_and_classes():
    keys = Keys(np.array([5, 2**70], object), times=np.array(["May", "June"], object))
    dataset = SimpleNamespace(keys=keys, classes=["art", "sport"])
    assert _named({"row": 0, "true": -1, "predicted": 1}, np.array([1]), Classes(2), dataset) == {
        "keys": {"id": str(2**70), "as_of": "June"},
        "true": None,
        "predicted": "sport",
    }
