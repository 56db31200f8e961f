"""A short, seeded part of `make check-faults`."""

import sys

import pytest

from benchmarks.faults import inflict


@pytest.mark.skipif(sys.platform != "linux", reason="finds open files under /proc")
@pytest.mark.parametrize(
    ("count", "searches"),
    [pytest.param(8, ["egnas-10", "auto"], marks=pytest.mark.slow), (3, ["regression"])],
)
def test_searches_that_are_killed_at_random_moments_end_as_unbroken_ones_do(count, searches):
    struck, _ = inflict(count, seed=0, searches=searches)
    assert struck.total() == count and struck["power cut"]
