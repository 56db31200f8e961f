"""The pairs that a search learns from and is tested on: edges, and non-edges drawn for them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from egnas.core.pairs import RANDOM_DRAWS, WALKED_DRAWS, KnownEdges
from egnas.data.links.paths import joined, thinned
from egnas.data.links.splits import TEST_GROUP, EdgeSplit
from egnas.tasks.links import CANDIDATE, EDGE, FURTHER, LABEL, NO_RANKING, RANDOM

# So many test edges are each ranked among at most so many other candidates.
RANKED_EDGES, CANDIDATES = 300, 50


class Examples(NamedTuple):
    """The edges come first, in the order of their rows, and then the non-edges that are scored."""

    ends: np.ndarray
    groups: np.ndarray
    labels: np.ndarray


def draw_examples(
    whole: KnownEdges, known: KnownEdges, rows: np.ndarray, split: EdgeSplit, seed: int
) -> Examples:
    """`known` lacks the test edges, which only the test's own non-edges avoid."""
    random, asked = np.random.default_rng(seed), np.flatnonzero(split.is_example)
    asked = asked[np.argsort(rows[asked])]
    parts = [_part(whole.ends[asked], split.groups[asked], EDGE)]
    graphs: dict[bytes, sparse.csr_array] = {}
    # The test draws last, so that its size changes no other draw.
    for group in np.unique(parts[0].groups).tolist():
        is_test, own = group == TEST_GROUP, np.flatnonzero(parts[0].groups == group)
        edges, view = whole if is_test else known, 0 if is_test else group
        unseen = np.append(split.unseen(view), [False] * is_test).astype(bool)
        if (key := known.hidden[view].tobytes()) not in graphs:
            visible = thinned(known, known.visible(known.hidden[view]))
            graphs = {key: joined(known.nodes.nodes, visible)}
        drawn = edges.non_edges(RANDOM_DRAWS * len(own), unseen, random)
        parts += [_part(drawn[: len(own)], group, RANDOM), _part(drawn[len(own) :], group, FURTHER)]
        if (graph := graphs[key]).nnz:
            # A walk starts where a random edge does, so that `PairGraph.nearness` can undo it.
            starts = random.choice(graph.indices, (2, round(WALKED_DRAWS * len(own))))
            near = np.vstack([_walked(graph, starts[at], 2 + at, random) for at in range(2)])
            parts.append(_part(near[edges.is_new(near, unseen)], group, FURTHER))
        if is_test:
            ranked = np.sort(random.permutation(own)[:RANKED_EDGES])
            parts[0].labels["ranking"][ranked] = np.arange(len(ranked))
            parts += _candidates(whole, graph, parts[0].ends, ranked, unseen, random)
    ends, groups, labels = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(labels["kind"], kind="stable")
    return Examples(ends[order], groups[order], labels[order])


def _part(
    ends: np.ndarray, groups: np.ndarray | int, kind: int, ranking: int = NO_RANKING
) -> Examples:
    labels = np.array([(kind, 0, 0, ranking)], LABEL).repeat(len(ends))
    return Examples(ends.astype(np.int32), np.broadcast_to(groups, len(ends)).astype("i1"), labels)


def _walked(
    graph: sparse.csr_array, starts: np.ndarray, steps: int, random: np.random.Generator
) -> np.ndarray:
    """Each start, which must be on an edge, and where a random walk leads from it."""
    at = starts
    for _ in range(steps):
        at = graph.indices[random.integers(graph.indptr[at], graph.indptr[at + 1])]
    return np.column_stack([starts, at])


def _candidates(
    whole: KnownEdges,
    graph: sparse.csr_array,
    ends: np.ndarray,
    ranked: np.ndarray,
    unseen: np.ndarray,
    random: np.random.Generator,
) -> Iterator[Examples]:
    """The nodes that short walks from an edge's source lead to, and random ones if few."""
    for number, (source, target) in enumerate(ends[ranked]):
        starts = np.full(
            2 * CANDIDATES * bool(graph.indptr[source + 1] - graph.indptr[source]), source
        )
        near = np.hstack([_walked(graph, starts, steps, random)[:, 1] for steps in (2, 3)])
        others = random.integers(whole.nodes.nodes, size=20 * CANDIDATES)
        found = np.append(random.permutation(near), others)
        found = found[np.sort(np.unique(found, return_index=True)[1])]
        pairs = np.column_stack([np.full(len(found), source), found])
        fits = whole.is_new(pairs, unseen) & (whole.kinds[found] == whole.kinds[target])
        yield _part(pairs[fits][:CANDIDATES], TEST_GROUP, CANDIDATE, number)
