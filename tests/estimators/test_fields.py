import numpy as np
import pytest

from egnas.core.graph import Graph
from egnas.data import DataOptions, load
from egnas.estimators.network.fields import receptive_field


def reads(field):
    return [sorted(block.node_ids) for block in field.blocks]


@pytest.mark.parametrize(
    "directed, expected", [(False, [[2, 3, 4, 5, 6], [3, 4, 5]]), (True, [[2, 3, 4], [3, 4]])]
)
def test_each_layer_reads_one_hop_further(directed, expected):
    path = Graph.from_edges(np.ones((9, 2)), range(8), range(1, 9), directed=directed)
    assert reads(receptive_field(path, np.array([4]), 2)) == expected


def test_training_on_cora_reads_part_of_the_graph(planetoid):
    problem = load("cora", DataOptions(), 0).problem
    assert [*map(len, reads(receptive_field(problem.graph, problem.train.nodes, 2)))] == [1664, 644]
