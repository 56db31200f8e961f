"""`auto` with a fake fitness. Nothing here depends on its tuning, or on which recipes it has."""

from dataclasses import replace

import pytest
from search_cases import PROFILE, arbitrary_fitness, drive, result_of

from egnas.core.errors import InputError
from egnas.core.profile import Reach
from egnas.core.space import Space
from egnas.strategies.auto import Auto
from egnas.strategies.family import portfolio
from egnas.strategies.recipes import recipes
from egnas.strategies.settings import StrategySettings

SETTINGS = {"space": "wide", "population": 8, "genes": {"estimator": ["network"]}}
SPACE = Space.named("wide")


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
    known = {SPACE.nearest(recipe.genome) for recipe in recipes(PROFILE)}
    jobs = jobs_of(make(time=10**6), lambda job: 0.5)
    assert {job.genome for job in jobs[: len(known)]} == known
    assert all(job.parents for job in jobs[len(known) :])


WORDS = replace(PROFILE, features=2000, entries=20, label_rate=0.05)


def test_a_short_search_on_words_begins_with_networks_that_teach_themselves():
    first = jobs_of(make(WORDS, genes={}, time=5), count=3)[:3]
    assert all(job.genome.consistency and job.stride > 1 for job in first)
    plain = jobs_of(make(WORDS, genes={}, time=5, quick_start=False), count=3)[:3]
    assert not plain[0].genome.layers


def test_where_labels_are_many_the_first_network_reads_them():
    assert jobs_of(make(time=10))[0].genome.label_input
    assert not jobs_of(make(time=10, quick_start=False))[0].genome.label_input


def test_only_a_short_search_hurries_its_trees():
    rates = [jobs_of(make(genes={}, time=time))[0].genome.learning_rate for time in (10, 60)]
    assert rates == [0.05, 0.02]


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
    assert set(asked) == {SPACE.nearest(recipe.genome) for recipe in recipes(PROFILE)}


@pytest.mark.parametrize("directed", [False, True])
def test_direction_varies_only_where_edges_have_one(directed):
    jobs = jobs_of(make(replace(PROFILE, directed=directed)), count=488)
    assert ({job.genome.direction for job in jobs} != {"given"}) == directed


def test_the_portfolio_is_tried_before_any_child():
    jobs = jobs_of(make(replace(PROFILE, directed=True), genes={}, population=50))
    founders = [job.genome for job in jobs if not job.parents]
    assert [job.genome for job in jobs[: len(founders)]] == founders
    assert {job.genome.estimator for job in jobs[:3]} == {"trees", "perceptron", "network"}
    assert set(portfolio()) < set(founders)


@pytest.mark.parametrize("useful", ["trees", "perceptron", "network"])
def test_the_time_goes_to_the_estimator_that_adds_to_the_blend(useful):
    strategy, seconds = make(genes={}, time=600), []
    for turn in range(200):
        (job,) = strategy.ask()
        share = 0.2 * (job.genome.estimator == useful)
        gain = {"blend_share": share, "blend_loss": 1 - turn / 1000, "seconds": 1}
        strategy.tell(replace(result_of(job, 0.5), **gain))
        seconds.append(job.genome.estimator == useful)
        assert job.blend is None or seconds[job.blend]
    assert 0.8 < sum(seconds) / len(seconds) < 0.97


def test_a_weak_candidate_that_adds_to_the_blend_becomes_a_parent():
    def children_of_the_weakest(share):
        strategy, children = make(time=10**6, population=99), 0
        for _ in range(60):
            (job,) = strategy.ask()
            gain = {"blend_share": share * (job.id == 0), "blend_loss": 0.5}
            strategy.tell(
                replace(result_of(job, 0.1 if 0 in (job.id, *job.parents) else 0.5), **gain)
            )
            children += 0 in job.parents
        return children

    assert children_of_the_weakest(0) < 3 < 10 < children_of_the_weakest(1)


@pytest.mark.parametrize(
    "genes, estimators",
    [
        ({"label_input": [False]}, {"trees", "perceptron", "network"}),
        ({"units": [8]}, {"perceptron", "network"}),
        ({"attention": ["gcn"]}, {"network"}),
        ({"leaves": [4]}, {"trees"}),
        ({"estimator": ["trees", "network"], "heads": [1]}, {"trees", "network"}),
    ],
)
def test_narrowed_genes_leave_the_estimators_that_have_them(genes, estimators):
    assert {job.genome.estimator for job in jobs_of(make(genes=genes), count=30)} == estimators


@pytest.mark.parametrize(
    "genes", [{"estimator": ["forest"]}, {"estimator": []}, {"estimator": ["trees"], "heads": [1]}]
)
def test_genes_that_no_estimator_takes_are_refused(genes):
    with pytest.raises(ValueError, match="estimator"):
        make(genes=genes)
