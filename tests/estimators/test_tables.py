"""Tables of graph features, and the trees on them, each against a plain reference."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from engine_cases import (
    CLASSES,
    FEATURES,
    NODES,
    TABLE_GENES,
    awkward_problem,
    problem_for,
    problems,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from egnas.core.graph import Graph
from egnas.core.job import HELD_OUT, Job
from egnas.core.problem import Labelled, Problem, label_groups
from egnas.core.space import TABLE_SPACES, Space
from egnas.core.table_genome import Trees, read_genome
from egnas.estimators import Trainer, estimator_of, predict
from egnas.estimators.known_labels import KnownLabels
from egnas.estimators.table import labels, linear, trees
from egnas.estimators.table.columns import GRID, GraphColumns, blocks_of, fit_basis, on_grid
from egnas.estimators.table.table import Rows, fit_table
from egnas.tasks import Numbers

TREES = Trees((), 0.1, 1.0, **TABLE_GENES)
QUICK = settings(max_examples=15, deadline=None, derandomize=True)
table_genomes = st.builds(
    lambda name, seed: (
        Space.of_table(name)
        .with_choices({"substructures": [0]})
        .sample(np.random.default_rng(seed))
    ),
    st.sampled_from([*TABLE_SPACES]),
    st.integers(0, 999),
)


def columns_of(graph):
    return GraphColumns(graph, fit_basis(graph.features))


def plain_walk(graph):
    edges = graph.adjacency.toarray() * (1 - np.eye(graph.nodes))
    return edges / edges.sum(axis=1, keepdims=True).clip(1e-9)


@QUICK
@given(problems)
def test_the_neighbours_columns_are_their_means_and_extremes(problem):
    graph = problem.graph
    x, walk = graph.dense_features(), plain_walk(graph)
    around = np.where(graph.adjacency.toarray()[:, :, None] > 0, x, np.nan)
    means = [np.linalg.matrix_power(walk, hops) @ x for hops in (1, 2, 4)]
    plain = np.hstack([x, *means, np.nanmin(around, 1), np.nanmax(around, 1), x - means[0]])
    genome = replace(TREES, hops=4, ranks=False, structural=False)
    np.testing.assert_allclose(columns_of(graph).table(genome, np.s_[:]), plain, atol=1e-4)


@QUICK
@given(problems)
def test_spreading_hides_a_nodes_own_group(problem):
    graph, known = problem.graph, np.arange(0, NODES, 2)
    groups, walk = label_groups(graph, known), plain_walk(graph)
    values = (np.random.default_rng(0).normal(size=(NODES, 2)) * (groups > 0)[:, None]).astype("f4")
    lazy = (walk + np.eye(NODES)) / 2
    heard = (groups[:, None] != groups) * np.where(groups, 15 / 14, 1)[:, None]
    plain = [(each * heard) @ values for each in (walk, walk @ walk, lazy @ lazy @ walk @ walk)]
    fast = labels.spread(columns_of(graph).walk("given"), values, groups, 4, np.arange(NODES))
    np.testing.assert_allclose(fast, np.stack(plain, 2), atol=1e-5)


@QUICK
@given(problems, table_genomes)
def test_any_genome_fits_and_no_node_gets_its_own_label_back(problem, genome):
    assert read_genome(genome.to_dict()) == genome
    graph, task, train = problem.graph, problem.task, problem.train
    _, weights = Trainer(problem).train(Job(0, genome, 3), 0)
    assert estimator_of(genome).is_sound(genome, weights, FEATURES, task)
    other = train.labels.copy()
    other[2] = ~other[2] if other.ndim == 2 else (other[2] + 1) % CLASSES
    before, after = (
        predict(genome, weights, graph, task, known=KnownLabels.of(graph, task, each))
        for each in (train, Labelled(train.nodes, other))
    )
    assert np.isfinite(before).all()
    np.testing.assert_array_equal(before[train.nodes[2]], after[train.nodes[2]])


def test_no_validation_label_reaches_a_table():
    problem = awkward_problem()
    scrambled = Labelled(problem.validation.nodes, problem.validation.labels[::-1])
    first, second = (
        fit_table(columns_of(problem.graph), TREES, each)
        for each in (problem, replace(problem, validation=scrambled))
    )
    np.testing.assert_equal(first, second)


def test_wide_features_give_a_narrow_table_with_their_fullest_columns():
    features = sparse.random_array((400, 3000), density=0.01, rng=0).tolil()
    features[:, 2999] = np.arange(1, 401)[:, None]
    graph, genome = Graph.from_edges(features.tocsr(), [0], [1]), replace(TREES, ranks=False)
    table = columns_of(graph).table(genome, np.s_[:])
    assert table.shape[1] == sum(block.width for block in blocks_of(genome, 3000)) < 600
    np.testing.assert_array_equal(table[:, 255], np.arange(1, 401))


@pytest.mark.parametrize("leaves", [2, 31])
def test_stored_trees_answer_as_lightgbm_does(leaves):
    random = np.random.default_rng(0)
    x = random.normal(size=(500, 6)).round(1).astype(np.float32)
    y = x[:, 0] * x[:, 1] + (x[:, 2] > 0)
    options = {"num_leaves": leaves, "min_data_in_leaf": 3, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(x, y), 20)
    stored = trees.as_arrays(booster.model_to_string())
    # The thresholds themselves, and their neighbours, are the hard cases.
    cuts = random.choice(stored[trees.VALUES], (300, 6))
    x = on_grid(np.vstack([x, cuts, cuts + 1 / GRID, cuts - 1 / GRID]))
    found = trees.logits(TREES, stored, Rows(x, np.zeros((len(x), 1))), Numbers())
    np.testing.assert_allclose(found[:, 0], booster.predict(x), atol=1e-5)


@pytest.mark.parametrize(
    "name, value",
    [
        (trees.ROOTS, 10**6),
        (trees.COLUMNS, 10**6),
        (trees.COLUMNS, -1),
        (trees.CHILDREN, 0),
        (trees.CHILDREN, np.nan),
        ("table.picked", FEATURES),
    ],
)
def test_arrays_that_would_lead_a_walk_astray_are_unsound(name, value):
    problem = awkward_problem()
    _, weights = Trainer(problem).train(Job(0, TREES, 2), 0)
    weights[name].flat[-1] = value
    assert not estimator_of(TREES).is_sound(TREES, weights, FEATURES, problem.task)


def test_columns_that_never_vary_give_the_mean():
    graph = Graph.from_edges(np.ones((9, 2)), [], [])
    train, validation = (Labelled(nodes, nodes * 1.0) for nodes in np.split(np.arange(9), [6]))
    problem, genome = Problem(graph, Numbers(), train, validation), Trees((), 0.1, 0.0)
    _, weights = Trainer(problem).train(Job(0, genome, 3), 0)
    np.testing.assert_allclose(predict(genome, weights, graph, problem.task), 2.5)


def test_a_ridge_finds_a_line_and_does_not_flatter_noise():
    random, groups = np.random.default_rng(0), np.arange(200)
    x, noise = random.normal(size=(200, 60)).astype("f4"), random.normal(size=(200, 1)).astype("f4")
    coefficients, _ = linear.fit_ridge(x, 3 * x[:, :1] + 1, np.ones(60))
    np.testing.assert_allclose(coefficients[[0, 1, -1], 0], [3, 0, 1], atol=0.03)
    seen, unseen = (linear.fit_ridge(x, noise, np.ones(60), each)[1] for each in (None, groups))
    assert np.corrcoef(unseen.T, noise.T)[0, 1] < 0.15 < 0.3 < np.corrcoef(seen.T, noise.T)[0, 1]


def test_trees_with_class_weights_still_give_the_classes_shares():
    problem = problem_for("classification")
    labels = (np.arange(len(problem.train.nodes)) % 5 == 0).astype(int)
    problem = replace(problem, train=Labelled(problem.train.nodes, labels))
    genomes = (Trees((), 0.01, 1.0, class_weights=each) for each in ("metric", "inverse"))
    plain, weighted = (
        Trainer(problem).train(Job(0, e, 1, rule="loss"), 0)[1][HELD_OUT] for e in genomes
    )
    assert not np.array_equal(plain, weighted)
    assert problem.task.expected(weighted)[:, 1].mean() == pytest.approx(labels.mean(), abs=0.02)
