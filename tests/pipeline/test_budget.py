"""On a clock that stands at 1000."""

import math
from types import SimpleNamespace

import pytest

from egnas.pipeline import budget
from egnas.pipeline.budget import GRACE_SECONDS, INTERRUPTED_CLOSING_SECONDS, Budget


@pytest.fixture(autouse=True)
def still_clock(monkeypatch):
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: 1000))


def test_without_a_limit_it_waits_for_ever():
    endless = Budget(trials=3, started=0)
    assert endless.waits(has_model=True) and not endless.out_of_time()
    assert endless.seconds_to_deliver() == math.inf


@pytest.mark.parametrize(("has_model", "end"), [(True, 50), (False, 60)])
def test_it_waits_to_the_very_end_only_for_a_first_model(has_model, end):
    def waits_after(seconds):
        return Budget(60, started=1000 - seconds, closing_seconds=10).waits(has_model)

    assert waits_after(end + GRACE_SECONDS - 0.1) and not waits_after(end + GRACE_SECONDS)


def test_closing_never_takes_most_of_the_time():
    assert 1030 < Budget(60, started=1000, closing_seconds=500).deadline < 1060


def test_only_a_new_run_hurries_its_delivery():
    assert Budget(60, started=941).seconds_to_deliver() == 1
    assert Budget(60, started=941, resumed_at=9).seconds_to_deliver() == math.inf


def test_an_interrupt_ends_the_waiting_and_shortens_the_delivery():
    stopped = Budget(3600, started=1000, interrupted=True)
    assert stopped.out_of_time() and not stopped.waits(has_model=False)
    assert stopped.seconds_to_deliver() == INTERRUPTED_CLOSING_SECONDS


def test_a_refit_gets_a_share_of_the_time_that_this_part_of_the_run_has():
    def reserved(**run):
        return (
            Budget(400, started=0, **run).deadline
            - Budget(400, started=0, refits=True, **run).deadline
        )

    assert (reserved(), reserved(resumed_at=380)) == pytest.approx((60, 3))
