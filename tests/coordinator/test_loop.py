"""The loop, with a fake executor whose jobs end in a shuffled order."""

import random
import time
from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from search_cases import PROFILE, arbitrary_fitness, result_of, without_clock

from egnas.coordinator import loop
from egnas.coordinator.budget import Budget
from egnas.coordinator.standings import Standings
from egnas.store.journal import Journal
from egnas.strategies.base import Trial
from egnas.strategies.catalogue import STRATEGIES
from egnas.strategies.settings import StrategySettings


class FakeExecutor:
    def __init__(self, workers, choose):
        self.workers, self.choose = workers, choose
        self.started, self.running, self.busy = [], {}, []
        self.stored, self.most_stored = set(), 0

    def submit(self, job, deadline):
        future = Future()
        self.started.append(job)
        self.running[future] = job
        return future

    def wait(self, futures, timeout, return_when):
        self.busy.append(len(futures))
        future = self.choose(list(futures))
        if future is None:
            assert timeout is not None, "it would wait for ever"
            return SimpleNamespace(done=set())
        job = self.running.pop(future)
        assert set(job.donors) <= self.stored | {None}
        result = result_of(job, arbitrary_fitness(job))
        if result.status != "failed":
            self.stored.add(job.id)
        self.most_stored = max(self.most_stored, len(self.stored))
        future.set_result(result)
        return SimpleNamespace(done={future})

    def forget(self, job_ids):
        self.stored -= set(job_ids)


def cost(job):
    return job.epochs * job.genome.layers[0].units


@pytest.fixture
def search(tmp_path_factory, monkeypatch):
    def run(name="egnas", workers=3, budget=None, choose=None, **settings):
        executor = FakeExecutor(workers, choose or random.Random(0).choice)
        monkeypatch.setattr(loop, "wait", executor.wait)
        journal = Journal(tmp_path_factory.mktemp("run") / "trials.jsonl")
        strategy = STRATEGIES[name](StrategySettings(**{"generations": 6, **settings}), PROFILE)
        coordinator = loop.Coordinator(
            strategy, executor, journal, budget or Budget(), cost, Standings()
        )
        trials = list(coordinator.run())
        return SimpleNamespace(
            trials=trials,
            finalists=coordinator.standings.finalists,
            executor=executor,
            records=without_clock(journal.records()),
        )

    return run


@pytest.mark.parametrize("sharing", ["inherited", "full"])
@pytest.mark.parametrize("name", STRATEGIES)
def test_results_do_not_depend_on_workers_or_timing(search, name, sharing):
    one, many = (search(name, workers, sharing=sharing) for workers in (1, 7))
    assert one.records == many.records
    assert one.finalists == many.finalists


def test_the_finalists_are_the_best_distinct_structures_and_keep_their_weights(search):
    run, best = search(), {}
    for trial in sorted(run.trials, key=Trial.merit, reverse=True):
        best.setdefault(trial.job.genome.structure(), trial)
    assert any(trial.failed for trial in run.trials)
    assert run.finalists == list(best.values())[:5]
    assert {trial.id for trial in run.finalists} <= run.executor.stored


@pytest.mark.parametrize(("sharing", "most"), [("inherited", 45), ("none", 25), ("full", 150)])
def test_weights_are_dropped_once_unneeded(search, sharing, most):
    assert search(generations=20, sharing=sharing).executor.most_stored <= most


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
    limited = search(name, budget=Budget(trials=trials), generations=None)
    assert limited.records == search(name).records[:trials]


def test_auto_under_a_time_limit_keeps_workers_busy_and_breeds_beside_one_slow_job(search):
    run = search("auto", choose=lambda futures: futures[-1], space="wide", time=3600)
    assert set(run.executor.busy[:-2]) == {3}
    assert run.trials[-1].id == 0
    assert any(job.parents for job in run.executor.started)


def test_an_epoch_that_outlasts_the_time_is_given_up_and_the_rest_is_kept(search):
    def all_but_the_first(futures):
        return futures[-1] if len(futures) > 1 else None

    run = search(budget=Budget(3600), choose=all_but_the_first)
    assert {trial.id for trial in run.trials} == set(range(20)) - {run.executor.started[0].id}
    assert len(run.finalists) == 5


def test_with_no_time_left_only_the_cheapest_candidate_starts(search):
    (started,) = search(budget=Budget(1, started=time.monotonic() - 2)).executor.started
    assert cost(started) == min(map(cost, search(generations=0).executor.started))
