"""The benchmarks compare equal networks and losses, and not merely alike ones."""

from dataclasses import replace

import pytest
import torch
from engine_cases import CLASSES, FEATURES, awkward_problem, random_weights

from benchmarks.peers.sparse_pyg import PRODUCTS, SparseMatrix, dropout
from benchmarks.peers.stock_pyg import Training
from benchmarks.peers.stock_recipes import RecipeNetwork, RecipeTraining
from benchmarks.speed.fastest import standard_genomes, variants
from benchmarks.speed.recipes import recipe_forms
from egnas.core.job import Job
from egnas.core.noise import Noise
from egnas.estimators.network.objective import BLIND_STEP, Objective, Schedule
from egnas.estimators.network.plain import PlainBackend
from egnas.nn.torch_network import Network

pytestmark = pytest.mark.filterwarnings("ignore:Sparse CSR tensor support is in beta")

PROBLEM = awkward_problem(directed=True)
MANY_LABELS = replace(PROBLEM, train=PROBLEM.validation)
STANDARD = {
    f"{name} for {graph}": genome
    for graph in ("cora", "pubmed")
    for name, genome in standard_genomes(graph).items()
}
RECIPES = {
    f"{name} {number} for {labels} labels": genome
    for labels, problem in {"few": PROBLEM, "many": MANY_LABELS}.items()
    for name, forms in recipe_forms(problem).items()
    for number, genome in enumerate(forms)
}


def plain_logits(genome, weights, labels=None):
    x = torch.tensor(PROBLEM.graph.dense_features())
    x = x if labels is None else torch.hstack([x, labels])
    network = Network.from_weights(genome, FEATURES, CLASSES, weights)
    return network(x, *map(torch.tensor, PROBLEM.graph.edge_list()))


def without_dropout(genome):
    layers = tuple(replace(layer, dropout=0.0) for layer in genome.layers)
    return replace(genome, layers=layers, node_dropout=0.0)


def assert_trains_as_the_plain_network(training, weights):
    genome = training.genome
    learner = PlainBackend(PROBLEM.graph, "cpu").learner(PROBLEM, genome, weights)
    for epoch in range(1, BLIND_STEP + 1):
        learner.step(Noise(0, epoch), Schedule.at(epoch, Job(0, genome, BLIND_STEP)))
        learner.validation_logits()
        training.epoch()
    # In training mode, since PyTorch's batch norm keeps a running variance that is unbiased.
    x, labels = torch.tensor(PROBLEM.graph.dense_features()), []
    if genome.label_input:
        x, labels = torch.hstack([x, training.known]), [training.known]
    expected = learner.network.train()(x, *map(torch.tensor, PROBLEM.graph.edge_list()))
    torch.testing.assert_close(training.network.train()(*labels), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("genome", STANDARD.values(), ids=STANDARD)
def test_every_fast_variant_gives_the_plain_logits(genome):
    weights = random_weights(genome)
    for network in variants(genome, weights, PROBLEM.graph).values():
        torch.testing.assert_close(network.eval()(), plain_logits(genome, weights))


@pytest.mark.parametrize("genome", STANDARD.values(), ids=STANDARD)
def test_every_fast_variant_trains_as_the_plain_network(genome):
    genome, weights = without_dropout(genome), random_weights(genome)
    for network in variants(genome, weights, PROBLEM.graph).values():
        assert_trains_as_the_plain_network(Training(network, genome, PROBLEM), weights)


@pytest.mark.parametrize("product", PRODUCTS)
def test_the_kept_transpose_gives_the_gradients_of_a_dense_product(product):
    features = PROBLEM.graph.features
    values = torch.randn(features.nnz, requires_grad=True)
    weight = torch.randn(FEATURES, 4, requires_grad=True)
    places = tuple(torch.tensor(each).long() for each in features.tocoo().coords)
    dense = torch.zeros(features.shape).index_put(places, values)
    outputs = SparseMatrix(features, product).times(weight, values), dense @ weight
    gradients = (torch.autograd.grad(each.sin().sum(), (weight, values)) for each in outputs)
    torch.testing.assert_close(*gradients)


def test_the_quick_dropout_drops_its_rate_and_keeps_the_mean():
    dropped = dropout(torch.ones(100_000), 0.6)
    assert (dropped == 0).float().mean().item() == pytest.approx(0.6, abs=0.02)
    assert dropped.mean().item() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("genome", RECIPES.values(), ids=RECIPES)
def test_a_recipe_in_stock_pyg_gives_the_plain_logits(genome):
    weights = random_weights(genome)
    network = RecipeNetwork(genome, weights, PROBLEM.graph).eval()
    labels = RecipeTraining(network, genome, PROBLEM).known
    torch.testing.assert_close(network(labels), plain_logits(genome, weights, labels))


@pytest.mark.parametrize("genome", RECIPES.values(), ids=RECIPES)
def test_a_recipe_in_stock_pyg_trains_as_the_plain_network(genome):
    genome, weights = without_dropout(genome), random_weights(genome)
    training = RecipeTraining(RecipeNetwork(genome, weights, PROBLEM.graph), genome, PROBLEM)
    objective = Objective(PROBLEM, genome)
    training.scored = lambda: torch.tensor(objective.scored(Noise(0, training.epochs)))
    assert_trains_as_the_plain_network(training, weights)
