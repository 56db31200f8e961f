"""Many changes to one node's neighbourhood, scored in one pass over copies of it."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import sparse

from egnas.core.genome import TypedNetwork
from egnas.core.graph import Floats, Graph
from egnas.core.job import fits_of
from egnas.core.neighbourhood import hops_read, part_of, repeated, within, without_edges
from egnas.estimators import predict
from egnas.model.explaining.columns import Swap
from egnas.model.reading import Reading

# Other values for a column, or the neighbour whose edges to the node are removed.
Change = Swap | int
# The nodes of all copies in a pass: one that is exact, and one that only ranks the changes.
EXACT_NODES, ROUGH_NODES = 100_000, 8000
ROUGH_HOPS = 3


def changed_logits(reading: Reading, node: int, changes: list[Change], is_rough: bool) -> Floats:
    """The node's own, then those after each change. What comes of the structure stays as it is.

    A rough pass reads the nearest nodes alone, with each member's first fit.
    """
    task, every = reading.model.task, [node, *changes]
    needed = [each.rows if isinstance(each, Swap) else np.array([each]) for each in every]
    positional = any(each.genome.positional for each in reading.members)

    @cache
    def batches(is_typed: bool, hops: int) -> list[tuple[Graph, np.ndarray, np.ndarray]]:
        graph = reading.graph.typed if is_typed else reading.graph
        assert graph
        most = ROUGH_NODES // len(every) if is_rough else graph.nodes
        nodes = np.unique(np.concatenate([within(graph, needed[0], hops, most)[:most], *needed]))
        part, step = part_of(graph, nodes, positional and not is_typed), EXACT_NODES // len(nodes)
        groups = (every[at : at + step + 1] for at in range(0, len(every), step + 1))
        return [_copies(part, nodes, node, group) for group in groups]

    def logits_of(position: int) -> Floats:
        member = reading.model.members[position]
        genome, weights = member.genome, member.weights
        if getattr(genome, "edge_history", 0):
            return np.zeros((len(every), task.outputs), np.float32)
        is_typed, found = isinstance(genome, TypedNetwork), []
        hops = hops_read(genome, is_typed or reading.graph.directed)
        own = fits_of(weights)[0] if is_rough else weights
        for graph, nodes, rows in batches(is_typed, min(hops, ROUGH_HOPS) if is_rough else hops):
            known = None if is_typed else reading.known and reading.known.part(nodes)
            graph = replace(graph, typed=graph) if is_typed else graph
            found.append(predict(genome, own, graph, task, "cpu", known, rows))
        return np.vstack(found)

    return reading.ensemble.logits(logits_of)


def _copies(
    part: Graph, nodes: np.ndarray, node: int, changes: list[Change]
) -> tuple[Graph, np.ndarray, np.ndarray]:
    """The graph of the copies, the node that each of its nodes stands for, and `node`'s copies."""
    many, starts = repeated(part, len(changes)), np.arange(len(changes)) * part.nodes
    rows, cuts, cells = starts + nodes.searchsorted(node), [], []
    for start, row, change in zip(starts, rows, changes, strict=True):
        if isinstance(change, Swap):
            at = start + nodes.searchsorted(change.rows)[:, None]
            cells.append(
                [e.ravel() for e in np.broadcast_arrays(at, change.span.columns, change.values)]
            )
        else:
            cuts.append((row, start + nodes.searchsorted(change)))
    changed = without_edges(many, np.array(cuts, int).reshape(-1, 2).T)
    if cells:
        *places, values = map(np.concatenate, zip(*cells, strict=True))
        if isinstance(features := changed.features, np.ndarray):
            features[*places] = values
        else:
            old, new = (
                sparse.csr_array((e, places), features.shape) for e in (features[*places], values)
            )
            changed = replace(changed, features=sparse.csr_array(features - old + new))
    return changed.placed_at(many.positions()), np.tile(nodes, len(changes)), rows
