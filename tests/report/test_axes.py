from hypothesis import example, given
from hypothesis import strategies as st

from egnas.report.axes import cost_axis, score_axis


@given(st.lists(st.floats(0, 1), min_size=1, max_size=4))
@example([1.0])
@example([0.0])
def test_a_score_axis_covers_the_scores_with_distinct_labels(scores):
    axis = score_axis(scores)
    assert 0 <= axis.low <= min(scores) + 1e-6
    assert max(scores) - 1e-6 <= axis.high <= 1
    assert all(float(label) == tick for tick, label in axis.ticks.items())


def test_costs_that_span_decades_get_a_log_axis():
    axis = cost_axis([0, 2_000, 900_000])
    assert list(axis.ticks.values()) == ["1k", "10k", "100k", "1M"]
    assert [axis.at(cost) for cost in (0, 10_000, 100_000)] == [0, 30.7, 61.4]


def test_equal_costs_still_get_an_axis():
    assert cost_axis([0, 0]).at(0) == 0
    assert cost_axis([500, 500]).at(250) == 50
