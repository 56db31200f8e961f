"""The kernels, on receptive fields, against the plain model on the whole graph."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from engine_cases import (
    WIDE_GENOME_GENES,
    WIDE_LAYER_GENES,
    assert_close,
    assert_parity,
    awkward_problem,
    genome,
    layer,
    problems,
    random_weights,
    wide_genomes,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from egnas.backends.cpu.kernels.adam import MEAN_DECAY
from egnas.backends.merges import MERGES
from egnas.backends.operators import ACTIVATIONS, AGGREGATIONS, ATTENTIONS, NORMS
from egnas.core import genes
from egnas.core.noise import Noise
from egnas.estimators.network.cpu import CpuBackend
from egnas.estimators.network.objective import Schedule
from egnas.estimators.network.plain import PlainBackend


def test_every_gene_value_has_an_operator():
    assert tuple(ATTENTIONS) == genes.ATTENTIONS
    assert tuple(AGGREGATIONS) == genes.AGGREGATIONS
    assert None not in {each.gpu for each in (*ATTENTIONS.values(), *AGGREGATIONS.values())}
    assert tuple(MERGES) == genes.MERGES
    assert tuple(NORMS) == genes.NORMS
    assert tuple(ACTIVATIONS) == genes.ACTIVATIONS


@pytest.mark.parametrize("dropout", [0.0, 0.4])
@pytest.mark.parametrize("heads, units", [(3, 5), (2, 101), (17, 27)])
@pytest.mark.parametrize("attention, aggregation", [*itertools.product(ATTENTIONS, AGGREGATIONS)])
def test_every_attention_and_aggregation(attention, aggregation, heads, units, dropout):
    both = layer(attention, aggregation, "elu", heads, units, dropout)
    assert_parity(awkward_problem(), genome(both, replace(both, activation="linear")))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("second", [{}, {"residual": "previous"}, {"attention": "none"}])
@pytest.mark.parametrize("third", [{}, {"residual": "previous"}, {"residual": "initial"}])
def test_a_wide_first_layer_whose_heads_are_validated_in_groups(second, third, sparse):
    wide = layer(heads=3, units=90)
    candidate = genome(wide, replace(wide, **second), replace(wide, **third), layer())
    assert genome(wide, wide).head_groups() == [slice(0, 2), slice(2, 3)]
    assert_parity(awkward_problem(sparse=sparse), candidate)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation(activation):
    both = layer("const", activation=activation, units=19)
    assert_parity(awkward_problem(sparse=False), genome(both, both))


layers = st.builds(
    layer,
    st.sampled_from(list(ATTENTIONS)),
    st.sampled_from(list(AGGREGATIONS)),
    st.sampled_from(list(ACTIVATIONS)),
    st.integers(1, 6),
    st.integers(1, 70),
    st.sampled_from([0.0, 0.1, 0.6]),
)


@given(problems, st.lists(layers, min_size=1, max_size=4))
def test_any_genome_on_any_kind_of_graph(problem, stack):
    assert_parity(problem, genome(*stack))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("heads, units", [(2, 11), (1, 64)])
@pytest.mark.parametrize("own", WIDE_LAYER_GENES, ids=str)
def test_every_layer_gene_of_the_wide_space(own, heads, units, sparse):
    each = replace(layer(heads=heads, units=units, dropout=0.2), **own)
    assert_parity(awkward_problem(sparse=sparse, weighted=True), genome(*[each] * 4))


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("own", WIDE_GENOME_GENES, ids=str)
def test_every_genome_gene_of_the_wide_space(own, sparse, multi_label):
    problem = awkward_problem(sparse=sparse, weighted=True, directed=True, multi_label=multi_label)
    stack = (layer(units=units, dropout=0.2) for units in (5, 3, 4, 1))
    assert_parity(problem, replace(genome(*stack), **own))


@pytest.mark.parametrize("left_out", [False, True])
@pytest.mark.parametrize("merge", MERGES)
def test_every_merge(merge, left_out):
    stack = layer(dropout=0.2), replace(layer("gcn"), left_out=left_out), layer("cos"), layer()
    assert_parity(awkward_problem(), replace(genome(*stack), jumping=True, merge=merge))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    "own",
    [
        {"attention": "gatv2"},
        {"aggregation": "softmax"},
        {"aggregation": "softmax", "attention": "gcn"},
        {"activation": "swish", "norm": "layer", "residual": "previous"},
        {"attention": "gatv2", "aggregation": "softmax", "activation": "swish", "units": 100},
    ],
    ids=str,
)
def test_plugged_in_operators(example_operators, own, sparse):
    each = replace(layer(heads=3, dropout=0.2), **own)
    assert_parity(awkward_problem(sparse=sparse, weighted=True), genome(each, each, each))


@settings(max_examples=100)
@given(problems, wide_genomes)
def test_the_wide_genes_in_any_mixture(problem, candidate):
    assert_parity(problem, candidate)


@pytest.mark.parametrize("attention", ATTENTIONS)
def test_pruned_training_matches_whole_graph_training(attention):
    problem = awkward_problem(weighted=True)
    candidate = genome(layer(attention, dropout=0.3), layer(attention, "mean", dropout=0.2))
    learners = [
        backend.learner(problem, candidate, random_weights(candidate))
        for backend in (CpuBackend(problem.graph), PlainBackend(problem.graph, "cpu"))
    ]
    for learner, epoch in itertools.product(learners, range(1, 21)):
        learner.step(Noise(5, epoch), Schedule(0.01, candidate.consistency))
        if epoch in (3, 4, 12):
            learner.keep()
    pruned, whole = learners
    np.testing.assert_allclose(pruned.validation_logits(), whole.validation_logits(), atol=1e-4)
    for name, expected in whole.kept().items():
        np.testing.assert_allclose(pruned.kept()[name], expected, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_parameter_that_is_used_twice_gets_both_gradients(sparse):
    problem, own = awkward_problem(sparse=sparse), replace(layer(dropout=0.2), self_weight=True)
    candidate = replace(genome(own, own), weight_decay=0)
    weights = random_weights(candidate)
    weights |= {f"layers.{at}.self_weight": weights[f"layers.{at}.weight"] for at in range(2)}
    backends = CpuBackend(problem.graph), PlainBackend(problem.graph, "cpu")
    fast, plain = (backend.learner(problem, candidate, weights) for backend in backends)
    for built, module in zip(fast.network._layers, plain.network.layers, strict=True):
        built.parameters["self_weight"], module.self_weight = (
            built.parameters["weight"],
            module.weight,
        )
    for learner in (fast, plain):
        learner.step(Noise(seed=3, epoch=1), Schedule(0.01, 0))
    for built, module in zip(fast.network._layers, plain.network.layers, strict=True):
        shared = built.parameters["weight"]
        assert_close(shared.exported(shared.means) / (1 - MEAN_DECAY), module.weight.grad.numpy())
