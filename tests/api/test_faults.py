"""A short, seeded part of `make check-faults`."""

import sys

import pytest
from faults import inflict


@pytest.mark.skipif(sys.platform != "linux", reason="finds open files under /proc")
def test_searches_that_are_killed_at_random_moments_end_as_unbroken_ones_do():
    struck, _ = inflict(count=8, seed=0)
    assert struck.total() == 8 and struck["power cut"]
