import numpy as np
import pytest
from engine_cases import task_for
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from egnas.tasks import Classes, SeveralLabels

DECIDED = {
    "accuracy": metrics.accuracy_score,
    "balanced-accuracy": metrics.balanced_accuracy_score,
    "macro-f1": lambda *labels: metrics.f1_score(*labels, average="macro"),
    "micro-f1": lambda *labels: metrics.f1_score(*labels, average="micro"),
}
RANKED = {"roc-auc": metrics.roc_auc_score, "average-precision": metrics.average_precision_score}


@given(st.integers(0, 999), st.integers(2, 5))
def test_metrics_match_scikit_learn(seed, classes):
    random = np.random.default_rng(seed)
    labels = np.append(np.arange(classes), random.integers(classes, size=30))
    # Few distinct values, so that ranks tie.
    counts = random.integers(1, 4, (len(labels), classes))
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    for name, expected in DECIDED.items():
        score = Classes(classes, name).score(probabilities, labels)
        assert score == pytest.approx(expected(labels, probabilities.argmax(axis=1))), name
    ranked = (
        (labels, probabilities[:, 1]) if classes == 2 else (np.eye(classes)[labels], probabilities)
    )
    for name, expected in RANKED.items():
        assert Classes(classes, name).score(probabilities, labels) == pytest.approx(
            expected(*ranked)
        )


def test_several_labels_are_scored_by_micro_f1():
    labels = np.array([[1, 1, 0], [0, 0, 1]], bool)
    task = SeveralLabels.for_labels(labels)
    # The second node reaches no threshold, but gets its likeliest label.
    probabilities = np.array([[0.9, 0.4, 0.6], [0.1, 0.2, 0.3]])
    assert task.decide(probabilities).tolist() == [[True, False, True], [False, False, True]]
    assert task.score(probabilities, labels) == pytest.approx(2 / 3)


def test_a_class_that_the_model_never_saw_is_a_miss():
    probabilities, labels = np.array([[0.9, 0.1], [0.2, 0.8]]), np.array([0, -1])
    for name in ("accuracy", "balanced-accuracy", "micro-f1"):
        assert Classes(2, name).score(probabilities, labels) == 0.5


def test_a_rare_class_counts_as_much_as_a_dominant_one():
    task = Classes.for_labels(np.array([0] * 400 + [1]), 2)
    assert (task.metric, task.class_weights) == ("average-precision", (1, 400))
    assert Classes.for_labels(np.array([0] * 87 + [1] * 13), 2).metric == "balanced-accuracy"
    assert Classes.for_labels(np.array([0, 0, 0, 1]), 2) == Classes(2, "accuracy")


@pytest.mark.parametrize("labels", [np.array([0, 2, 2, 2]), np.eye(4, 3, dtype=bool)])
def test_the_gradient_is_that_of_the_weighted_loss(labels):
    task = task_for(labels, 3, "balanced-accuracy")
    logits = np.random.default_rng(0).normal(size=(4, 3))
    steps = np.eye(12).reshape(12, 4, 3) * 1e-6
    slopes = [
        (task.loss(logits + step, labels) - task.loss(logits, labels)) / 1e-6 for step in steps
    ]
    np.testing.assert_allclose(task.loss_gradient(logits, labels).ravel(), slopes, atol=1e-5)
