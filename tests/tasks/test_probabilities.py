"""True probabilities, and the decisions that are kept apart from them."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from engine_cases import task_for
from hypothesis import given
from hypothesis import strategies as st
from search_cases import planted
from sklearn.metrics import average_precision_score, f1_score

import egnas
from egnas.core.problem import Labelled, Problem


def drawn(shares, metric, multi_label=False, seed=0):
    """A problem, and the true logits of its validation nodes."""
    random = np.random.default_rng(seed)
    logits = (np.log(shares) + 1.5 * random.normal(size=(6000, len(shares)))).astype(np.float32)
    if multi_label:
        labels = logits + random.logistic(size=logits.shape) > 0
    else:
        labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    part = Labelled(np.arange(len(labels)), labels)
    return Problem(SimpleNamespace(), task_for(labels, len(shares), metric), part, part), logits


@given(
    st.sampled_from([(0.99, 0.01), (0.02, 0.98), (0.9, 0.07, 0.03)]),
    st.sampled_from(["accuracy", "balanced-accuracy", "macro-f1"]),
    st.booleans(),
    st.floats(0.3, 3),
)
def test_weighted_and_overconfident_logits_become_the_true_ones(shares, metric, several, factor):
    problem, true = drawn(shares, metric, several)
    distorted = factor * (true + np.log(problem.task.class_weights or 1))
    scale, bias = problem.task.calibrate(problem.train.labels, distorted, problem.validation.labels)
    stated = problem.task.expected(scale * distorted + bias)
    real = problem.task.targets(problem.validation.labels).sum(axis=0)
    np.testing.assert_allclose(stated.sum(axis=0), real, rtol=0.05)
    assert np.abs(stated - problem.task.expected(true)).mean() < 0.01


@pytest.mark.parametrize(
    ("shares", "metric", "several"),
    [
        ((0.97, 0.03), "balanced-accuracy", False),
        ((0.9, 0.07, 0.03), "macro-f1", False),
        ((0.1, 0.05, 0.02), "micro-f1", True),
        ((0.1, 0.05, 0.02), "macro-f1", True),
    ],
)
def test_the_offsets_beat_the_likeliest_class(shares, metric, several):
    problem, logits = drawn(shares, metric, several)
    task, labels = problem.task, problem.validation.labels
    chances = task.expected(logits)
    deciding = replace(task, offsets=tuple(task.best_offsets(chances, labels)))
    assert deciding.score(chances, labels) > task.score(chances, labels) + 0.005


@pytest.mark.parametrize("strategy", ["auto", "gcn"])
@pytest.mark.parametrize("rare", [0, 1])
def test_a_rare_class_is_ranked_counted_and_found(tmp_path, strategy, rare):
    nodes, edges = planted(4000, np.roll([0.04, 0.96], rare), signal=1.5, alike=0.1)
    options = {"strategy": strategy, "trials": 2, "epochs": 80, "workers": 1, "quiet": True}
    run = egnas.search(nodes=nodes, edges=edges, out=tmp_path, **options)
    summary, rows = run.summary, run.predictions["split"] == "test"
    real, stated = nodes["label"][rows] == f"c{rare}", run.predictions[f"p_c{rare}"][rows]
    assert (summary["metric"], summary["decision"]["positive"]) == ("average-precision", f"c{rare}")
    assert summary["test"] == pytest.approx(average_precision_score(real, stated))
    assert abs(stated.sum() - real.sum()) < 2 * real.sum() ** 0.5
    found = run.predictions["prediction"][rows] == f"c{rare}"
    assert found.equals(stated > summary["decision"]["threshold"])
    assert f1_score(real, found) > 0.1
    assert "Threshold for" in (tmp_path / "report.html").read_text()


def test_the_positive_class_can_be_named(tmp_path):
    nodes, edges = planted(300, (0.2, 0.8), signal=0, alike=0)
    options = {"nodes": nodes, "edges": edges, "trials": 1, "epochs": 5, "quiet": True}
    options |= {"metric": "average_precision", "workers": 1}
    assert egnas.search(out=tmp_path / "a", **options).summary["test"] < 0.45
    assert egnas.search(out=tmp_path / "b", positive="C1", **options).summary["test"] > 0.65
    with pytest.raises(egnas.InputError, match="'yes' is no class; give 'c0' or 'c1'"):
        egnas.search(out=tmp_path / "c", positive="yes", **options)
