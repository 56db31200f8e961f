import pytest
from report.made_up import summary, trial

from egnas.report import charts
from egnas.report.records import Run


def run_of(trials, **fields):
    return Run(summary(trials, **fields), trials)


def test_progress_follows_the_clock_and_not_the_ids():
    trials = [trial(0, 1.0, elapsed=10), trial(1, 0.5, elapsed=2), trial(2, None, elapsed=4)]
    _, best, delivered = charts.progress(run_of(trials))["data"]
    assert (best["x"], best["y"]) == ([2, 10, 10], [0.5, 1, 1])
    assert (delivered["x"], delivered["customdata"]) == ([10], [0])


def test_a_broken_trial_does_not_stretch_the_axis():
    chart = charts.progress(run_of([trial(id, 0.8 + id / 500 if id else 0.1) for id in range(20)]))
    assert chart["layout"]["yaxis"]["range"] == pytest.approx([0.8, 0.84], abs=0.01)


def test_calibration_error_weighs_bins_by_count():
    bins = [
        {"confidence": 0.5, "accuracy": 0.9, "count": 1},
        {"confidence": 0.9, "accuracy": 0.8, "count": 3},
    ]
    assert charts.calibration_error(bins) == pytest.approx(0.175)


def test_a_recall_is_reached_by_the_highest_threshold_that_does():
    assert charts.reaching({"recall": [1, 1, 0.85, 0.8, 0.6, 0.1]}) == [4, 3, 1]
