import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from egnas.core.graph import Graph, adjacency_of

FEATURES = np.ones((3, 2))


def test_repeats_count_once_and_every_node_has_one_loop():
    graph = Graph.from_edges(FEATURES, [0, 0, 1, 2, 2], [1, 1, 0, 2, 2])
    assert graph.adjacency.toarray().tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    assert graph.edges == 1


def test_weights_add_up_within_a_direction_only():
    graph = Graph.from_edges(FEATURES, [0, 0, 1, 2, 1], [1, 1, 0, 2, 2], [2, 3, 4, 7, 0])
    assert graph.adjacency.toarray().tolist() == [[1, 5, 0], [5, 1, 0], [0, 0, 7]]
    assert graph.edges == 1


def test_a_directed_edge_reaches_its_receiver_alone():
    graph = Graph.from_edges(FEATURES, [0], [2], directed=True)
    assert graph.edge_list()[0].T.tolist() == [[0, 0], [1, 1], [0, 2], [2, 2]]


def test_storage_follows_the_density_and_not_the_input():
    assert sparse.issparse(Graph.from_edges(np.eye(9), [], []).features)
    assert isinstance(Graph.from_edges(sparse.csr_array(FEATURES), [], []).features, np.ndarray)


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), unique=True), st.booleans())
def test_edges_without_weights_give_what_weights_of_one_give(pairs, directed):
    senders, receivers = np.array(pairs, int).reshape(-1, 2).T
    plain = adjacency_of(8, senders, receivers, np.ones(len(pairs)), directed)
    fast = adjacency_of(8, np.tile(senders, 2), np.tile(receivers, 2), None, directed)
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(fast, part), getattr(plain, part), strict=True)
