"""Each rival's mechanism, on a made-up fitness."""

from collections import Counter

import numpy as np
import pytest
from search_cases import PROFILE, drive, settings_for

from egnas.core.architecture import AGGREGATORS, architecture, tuned
from egnas.core.genes import MERGES
from egnas.pipeline.settings import Settings
from egnas.strategies.catalogue import STRATEGIES
from egnas.strategies.controller import Controller
from egnas.strategies.dss import RETRAINED_AS


def make(name, **settings):
    return STRATEGIES[name].build(settings_for(name, **{"generations": None, **settings}), PROFILE)


@pytest.mark.parametrize(
    ("name", "trials", "epochs"),
    [
        ("egnas", 1020, 200),
        ("genetic-gnn", 23_420, 200),
        ("separate", 23_420, 200),
        ("graphnas", 1100, 300),
        ("sane", 280, 400),
        ("agnn", 1100, 300),
        ("gcn", 1000, 200),
        ("gat", 1000, 200),
    ],
)
def test_the_defaults_are_the_papers_budgets(name, trials, epochs):
    settings = Settings(strategy=name)
    assert (settings.trial_limit, settings.epochs) == (trials, epochs)


def test_the_controller_learns_to_prefer_a_planted_gene():
    def fitness(job):
        return 0.4 + 0.4 * (job.genome.layers[1].aggregation == "max")

    trials = drive(make("graphnas"), 440, fitness)
    early, late = (np.mean([t.fitness > 0.5 for t in part]) for part in (trials[:80], trials[360:]))
    assert early < 0.4 and late > 0.7


def test_the_controller_learns_nothing_from_equal_rewards():
    controller, random = Controller(["a", "b", "a"], {"a": 4, "b": 3}, 0), np.random.default_rng(0)
    for _ in range(50):
        controller.learn(controller.sample(random), 0.7)
    assert len({tuple(controller.sample(random)) for _ in range(200)}) > 40


@pytest.mark.parametrize(("trials", "retrainings"), [(110, 10), (33, 3), (4, 1)])
def test_graphnas_ends_by_retraining_its_best_from_scratch(trials, retrainings):
    done = drive(make("graphnas", trials=trials), trials)
    explored, retrained = done[:-retrainings], done[-retrainings:]
    best = sorted(explored, key=lambda trial: trial.merit(), reverse=True)[:5]
    assert not any(trial.job.parents for trial in explored)
    assert [t.job.genome for t in retrained] == [t.job.genome for t in (best * 2)[:retrainings]]
    fixed = {
        (t.job.genome.layers[1].dropout, t.job.genome.learning_rate, t.job.donors) for t in done
    }
    assert fixed == {(0.6, 0.005, ())}


def test_agnn_climbs_to_planted_genes_that_random_draws_miss():
    def fitness(job):
        planted = {"attention": "cos", "aggregation": "max", "activation": "elu", "heads": 4}
        found = [
            vars(each)[gene] == planted[gene] for each in job.genome.layers for gene in planted
        ]
        return np.mean(found)

    ours, drawn = (drive(make(name), 240, fitness) for name in ("agnn", "random"))
    assert max(trial.fitness for trial in ours) >= 7 / 8 > max(trial.fitness for trial in drawn)
    for child in ours[4:]:
        pairs = zip(
            child.job.genome.layers, ours[child.job.parents[0]].job.genome.layers, strict=True
        )
        assert (
            len({gene for a, b in pairs for gene in vars(a) if vars(a)[gene] != vars(b)[gene]}) <= 1
        )


def test_a_controller_learns_what_suits_the_genes_that_it_reads():
    controller, random = Controller(["a"], {"a": 2, "b": 2}, 0, ["b"]), np.random.default_rng(0)
    found = []
    for turn in range(900):
        picks, _ = controller.proposal(random, read := [turn % 2])
        controller.learn(picks, float(picks == read), read)
        found.append(picks == read)
    assert np.mean(found[:100]) < 0.65 and np.mean(found[-100:]) > 0.85


def test_dss_tries_every_candidate_a_few_at_a_time_and_keeps_the_strongest():
    done = drive(make("dss"), 40)
    rounds = done[0:8:2]
    assert {len(own) for trial in rounds for own in trial.job.candidates[:-1]} == {3}
    tried = [{name for each in rounds for name in each.job.candidates[at]} for at in range(4)]
    assert tried == [{*AGGREGATORS}] * 3 + [{*MERGES}]
    assert rounds[-1].job.genome == architecture(["cos"] * 3, [True] * 3, "attention")
    assert [t.job.genome for t in done[8:]] == [
        tuned(t.job.genome, *RETRAINED_AS) for t in done[:8]
    ] * 4


def setting_of(genome):
    return *(layer.dropout for layer in genome.layers), genome.learning_rate, genome.weight_decay


@pytest.mark.parametrize("seed", range(3))
def test_genetic_gnn_adopts_the_best_setting(seed):
    def fitness(job):
        first, second, rate, decay = setting_of(job.genome)
        return 0.1 + first / 2 + second / 7 + 11 * rate + decay + job.genome.layers[0].heads / 1000

    trials = drive(make("genetic-gnn", seed=seed), 20 + 468, fitness)
    scored, children = trials[:480], trials[480:]
    best = max(scored, key=lambda trial: trial.fitness)
    assert {setting_of(trial.job.genome) for trial in children} == {setting_of(best.job.genome)}
    assert Counter(trial.job.generation for trial in trials) == {0: 20, 1: 468}
    assert len({trial.job.genome.structure() for trial in scored}) == 20
    assert not any(any(trial.job.inherited) for trial in trials)


def test_separate_inherits_and_halves_the_epochs():
    trials = drive(make("separate"), 100, lambda job: 0.5)
    assert {(t.job.epochs, all(t.job.inherited)) for t in trials[20:]} == {(100, True)}


@pytest.mark.parametrize("name", ["genetic-gnn", "separate"])
@pytest.mark.parametrize(("trials", "generations"), [(60, 2), (1020, 10)])
def test_a_small_budget_still_goes_round_the_nested_loops(name, trials, generations):
    assert drive(make(name, trials=trials), trials)[-1].job.generation >= generations


@pytest.mark.parametrize(
    ("trials", "searches", "retrainings"), [(280, 5, 25), (20, 2, 2), (3, 1, 1)]
)
def test_sane_searches_then_tunes_then_retrains(trials, searches, retrainings):
    def fitness(job):
        return 1 / (1 + abs(np.log(job.genome.learning_rate / 0.02)))

    done = drive(make("sane", trials=trials), trials, fitness)
    supernets, tunings, final = done[:searches], done[searches:-retrainings], done[-retrainings:]
    assert [bool(t.job.supernet_epochs) for t in done] == [t in supernets for t in done]
    for search, supernet in enumerate(supernets):
        own = tunings[search::searches]
        assert {t.job.genome.merge for t in own} == {supernet.job.genome.merge}
        best = max([supernet, *own], key=lambda trial: trial.merit())
        assert {t.job.genome for t in final[search::searches]} == {best.job.genome}
    if trials == 280:
        assert np.mean([t.fitness for t in tunings[-100:]]) > 0.1 + np.mean(
            [t.fitness for t in tunings[:50]]
        )


def test_the_standard_networks_have_the_published_sizes():
    def parameters(name, **settings):
        (genome,) = {trial.job.genome for trial in drive(make(name, **settings), 3)}
        return PROFILE.parameters(genome)

    assert parameters("gcn") == 30 * 16 + 16 + 16 * 3 + 3
    assert parameters("gat") == 30 * 64 + 3 * 64 + 64 * 3 + 3 * 3
    assert parameters("gat", output_heads=8) == 30 * 64 + 3 * 64 + 64 * 24 + 2 * 24 + 3
