import pytest
from report.made_up import summary, trial, worth

from egnas.report.advice import next_steps
from egnas.report.records import Run


def advice(best=0, count=40, **fields):
    trials = [trial(id, 0.9 if id == best else 0.5) for id in range(count)]
    return [" ".join(step) for step in next_steps(Run(summary(trials, **fields), trials))]


def baselines(majority, no_graph):
    return {"majority": {"test": majority}, "no_graph": {"test": no_graph}}


def test_a_sound_run_is_only_told_how_to_use_its_model():
    predict, explain = advice()
    assert "egnas predict RUN/model.egnas" in predict
    assert explain.endswith("--for 'p 7' --out why.html")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"importance": [worth("refunded", 0.5), worth("age", 0.02)]}, "Check “refunded”"),
        ({"test_interval": [0.7, 0.9]}, "On 1,000 test nodes, the score could be anywhere"),
        ({"test": None, "test_interval": None}, "for a test set"),
        ({"baselines": baselines(0.82, 0.82)}, "Do not rely"),
        ({"baselines": baselines(0.3, 0.82)}, "The graph added nothing"),
        ({"confusion": {"cells": [[4, 4, 3], [4, 0, 17]]}}, "20 nodes that are “Theory”"),
        ({"confusion": {"per_label": [[3, 0, 17], [0, 0, 0]]}}, "the model finds 3."),
        ({"errors": {"on": "test", "coverage": 0.8}}, "too narrow"),
        ({"interrupted": True}, "egnas resume RUN"),
        ({"converged": True, "best": 39}, "had stopped improving"),
        ({"best": 35}, "number 36 of 40"),
        ({"count": 4}, "only 4 trials"),
    ],
)
def test_each_doubt_leads_to_one_step(fields, words):
    step, _, _ = advice(**fields)
    assert words in step


@pytest.mark.parametrize(
    "fields",
    [
        {"importance": [worth("age", 0.5), worth("edges", 0.3, kind="edges")]},
        {"confusion": {"cells": [[4, 0, 2], [-1, 0, 50]]}},
    ],
)
def test_weak_evidence_leads_to_none(fields):
    assert len(advice(**fields)) == 2
