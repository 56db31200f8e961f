import pytest
from report.made_up import summary, trial

from egnas.report import charts
from egnas.report.records import Run


def run_of(trials, **fields):
    return Run(summary(trials, **fields), trials)


def test_progress_follows_the_clock_and_not_the_ids():
    trials = [trial(0, 1.0, elapsed=10), trial(1, 0.5, elapsed=2), trial(2, None, elapsed=4)]
    plot = charts.progress(run_of(trials))
    assert plot.paths["line best"] == "M20 100L100 100L100 0L100 0"
    assert [(marker.kind, marker.x, marker.y) for marker in plot.markers] == [("winner", 100, 0)]


def test_a_broken_trial_is_counted_but_does_not_stretch_the_axis():
    plot = charts.progress(run_of([trial(id, 0.8 + id / 500 if id else 0.1) for id in range(20)]))
    assert (plot.y.low, plot.below_axis) == (0.8, 1)


def test_only_timed_trials_are_set_against_latency():
    trials = [trial(id, 0.8 + id / 100) for id in range(5)]
    plot = charts.score_by_latency(run_of(trials, latencies={"3": 1.0, "4": 2.0}))
    assert plot.paths["dots trial"].count("M") == 2
    assert charts.score_by_latency(run_of(trials, latencies={})) is None


def test_calibration_error_weighs_bins_by_count():
    bins = [
        {"confidence": 0.5, "accuracy": 0.9, "count": 1},
        {"confidence": 0.9, "accuracy": 0.8, "count": 3},
        {"confidence": None, "accuracy": None, "count": 0},
    ]
    assert charts.calibration_error(bins) == pytest.approx(0.175)
    assert [(marker.x, marker.y) for marker in charts.calibration(bins).markers] == [
        (50, 10),
        (90, 20),
    ]
