import pytest
from report.made_up import summary, trial, worth

from egnas.report.headline import Headline, headline


@pytest.mark.parametrize(
    ("majority", "verdict"), [(0.8, "no better"), (0.78, "not clearly"), (0.3, "clearly beats")]
)
def test_the_verdict_claims_no_more_than_the_interval_allows(majority, verdict):
    assert verdict in Headline("test", 0.8, [0.75, 0.85], majority, None).verdict


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("no_graph", "edges", "answer", "evidence"),
    [
        (0.5, 0.2, "Yes", "0.300 better"),
        (0.5, None, "Probably", "Tuning may"),
        (0.5, 0.01, "Not clearly", "-0.010 to 0.030"),
        (0.77, 0.2, "Not clearly", "within"),
        (0.9, 0.2, "No", "0.100 worse"),
        (None, 0.2, "The model relies on it", "costs the model 0.200"),
        (None, None, "", ""),
    ],
)
def test_the_graph_helped_only_if_both_measures_say_so(sign, no_graph, edges, answer, evidence):
    importance = [worth("edges", edges, kind="edges")] if edges else []
    interval, rival = sorted([sign * 0.75, sign * 0.85]), no_graph and sign * no_graph
    shown = Headline("test", sign * 0.8, interval, 0, rival, sign=sign, importance=importance)
    assert shown.graph_helped == answer
    assert evidence in " ".join(shown.graph_evidence)


def test_without_test_nodes_every_score_is_from_validation():
    shown = headline(summary([trial(0, 0.9)], test=None, test_interval=None, importance=[]))
    assert shown == Headline("validation", 0.9, None, 0.316, 0.59)
    assert "expect a worse" in shown.verdict
    assert shown.graph_helped == "Not clearly"
