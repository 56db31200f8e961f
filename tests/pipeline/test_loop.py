"""The loop, with a fake executor whose jobs end in a shuffled order."""

import time

import pytest
from loop_cases import cost, fake_search
from search_cases import PROFILE

from egnas.core.memory import MB, MemoryPlan
from egnas.pipeline.budget import Budget
from egnas.pipeline.dispatcher import ATTEMPTS
from egnas.pipeline.loop import HOPELESS_TRIALS
from egnas.strategies.base import Trial
from egnas.strategies.catalogue import STRATEGIES


@pytest.fixture
def search(tmp_path_factory):
    return lambda *arguments, **options: fake_search(
        tmp_path_factory.mktemp("run"), *arguments, **options
    )


@pytest.mark.parametrize("sharing", ["inherited", "full"])
@pytest.mark.parametrize("name", STRATEGIES)
def test_results_do_not_depend_on_workers_or_timing(search, name, sharing):
    one, many = (search(name, workers, Budget(trials=70), sharing=sharing) for workers in (1, 7))
    assert one.records == many.records
    assert one.finalists == many.finalists


def test_the_finalists_are_the_best_distinct_structures_and_keep_their_weights(search):
    run, best = search(), {}
    for trial in sorted(run.trials, key=Trial.merit, reverse=True):
        best.setdefault(trial.job.genome.structure(), trial)
    assert any(trial.failed for trial in run.trials)
    assert run.finalists == [trial.id for trial in best.values()][:5]
    assert set(run.finalists) <= run.executor.stored


@pytest.mark.parametrize(("sharing", "most"), [("inherited", 45), ("none", 25), ("full", 150)])
def test_weights_are_dropped_once_unneeded(search, sharing, most):
    assert search(budget=Budget(trials=420), sharing=sharing).executor.most_stored <= most


def test_a_batch_starts_with_its_costliest_job(search):
    started = search().executor.started
    for first in range(0, len(started), 20):
        costs = [cost(job) for job in started[first : first + 20]]
        assert costs == sorted(costs, reverse=True)


def test_random_search_keeps_workers_busy_beside_one_slow_job(search):
    busy = search("random", choose=lambda futures: futures[-1]).executor.busy
    assert set(busy[:-2]) == {3}


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("trials", [1, 20, 33])
def test_a_trial_limit_gives_the_start_of_the_longer_search(search, name, trials):
    limited = search(name, budget=Budget(trials=trials))
    assert limited.records == search(name, budget=Budget(trials=40)).records[:trials]


def test_auto_under_a_time_limit_keeps_workers_busy_and_breeds_beside_one_slow_job(search):
    run = search("auto", choose=lambda futures: futures[-1], space="wide", time=3600)
    assert set(run.executor.busy[:-2]) == {3}
    assert run.trials[-1].id == 0
    assert any(job.parents for job in run.executor.started)


def test_an_epoch_that_outlasts_the_time_is_given_up_and_the_rest_is_kept(search):
    def all_but_the_first(futures):
        if len(futures) > 1:
            return futures[-1]
        budget.started -= 3600
        return None

    budget = Budget(3600)
    run = search(budget=budget, choose=all_but_the_first)
    assert {trial.id for trial in run.trials} == set(range(20)) - {run.executor.started[0].id}
    assert len(run.finalists) == 5


def test_with_no_time_left_only_the_cheapest_candidate_starts(search):
    (started,) = search(budget=Budget(1, started=time.monotonic() - 2)).executor.started
    assert cost(started) == min(map(cost, search(budget=Budget(trials=20)).executor.started))


def test_a_lost_job_runs_again_and_nothing_else_changes(search):
    troubled = search(losses={0: 1, 25: ATTEMPTS - 1, 26: 1})
    assert troubled.records == search().records
    assert [job.id for job in troubled.executor.started].count(25) == ATTEMPTS


def test_a_job_that_kills_every_worker_fails_and_its_last_attempt_runs_alone(search):
    run = search(losses={25: 99}, room=10**12)
    assert run.records[25]["status"] == "failed" and "died 3 times" in run.records[25]["error"]
    assert len(run.records) == 140
    assert [25] in run.executor.together


@pytest.mark.parametrize("workers", [1, 7])
def test_jobs_share_the_memory_and_those_that_cannot_fit_are_recorded(search, workers):
    cap = 600 * MB
    room = MemoryPlan(PROFILE, cap).for_one_job
    run = search("random", workers, memory=cap, room=room)
    assert run.records == search("random", 2, memory=cap).records
    refused = [record for record in run.records if record["status"] == "too-large"]
    assert 0 < len(refused) < 70 and all("--memory" in each["error"] for each in refused)
    needs = {job.id: job.memory for job in run.executor.started}
    assert needs.keys().isdisjoint(record["id"] for record in refused)
    assert max(sum(map(needs.get, ids)) for ids in run.executor.together) <= room
    assert max(map(len, run.executor.together)) >= min(workers, 3)


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_search_in_which_everything_fails_ends_before_its_time(search, name):
    run = search(name, budget=Budget(3600), fitness=lambda job: None)
    assert HOPELESS_TRIALS <= len(run.records) < 2 * HOPELESS_TRIALS
