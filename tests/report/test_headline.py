import pytest
from report.made_up import summary, trial

from egnas.report.headline import Headline, headline


@pytest.mark.parametrize(
    ("majority", "no_graph", "verdict"),
    [
        (0.8, 0.5, "no better"),
        (0.78, 0.5, "not clearly better"),
        (0.3, None, "clearly beats"),
        (0.3, 0.5, "0.300 better"),
        (0.3, 0.77, "within"),
        (0.3, 0.9, "0.100 worse"),
    ],
)
def test_the_verdict_claims_no_more_than_the_interval_allows(majority, no_graph, verdict):
    assert verdict in Headline("test", 0.8, [0.75, 0.85], majority, no_graph).verdict


def test_without_test_nodes_every_score_is_from_validation():
    shown = headline(summary([trial(0, 0.9)], test=None, test_interval=None))
    assert shown == Headline("validation", 0.9, None, 0.316, 0.59)
    assert "expect a worse score" in shown.verdict
