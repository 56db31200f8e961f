import numpy as np
import pytest
from search_cases import PROFILE, drive, result_of

from egnas.core.job import Job
from egnas.core.loci import LayerLocus
from egnas.strategies import sharing
from egnas.strategies.base import Trial
from egnas.strategies.catalogue import STRATEGIES
from egnas.strategies.evolution import Evolution
from egnas.strategies.settings import StrategySettings


def evolve(**settings):
    return drive(Evolution(StrategySettings(**settings)), 180)


def matches(trial, other, layer):
    return trial.job.genome.layer_key(layer) == other.job.genome.layer_key(layer)


def test_it_finds_planted_genes_that_random_search_misses():
    def fitness(job):
        first, second = job.genome.layers
        planted = [first.attention == "cos", first.heads == 6, first.activation == "elu"]
        planted += [second.attention == "gcn", second.aggregation == "max", first.dropout == 0.3]
        return sum(planted) / len(planted)

    def best(name):
        strategy = STRATEGIES[name].build(StrategySettings(), PROFILE)
        return max(trial.fitness for trial in drive(strategy, 1020, fitness))

    assert best("egnas") == 1 > best("random")


def test_it_asks_nothing_until_the_whole_generation_is_told():
    strategy = Evolution(StrategySettings())
    *others, last = strategy.ask()
    for job in others:
        strategy.tell(result_of(job, 0.5))
    assert strategy.ask() == []
    strategy.tell(result_of(last, 0.5))
    assert {job.generation for job in strategy.ask()} == {1}


def test_a_layer_is_inherited_exactly_when_a_parent_matches():
    trials = evolve()
    for child in trials[20:]:
        for layer, donor in enumerate(child.job.donors):
            fitting = [p for p in child.job.parents if matches(child, trials[p], layer)]
            assert donor in (fitting or [None])


def test_of_two_matching_parents_the_giver_of_the_genes_donates():
    genome = StrategySettings().search_space().sample(np.random.default_rng(0))
    jobs = [Job(7, genome, 1), Job(9, LayerLocus("dropout", 0, 1).write(genome, 0.0), 1)]
    parents = [Trial(job, result_of(job, 0.5)) for job in jobs]
    assert sharing.InheritedSharing().donors(genome, parents, givers=(1, 0)) == (9, 7)


def test_only_children_that_inherit_every_layer_train_half_the_epochs():
    kinds = {(sum(trial.job.inherited), trial.job.epochs) for trial in evolve()}
    assert kinds == {(0, 200), (1, 200), (2, 100)}


def test_without_half_epochs_children_still_inherit():
    trials = evolve(half_epochs=False)
    assert {trial.job.epochs for trial in trials} == {200}
    assert any(all(trial.job.inherited) for trial in trials)


def test_without_sharing_nothing_is_inherited():
    assert {(any(t.job.inherited), t.job.epochs) for t in evolve(sharing="none")} == {(False, 200)}


def test_full_sharing_takes_the_latest_match_parent_or_not():
    trials = evolve(sharing="full")
    for child in trials[20:]:
        earlier = [t for t in trials[: 20 * child.job.generation] if not t.failed]
        for layer, donor in enumerate(child.job.donors):
            assert donor == max((t.id for t in earlier if matches(child, t, layer)), default=None)


def test_full_sharing_keeps_a_bounded_number_of_donors(monkeypatch):
    monkeypatch.setattr(sharing, "REMEMBERED_LAYERS", 10)
    strategy = Evolution(StrategySettings(sharing="full", mutation=1))
    drive(strategy, 180)
    assert 5 <= len(strategy.needed()) <= 10


@pytest.mark.parametrize(("name", "patience"), [("egnas", None), ("egnas-10", 10)])
def test_egnas_10_alone_stops_early(name, patience):
    jobs = STRATEGIES[name].build(StrategySettings(), PROFILE).ask()
    assert {job.patience for job in jobs} == {patience}
