"""What holds for every strategy."""

import pytest
from search_cases import arbitrary_fitness, drive, result_of

from egnas.strategies.catalogue import STRATEGIES
from egnas.strategies.settings import StrategySettings

pytestmark = pytest.mark.parametrize("name", STRATEGIES)


def make(name, **settings):
    return STRATEGIES[name](StrategySettings(**{"population": 6, "generations": 5, **settings}))


def test_the_defaults_train_the_papers_1020_candidates(name):
    strategy = STRATEGIES[name](StrategySettings())
    assert [trial.id for trial in drive(strategy)] == list(range(1020))
    assert strategy.planned == 1020


def test_the_seed_fixes_the_trials(name):
    assert drive(make(name, seed=1)) == drive(make(name, seed=1)) != drive(make(name, seed=2))


@pytest.mark.parametrize("score", [None, 0.0])
def test_it_goes_on_when_every_candidate_fails_or_scores_nothing(name, score):
    strategy = make(name, pairs=2)
    assert len(drive(strategy, lambda job: score)) == strategy.planned == 26


@pytest.mark.parametrize("layers", [1, 2, 4])
def test_a_space_of_one_genome_is_searched_too(name, layers):
    genes = {gene: values[:1] for gene, values in StrategySettings().search_space().choices.items()}
    trials = drive(make(name, layers=layers, genes={gene: [*v] for gene, v in genes.items()}))
    (genome,) = {trial.job.genome for trial in trials}
    assert len(genome.layers) == layers


@pytest.mark.parametrize("sharing", ["inherited", "none", "full"])
def test_donors_left_weights_and_were_declared_needed_ever_since(name, sharing):
    strategy, stored = make(name, sharing=sharing), set()
    while jobs := strategy.ask():
        assert {donor for job in jobs for donor in job.donors} <= stored | {None}
        for job in jobs:
            score = arbitrary_fitness(job)
            strategy.tell(result_of(job, score))
            stored = (stored if score is None else stored | {job.id}) & strategy.needed()
