"""Networks for links on the kernels, against plain PyTorch."""

import numpy as np
import pytest
import torch
from engine_cases import layer
from link_cases import link_problem

from egnas.core.job import Job, part_of
from egnas.core.noise import Noise
from egnas.core.pair_genome import PairNetwork
from egnas.estimators import Trainer, predict
from egnas.estimators.network.objective import Schedule
from egnas.estimators.network.pair_batches import Batches, Fields
from egnas.estimators.network.pairs import PairLearner
from egnas.nn.features import View
from egnas.nn.pair_head import FARTHEST, prefix
from egnas.nn.torch_network import Network


def plain_logits(network, head, graph, edges, ends, features, noise=None):
    z = network(torch.tensor(graph.dense_features()), torch.tensor(edges), noise=noise)
    first, second = torch.tensor(ends.T).long()
    terms = z[first] * (z + z @ head["turn"] if "turn" in head else z)[second]
    logits, hidden = terms @ head["gain"] + head["bias"], 0
    if "terms" in head:
        hidden = terms @ head["terms"]
    if "features" in head:
        centres, factors = head["column_scales"].detach()
        scaled = ((torch.tensor(features) - centres) * factors).clip(-FARTHEST, FARTHEST)
        hidden = hidden + scaled @ head["features"]
    return logits + (hidden + head["hidden_bias"]).relu() @ head["out"] if "out" in head else logits


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("reads_features", [False, True])
@pytest.mark.parametrize("kind", ["dot", "perceptron"])
def test_training_and_scores_are_those_of_plain_pytorch(kind, reads_features, directed):
    problem, layers = link_problem(directed), (layer(dropout=0.2), layer("gcn", dropout=0.2))
    genome = PairNetwork(layers, 0.01, 1e-3, embedding=7, head=kind, pair_features=reads_features)
    pairs, weights = problem.graph, Trainer(problem).train(Job(0, genome, 1), 0)[1]
    known, fields = pairs.known, Fields(pairs.known)
    learner = PairLearner(problem, genome, weights, fields)
    batches = Batches(problem, fields, View.for_genome(genome, weights), genome.reach)
    head = part_of(weights, prefix(genome))
    head = {name: torch.tensor(each, requires_grad=True) for name, each in head.items()}
    own = {name: each for name, each in weights.items() if "head_" not in name}
    network = Network.from_weights(genome, known.nodes.width, 7, own)
    optimiser = torch.optim.Adam([*network.parameters(), *head.values()], 0.01, weight_decay=1e-3)
    for epoch in range(1, 4):
        learner.step(noise := Noise(5, epoch), Schedule(0.01, 0))
        field, rows, targets = batches.examples(noise)
        ends, shift = pairs.ends[rows], torch.tensor(pairs.nearness[rows, None])
        if not reads_features:
            (_, ends, targets), shift = batches.drawn(noise), 0
        table = field.blocks[0].table
        edges = np.array([table.senders, table.receivers], np.int64)
        # No pair that the step learns from is an edge of its graph, in either direction.
        assert not {*map(frozenset, ends)} & {*map(frozenset, edges.T)}
        held = pairs.ends[problem.validation.nodes][
            problem.task.targets(problem.validation.labels)[:, 0]
        ]
        assert not {*map(frozenset, held)} & {*map(frozenset, edges.T)}
        inputs = known.nodes, edges, ends, pairs.features[rows], noise
        logits = plain_logits(network.train(), head, *inputs) - shift
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            logits, torch.tensor(targets).float()
        ).backward()
        optimiser.step()
    rows, edges = problem.validation.nodes, known.graph_without(known.hidden[1]).edge_list()[0]
    logits = plain_logits(
        network.eval(), head, known.nodes, edges, pairs.ends[rows], pairs.features[rows]
    )
    expected = logits.detach().numpy() - pairs.nearness[rows, None]
    learner.keep()
    np.testing.assert_allclose(learner.validation_logits(), expected, atol=1e-3)
    np.testing.assert_allclose(
        predict(genome, learner.kept(), pairs, problem.task, nodes=rows), expected, atol=1e-3
    )
