import numpy as np
import pytest
import torch
from engine_cases import CLASSES, FEATURES, awkward_problem, genome, layer, random_weights
from torch_geometric.nn import GATConv, GCNConv

from benchmarks.peers.stock_pyg import StockNetwork
from egnas.backends.operators import AGGREGATIONS, ATTENTIONS
from egnas.estimators import predict
from egnas.nn.torch_network import Network


def assert_both_paths_give(expected, candidate, weights, problem, edge_index, edge_weight=None):
    plain = Network.from_weights(candidate, FEATURES, CLASSES, weights)
    x = torch.tensor(problem.graph.dense_features())
    torch.testing.assert_close(plain(x, edge_index, edge_weight), expected)
    fast = predict(candidate, weights, problem.graph, problem.task)
    np.testing.assert_allclose(fast, expected.detach(), atol=1e-5)


def as_a_user_gives_it(graph):
    """Without the self-loops that were added."""
    edge_index, edge_weight = map(torch.tensor, graph.edge_list())
    given = (edge_index[0] != edge_index[1]) | (edge_weight != 1)
    return torch.tensor(graph.dense_features()), edge_index[:, given], edge_weight[given]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_gcn_matches_gcnconv(weighted, directed):
    problem = awkward_problem(weighted=weighted, directed=directed)
    candidate = genome(layer("gcn", "sum", "linear", heads=1))
    weights = random_weights(candidate)
    conv = GCNConv(FEATURES, CLASSES)
    conv.lin.weight.data = torch.tensor(weights["layers.0.weight"].T)
    conv.bias.data = torch.tensor(weights["layers.0.bias"])
    x, *edges = as_a_user_gives_it(problem.graph)
    assert_both_paths_give(conv(x, *edges), candidate, weights, problem, *edges)


def test_gat_matches_gatconv():
    problem = awkward_problem(directed=True)
    candidate = genome(layer("gat", "sum", "elu", 4, 5), layer("gat", "sum", "linear", heads=3))
    weights = random_weights(candidate)
    convs = GATConv(FEATURES, 5, heads=4), GATConv(20, CLASSES, heads=3, concat=False)
    for position, conv in enumerate(convs):
        weight, a, b, bias = (
            torch.tensor(weights[f"layers.{position}.{name}"])
            for name in ("weight", "a", "b", "bias")
        )
        conv.lin.weight.data, conv.bias.data = weight.T, bias
        conv.att_dst.data, conv.att_src.data = a[None], b[None]
    x, edge_index, _ = as_a_user_gives_it(problem.graph)
    expected = convs[1](torch.nn.functional.elu(convs[0](x, edge_index)), edge_index)
    assert_both_paths_give(expected, candidate, weights, problem, edge_index)


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
@pytest.mark.parametrize("attention", ATTENTIONS)
def test_the_benchmark_baseline_is_the_same_network(attention, aggregation):
    problem = awkward_problem()
    candidate = genome(
        *(layer(attention, aggregation, name) for name in ("softplus", "leaky_relu"))
    )
    weights = random_weights(candidate)
    expected = StockNetwork(candidate, weights, problem.graph).eval()()
    _, edge_index, _ = as_a_user_gives_it(problem.graph)
    assert_both_paths_give(expected, candidate, weights, problem, edge_index)
