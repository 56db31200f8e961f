import json

import numpy as np
import pytest
from engine_cases import genome, layer
from hypothesis import given
from hypothesis import strategies as st

from egnas.core.errors import InputError
from egnas.core.genome import Genome
from egnas.core.space import SPACES, Space


@given(st.sampled_from(list(SPACES)), st.integers(0, 999))
def test_a_genome_survives_json(space, seed):
    drawn = Space.named(space).sample(np.random.default_rng(seed))
    assert Genome.from_dict(json.loads(json.dumps(drawn.to_dict()))) == drawn


@pytest.mark.parametrize(
    "gene, value",
    [
        ("attention", "gta"),
        ("heads", 0),
        ("heads", True),
        ("units", 2.5),
        ("dropout", 1),
        ("colour", 1),
    ],
)
def test_a_faulty_gene_is_named_with_its_layer(gene, value):
    genes = genome().to_dict()
    genes["layers"][1][gene] = value
    with pytest.raises(InputError, match=f"layer 2: .*'{gene}'"):
        Genome.from_dict(genes)


@pytest.mark.parametrize("genes", [[], {}, {"layers": 2, "learning_rate": 1, "weight_decay": 0}])
def test_other_shapes_are_refused(genes):
    with pytest.raises(InputError, match="layers"):
        Genome.from_dict(genes)


def test_structure_ignores_hyperparameters_and_the_last_units():
    first = genome(layer(), layer())
    assert first.structure() == genome(layer(dropout=0.5), layer(units=9)).structure()
    assert first.structure() != genome(layer(activation="elu"), layer()).structure()


def test_a_layer_matches_by_input_width_whatever_its_activation():
    first = genome(layer(heads=2, units=8), layer())
    assert first.layer_key(1) == genome(layer(heads=4, units=4), layer(activation="elu")).layer_key(
        1
    )
    assert first.layer_key(1) != genome(layer(heads=4, units=8), layer()).layer_key(1)
