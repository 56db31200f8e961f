"""`auto` with a fake fitness. Nothing here depends on its tuning, or on which recipes it has."""

from dataclasses import replace

import pytest
from search_cases import PROFILE, arbitrary_fitness, drive, result_of

from egnas.core.errors import InputError
from egnas.core.profile import Reach
from egnas.strategies.auto import Auto
from egnas.strategies.recipes import recipes
from egnas.strategies.settings import StrategySettings

SETTINGS = {"space": "wide", "population": 8}


def make(profile=PROFILE, **settings):
    return Auto(StrategySettings(**{**SETTINGS, **settings}), profile)


def jobs_of(strategy, fitness=arbitrary_fitness, count=120):
    return [trial.job for trial in drive(strategy, count, fitness)]


def continuations(still_improving, **settings):
    """The jobs that train their parent's very genome on from its weights."""
    strategy, jobs = make(**settings), []
    while len(jobs) < 120:
        for job in strategy.ask():
            jobs.append(job)
            result = result_of(job, arbitrary_fitness(job))
            strategy.tell(replace(result, best_epoch=job.epochs if still_improving else 1))
    return [
        job
        for job in jobs
        if job.parents
        and job.genome == jobs[job.parents[0]].genome
        and set(job.donors) == {job.parents[0]}
    ]


def test_recipes_come_first_and_children_after():
    space = StrategySettings(**SETTINGS).search_space()
    known = {space.nearest(recipe.genome) for recipe in recipes(PROFILE)}
    jobs = jobs_of(make(time=10**6), lambda job: 0.5)
    assert {job.genome for job in jobs[: len(known)]} == known
    assert all(job.parents for job in jobs[len(known) :])


def test_only_a_candidate_that_was_still_improving_goes_on_and_only_once():
    continued = [job.parents[0] for job in continuations(still_improving=True)]
    assert 0 < len(continued) == len(set(continued))
    assert continuations(still_improving=False) == []
    assert continuations(still_improving=True, sharing="none") == []


def test_it_climbs_beyond_its_recipes():
    def fitness(job):
        return 1 / (1 + abs(job.genome.layers[0].dropout - 0.8) + job.genome.learning_rate)

    trials = drive(make(), 328, fitness)
    founders = [trial.fitness for trial in trials if not trial.job.parents]
    assert max(trial.fitness for trial in trials) > max(founders)


def test_no_job_exceeds_the_parameters_or_epochs_allowed():
    def largest(jobs):
        return max(PROFILE.parameters(job.genome) for job in jobs)

    jobs = jobs_of(make(max_parameters=900, epochs=7))
    assert largest(jobs) <= 900 < largest(jobs_of(make()))
    assert max(job.epochs for job in jobs) == 7


def test_a_cap_that_no_network_meets_is_refused_before_any_training():
    with pytest.raises(InputError, match="raise --max-parameters"):
        make(max_parameters=5)


def test_children_are_predicted_to_meet_the_latency():
    def latencies(**settings):
        jobs = jobs_of(make(**settings))
        founders = {job.genome for job in jobs if not job.parents}
        children = {job.genome for job in jobs} - founders
        return sorted(1000 * PROFILE.inference_seconds(genome) for genome in children)

    free = latencies()
    cap = free[len(free) // 2]
    assert latencies(max_latency=cap)[-1] <= cap * 1.000001 < free[-1]


def test_a_graph_too_large_for_the_time_still_gets_jobs():
    huge = (Reach(10**8, 10**9),)
    profile = replace(PROFILE, whole=huge[0], around_train=huge, around_validation=huge)
    jobs = jobs_of(make(profile, time=1), count=24)
    assert len({job.genome for job in jobs if job.parents}) > 15
    assert len(jobs) == 24 and min(job.epochs for job in jobs) >= 1


def test_a_latency_below_every_estimate_does_not_stop_the_search():
    jobs = jobs_of(make(max_latency=1e-6), count=24)
    assert len({job.genome for job in jobs}) > 18


def test_without_a_time_limit_children_wait_for_the_recipes():
    strategy = make(population=50)
    asked = [batch[0].genome for batch in iter(strategy.ask, [])]
    space = StrategySettings(**SETTINGS).search_space()
    assert set(asked) == {space.nearest(recipe.genome) for recipe in recipes(PROFILE)}


@pytest.mark.parametrize("directed", [False, True])
def test_direction_varies_only_where_edges_have_one(directed):
    jobs = jobs_of(make(replace(PROFILE, directed=directed)), count=488)
    assert ({job.genome.direction for job in jobs} != {"given"}) == directed
