"""Going on from a journal, with a fake executor."""

import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loop_cases import fake_search
from search_cases import arbitrary_fitness

from egnas.core.errors import InputError
from egnas.pipeline.budget import Budget
from egnas.strategies.catalogue import STRATEGIES

SMALL = {"population": 6}
names, sharings = st.sampled_from(list(STRATEGIES)), st.sampled_from(["inherited", "full"])


def search(path, name, trials=48, **options):
    return fake_search(path, name, budget=Budget(trials=trials), **SMALL, **options)


@settings(max_examples=20)
@given(names, sharings, st.lists(st.integers(0, 15), min_size=1, max_size=3), st.randoms())
def test_crashes_lose_only_jobs_in_flight(tmp_path_factory, name, sharing, crashes, order):
    path, ended = tmp_path_factory.mktemp("run"), set()
    for crash in [*crashes, None]:
        options = {"workers": order.randint(1, 5), "choose": order.choice, "crash_after": crash}
        run = search(path, name, sharing=sharing, **options)
        assert ended.isdisjoint(job.id for job in run.executor.started)
        ended = {record["id"] for record in run.records}
    unbroken = search(tmp_path_factory.mktemp("run"), name, sharing=sharing)
    assert (run.records, run.finalists) == (unbroken.records, unbroken.finalists)
    assert run.executor.stored == unbroken.executor.stored


@pytest.mark.parametrize("first", [1, 6, 21])
@pytest.mark.parametrize("name", STRATEGIES)
def test_an_extended_run_equals_a_longer_one_and_repeats_nothing(tmp_path_factory, name, first):
    path = tmp_path_factory.mktemp("run")
    search(path, name, first)
    extended = search(path, name)
    assert sorted(job.id for job in extended.executor.started) == list(range(first, 48))
    assert extended.records == search(tmp_path_factory.mktemp("run"), name).records


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("spoil", [Path.unlink, lambda file: file.write_bytes(b"torn")])
def test_deleted_or_torn_weights_are_trained_again(tmp_path_factory, name, spoil):
    path = tmp_path_factory.mktemp("run")
    search(path, name, 30)
    for file in (path / ".weights").iterdir():
        spoil(file)
    restored, unbroken = search(path, name), search(tmp_path_factory.mktemp("run"), name)
    assert restored.records == unbroken.records
    assert restored.executor.stored == unbroken.executor.stored


@pytest.mark.parametrize("seed", range(5))
def test_a_timed_search_replays_the_order_that_the_clock_gave(tmp_path, seed):
    timed = {"space": "wide", "time": 3600, "choose": random.Random(seed).choice}
    before = search(tmp_path, "auto", workers=5, crash_after=25, **timed)
    after = search(tmp_path, "auto", workers=2, **timed)
    ended = {record["id"] for record in before.records}
    # The last job was asked for after the last line was written.
    in_flight = [job for job in before.executor.started[:-1] if job.id not in ended]
    assert after.executor.started[: len(in_flight)] == in_flight
    assert [record["id"] for record in after.records] == list(range(48))
    assert all(record in after.records for record in before.records)


def test_a_journal_that_the_settings_do_not_give_is_refused(tmp_path):
    search(tmp_path, "egnas", 10, fitness=arbitrary_fitness)
    with pytest.raises(InputError, match="trial 0 does not follow"):
        search(tmp_path, "egnas", seed=1)
