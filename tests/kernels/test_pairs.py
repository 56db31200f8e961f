"""The kernels for pairs against dense matrices."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from egnas.backends.cpu.kernels import pairs as kernels
from egnas.data.links.paths import joined
from egnas.data.links.vectors import Rows, low_rank, products

graphs = st.tuples(st.integers(0, 999), st.integers(3, 25), st.integers(0, 60))


def drawn(seed, nodes, edges):
    """A graph as a dense matrix and as rows, and every pair of two of its nodes."""
    ends = np.random.default_rng(seed).integers(nodes, size=(edges, 2))
    matrix = joined(nodes, ends[ends[:, 0] != ends[:, 1]])
    first, second = np.array(np.nonzero(1 - np.eye(nodes)), np.uint32, order="C")
    return matrix.toarray(), Rows(matrix), first, second


@given(graphs)
def test_walks_are_products_of_the_adjacency(graph):
    a, rows, first, second = drawn(*graph)
    degrees = a.sum(axis=1).clip(1)
    scales = np.column_stack([degrees, 1 / degrees, 1 / np.log(degrees.clip(2)), degrees**-0.5])
    sums, out = np.zeros((len(a), 4), "f4"), np.zeros((len(first), kernels.WALK_COLUMNS), "f4")
    touched = np.empty(len(a) + 1, np.uint32)
    kernels.walks(rows.starts, rows.columns, scales, first, second, sums, touched, out)
    common, resources = a @ a, a / degrees @ a
    likeness = common / (degrees[:, None] + degrees - common)
    others = common - np.diag(common.diagonal())
    expected = {
        kernels.COMMON: common,
        kernels.RESOURCES: resources,
        kernels.ADAMIC_ADAR: a * scales[:, 2] @ a,
        kernels.THREE_STEPS: common @ a,
        kernels.THREE_RESOURCES: resources / degrees @ a,
        kernels.THREE_ROOTED: common * scales[:, 3] @ a,
        kernels.LIKENESS: likeness @ a,
        kernels.BEST_LIKENESS: (likeness[:, :, None] * a).max(axis=1),
        kernels.CUBED_LIKENESS: likeness**3 @ a,
        kernels.REACHED: (common > 0) @ a,
        kernels.CLOSED: a * common / degrees @ a,
        kernels.BEST_RESOURCES: (resources[:, :, None] * a).max(axis=1),
        kernels.TRIANGLES: (common * a).sum(axis=1, keepdims=True) / 2,
        kernels.SQUARES: (others * (others - 1)).sum(axis=1, keepdims=True) / 2,
        kernels.TWO_HOPS: (common > 0).sum(axis=1, keepdims=True),
    }
    assert len(expected) == kernels.WALK_COLUMNS
    for column, matrix in expected.items():
        wanted = np.broadcast_to(matrix, a.shape)[first, second]
        np.testing.assert_allclose(out[:, column], wanted, rtol=1e-5, err_msg=str(column))
    assert not sums.any()


@given(graphs, st.sampled_from([6, 1000]))
def test_a_distance_is_the_shortest_or_is_given_up(graph, most_edges):
    a, rows, first, second = drawn(*graph)
    sides, out = np.zeros(len(a), np.uint32), np.empty(len(first), np.float32)
    queues = np.empty(2 * most_edges + 2, np.uint32)
    kernels.distances(
        rows.starts,
        rows.columns,
        first,
        second,
        most_edges,
        sides,
        queues,
        np.empty(6, np.int64),
        out,
    )
    true = shortest_path(a, unweighted=True)[first, second].clip(max=kernels.APART)
    assert ((out == true) | ((out == kernels.FAR) & (most_edges < a.sum()))).all()
    assert not sides.any()


@given(graphs, st.sampled_from([4, 25]))
def test_page_ranks_are_the_largest_of_the_exact_ones(graph, room):
    a, rows, *_ = drawn(*graph)
    nodes, degrees = len(a), a.sum(axis=1).clip(1)
    state, starts = np.zeros((nodes, 3), np.float32), np.zeros(nodes + 1, np.uint32)
    found, values = np.zeros(nodes * room, np.uint32), np.zeros(nodes * room, np.float32)
    arguments = np.arange(nodes, dtype=np.uint32), 0.15, 1e-7, state, np.empty(nodes + 1, "u4")
    kernels.page_ranks(rows.starts, rows.columns, *arguments, starts, found, values)
    ranks = sparse.csr_array((values, found, starts), a.shape).toarray()
    exact = 0.15 * np.linalg.inv(np.eye(nodes) - 0.85 * a / degrees[:, None]) / np.sqrt(degrees)
    np.testing.assert_allclose(ranks, exact * (ranks > 0), atol=1e-4)
    lowest = np.where(ranks > 0, ranks, 1).min(axis=1, keepdims=True)
    assert (exact * (ranks == 0) <= (lowest if room < nodes else 0) + 1e-4).all()
    assert np.diff(starts).max() <= room
    assert not state.any()


@given(graphs)
def test_products_of_rows(graph):
    a, rows, first, second = drawn(*graph)
    x, y = np.random.default_rng(graph[0]).normal(size=(2, len(a), 21)).astype(np.float32)
    np.testing.assert_allclose(
        rows.dots(Rows(a * x[:, 0]), first, second), (a @ (a * x[:, 0]).T)[first, second], atol=1e-5
    )
    for at, width in enumerate((4, 21, 21)):
        one, other = x[first, :width], y[second, :width]
        dots, cosines, distances = (each[at] for each in products(x, y, first, second, (4, 99)))
        lengths = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
        np.testing.assert_allclose([dots, cosines * lengths], [(one * other).sum(1)] * 2, atol=1e-4)
        np.testing.assert_allclose(distances, np.square(one - other).sum(1), atol=1e-4)


def test_low_rank_factors_give_back_a_matrix_of_low_rank():
    random = np.random.default_rng(0)
    matrix = (random.normal(size=(40, 5)) @ random.normal(size=(5, 30))).astype(np.float32)
    left, sizes, right = low_rank(matrix, random.normal(size=(40, 8)).astype(np.float32))
    np.testing.assert_allclose(left * sizes @ right.T, matrix, atol=1e-3)
    np.testing.assert_allclose(sizes[:5], np.linalg.svd(matrix)[1][:5], rtol=1e-4)
