import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from egnas.core.errors import InputError
from egnas.core.loci import LayerLocus
from egnas.core.space import Space

PAPER, WIDE = Space.named("paper"), Space.named("wide")
randoms = st.integers(0, 10_000).map(np.random.default_rng)


def test_two_layers_have_ten_structure_genes_and_four_hyperparameters():
    assert (len(PAPER.structure_loci), len(PAPER.hyperparameter_loci)) == (10, 4)


def test_samples_reach_every_value_of_a_narrowed_space_and_no_other():
    space = Space.named("paper", layers=3).with_choices({"heads": [2, 3, 2]})
    random = np.random.default_rng(0)
    genomes = [space.sample(random) for _ in range(150)]
    assert space.choices["heads"] == (2, 3)
    for locus in space.structure_loci + space.hyperparameter_loci:
        assert {locus.read(genome) for genome in genomes} == set(space.choices[locus.name])


@given(randoms)
def test_the_wide_space_contains_the_papers(random):
    genome = PAPER.sample(random)
    # No network reads the last layer's units.
    last_units = LayerLocus("units", -1, None)
    assert last_units.write(WIDE.nearest(genome), 1) == last_units.write(genome, 1)


@given(randoms, st.sampled_from(["paper", "wide"]), st.integers(2, 9))
def test_the_nearest_genome_lies_in_the_space(random, name, layers):
    space = Space.named(name, layers).with_choices({"units": [5, 50], "activation": ["elu"]})
    genome = space.nearest(WIDE.sample(random))
    assert len(genome.layers) == layers
    for locus in space.structure_loci + space.hyperparameter_loci:
        assert locus.read(genome) in space.choices[locus.name]


def test_writing_a_gene_changes_a_copy_at_that_place_only():
    genome = PAPER.sample(np.random.default_rng(0))
    changed = LayerLocus("heads", 1, 2).write(genome, 3)
    assert changed.layers[1].heads == 3 != genome.layers[1].heads
    assert changed.layers[0] == genome.layers[0]


@pytest.mark.parametrize(
    ("choices", "message"),
    [({"tail": [1]}, "unknown gene"), ({"heads": []}, "at least one"), ({"heads": [0]}, "whole")],
)
def test_bad_choices_are_refused(choices, message):
    with pytest.raises(InputError, match=message):
        PAPER.with_choices(choices)
