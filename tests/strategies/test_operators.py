from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from search_cases import result_of

from egnas.core.job import Job
from egnas.core.loci import Locus
from egnas.core.space import Space
from egnas.strategies import operators
from egnas.strategies.base import Trial

SPACE = Space.named("paper")
STRUCTURE, HYPERPARAMETERS = SPACE.structure_loci, SPACE.hyperparameter_loci
randoms = st.integers(0, 10_000).map(np.random.default_rng)


def trial(number, score, genome=None):
    job = Job(number, genome or SPACE.sample(np.random.default_rng(number)), 10)
    return Trial(job, result_of(job, score))


def differences(first, second, loci):
    return [locus for locus in loci if locus.read(first) != locus.read(second)]


def opposites():
    """Two genomes that differ in every gene."""
    first = second = SPACE.sample(np.random.default_rng(0))
    for locus in STRUCTURE + HYPERPARAMETERS:
        first = locus.write(first, SPACE.choices[locus.name][0])
        second = locus.write(second, SPACE.choices[locus.name][1])
    return first, second


def test_the_wheel_draws_in_proportion_to_fitness():
    population = [trial(0, 0.6), trial(1, 0.2), trial(2, 0.0)]
    drawn = Counter(t.id for t in operators.roulette(population, 4000, np.random.default_rng(0)))
    assert drawn[0] / 4000 == pytest.approx(0.75, abs=0.03)
    assert drawn[2] == 0


@given(randoms)
def test_no_pair_of_positions_repeats(random):
    pairs = operators.distinct_pairs([trial(number, 0.5) for number in range(5)], 10, random)
    assert len({frozenset((a.id, b.id)) for a, b in pairs if a is not b}) == 10


def test_crossover_swaps_one_tail_of_one_kind_of_genes():
    parents, random, tails = opposites(), np.random.default_rng(0), Counter()
    for _ in range(400):
        first, second = operators.combined_crossover(parents, SPACE, random)
        tail = differences(first.genome, parents[0], STRUCTURE + HYPERPARAMETERS)
        assert tail == differences(second.genome, parents[1], STRUCTURE + HYPERPARAMETERS)
        taken = Counter(locus.start for locus in tail if locus in STRUCTURE)
        assert first.givers == (taken[0] >= 3, taken[1] >= 3)
        assert second.givers == (taken[0] < 3, taken[1] < 3)
        tails[tuple(tail)] += 1
    structural = {tuple(STRUCTURE[cut:]) for cut in range(10)}
    assert set(tails) == structural | {tuple(HYPERPARAMETERS[cut:]) for cut in range(4)}
    assert sum(tails[tail] for tail in structural) == pytest.approx(200, abs=30)


@given(randoms)
def test_mutation_changes_the_network_and_one_hyperparameter(random):
    genome = SPACE.sample(random)
    mutant = operators.combined_mutation(genome, SPACE, random)
    assert len(differences(genome, mutant, STRUCTURE)) == 1
    assert len(differences(genome, mutant, HYPERPARAMETERS)) == 1
    assert mutant.structure() != genome.structure()


def test_a_new_structure_replaces_the_worst_member_even_if_it_is_worse():
    population = [trial(0, 0.5), trial(1, 0.3), trial(2, 0.7)]
    survivors = operators.elitist_replacement(population, trial(3, 0.1), 3)
    assert [member.id for member in survivors] == [0, 2, 3]


@pytest.mark.parametrize(("score", "stays"), [(0.6, 2), (0.5, 0), (0.4, 0), (None, 0)])
def test_of_two_with_one_structure_the_fitter_stays(score, stays):
    population = [trial(0, 0.5), trial(1, 0.3)]
    twin = Locus("learning_rate").write(population[0].job.genome, 0.123)
    survivors = operators.elitist_replacement(population, trial(2, score, twin), 2)
    assert [member.id for member in survivors] == [stays, 1]
