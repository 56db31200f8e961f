"""On a clock that stands at 1000."""

from types import SimpleNamespace

import pytest

from egnas.coordinator import budget
from egnas.coordinator.budget import GRACE_SECONDS, Budget
from egnas.executors import worker


@pytest.fixture(autouse=True)
def still_clock(monkeypatch):
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: 1000))


def test_without_a_limit_it_waits_for_ever():
    assert Budget(trials=3).patience(has_model=True) is Budget().deadline is None


def test_it_waits_to_the_very_end_only_for_a_first_model():
    limit = Budget(60, started=1000, closing_seconds=10)
    assert limit.patience(has_model=True) == 50 + GRACE_SECONDS
    assert limit.patience(has_model=False) == 60 + GRACE_SECONDS
    assert Budget(60, started=0).patience(has_model=False) == 0


def test_closing_never_takes_most_of_the_time():
    assert 1030 < Budget(60, started=1000, closing_seconds=500).deadline < 1060


def test_a_worker_starts_no_epoch_that_would_end_too_late(monkeypatch):
    monkeypatch.setattr(worker, "time", SimpleNamespace(monotonic=iter([0, 4, 8]).__next__))
    should_stop = worker._stopping_before(10)
    assert [should_stop(), should_stop()] == [False, True]
