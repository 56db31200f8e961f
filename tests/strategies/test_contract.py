"""What holds for every strategy."""

import pytest
from search_cases import PROFILE, arbitrary_fitness, drive, result_of, settings_for

from egnas.core.job import layer_part
from egnas.nn.shapes import parameter_shapes
from egnas.strategies.catalogue import STRATEGIES
from egnas.strategies.settings import StrategySettings

WITH_OWN_GENES = {"gcn", "gat", "sane", "dss"}
INHERITING = {"auto", "egnas", "egnas-10", "separate", "genetic-gnn"}
every_strategy = pytest.mark.parametrize("name", STRATEGIES)
in_any_space = pytest.mark.parametrize("name", [n for n in STRATEGIES if n not in WITH_OWN_GENES])


def make(name, **settings):
    return STRATEGIES[name].build(settings_for(name, **{"population": 6, **settings}), PROFILE)


def run(name, count=36, **settings):
    return drive(make(name, **settings), count)


@every_strategy
def test_ids_count_up_from_zero(name):
    assert [trial.id for trial in run(name)] == list(range(36))


@in_any_space
def test_another_seed_gives_other_trials(name):
    assert run(name, seed=1) != run(name, seed=2)


@pytest.mark.parametrize("score", [None, 0.0])
@every_strategy
def test_it_goes_on_when_every_candidate_fails_or_scores_nothing(name, score):
    strategy = make(name, pairs=2)
    assert len(drive(strategy, 26, lambda job: score)) == 26


@pytest.mark.parametrize("layers", [1, 2, 4])
@in_any_space
def test_a_space_of_one_genome_is_searched_too(name, layers):
    genes = {gene: values[:1] for gene, values in StrategySettings().search_space().choices.items()}
    trials = run(name, layers=layers, genes={gene: [*v] for gene, v in genes.items()})
    (genome,) = {trial.job.genome for trial in trials}
    assert len(genome.layers) == layers


@pytest.mark.parametrize("layers", [2, 5])
@pytest.mark.parametrize("space", ["paper", "wide"])
@in_any_space
def test_layers_fixes_the_depth(name, space, layers):
    trials = run(name, space=space, layers=layers, mutation=1)
    assert {len(trial.job.genome.layers) for trial in trials} == {layers}


@in_any_space
def test_the_papers_space_sets_no_wide_gene(name):
    for trial in run(name, space="paper", mutation=1):
        genes = trial.job.genome.to_dict()
        assert genes.keys() == {"layers", "learning_rate", "weight_decay"}
        assert all(len(layer) == 6 and layer["attention"] != "none" for layer in genes["layers"])


@in_any_space
def test_a_narrowed_wide_space_is_never_left(name):
    genes = {"depth": [0, 2], "residual": ["initial"], "norm": ["layer"], "units": [5, 7]}
    settings = {"space": "wide", "genes": {**genes, "consistency": [0.5]}}
    space = StrategySettings(**settings).search_space()
    for trial in run(name, 186, **settings, mutation=1):
        for locus in space.structure_loci + space.hyperparameter_loci:
            assert locus.read(trial.job.genome) in space.choices[locus.name]


@pytest.mark.parametrize("sharing", ["inherited", "none", "full"])
@every_strategy
def test_donors_have_tensors_of_the_right_shapes(name, sharing):
    def shapes(job, layer):
        return layer_part(parameter_shapes(job.genome, PROFILE.features, PROFILE.outputs), layer)

    wide = {"space": "wide", "genes": {"depth": [0, 1, 2, 3]}, "mutation": 1}
    jobs = [trial.job for trial in run(name, 100, sharing=sharing, **wide)]
    for job in jobs:
        assert len(job.inherited) == len(job.genome.layers)
        for layer, donor in enumerate(job.donors):
            assert donor is None or shapes(jobs[donor], layer) == shapes(job, layer)
    inherits = sharing == "full" if name == "agnn" else sharing != "none" and name in INHERITING
    assert any(any(job.inherited) for job in jobs) == inherits


@pytest.mark.parametrize("space", ["paper", "wide"])
@pytest.mark.parametrize("sharing", ["inherited", "none", "full"])
@every_strategy
def test_donors_left_weights_and_were_declared_needed_ever_since(name, sharing, space):
    strategy, stored = make(name, sharing=sharing, space=space), set()
    for _ in range(12):
        jobs = strategy.ask()
        assert {donor for job in jobs for donor in job.donors} <= stored | {None}
        for job in jobs:
            score = arbitrary_fitness(job)
            strategy.tell(result_of(job, score))
            stored = (stored if score is None else stored | {job.id}) & strategy.needed()


@every_strategy
@pytest.mark.parametrize("limit", [{"trials": 1}, {"trials": 2}, {"trials": 7}, {"time": 0.01}])
def test_a_tiny_budget_still_gives_jobs_and_can_be_extended(name, limit):
    trials = run(name, 20, generations=None, **limit)
    assert len(trials) == 20 and min(trial.job.epochs for trial in trials) >= 1


@every_strategy
def test_a_run_repeats(name):
    assert run(name, seed=1) == run(name, seed=1)
