"""From a graph's edges to a problem about pairs, and a holdout that no search sees."""

import time
from dataclasses import replace

import numpy as np
from scipy import sparse

from egnas.core.errors import InputError
from egnas.core.pairs import GROUPS, OTHER_DEAL, KnownEdges, PairGraph
from egnas.core.problem import Labelled, Problem
from egnas.data.dataset import Dataset
from egnas.data.encoding import Encoding, fit_encoding
from egnas.data.links.examples import draw_examples
from egnas.data.links.kinds import Kinds
from egnas.data.links.pairing import Pairing, distinct_edges, pair_graph
from egnas.data.links.paths import BASELINE, joined
from egnas.data.links.splits import (
    TEST_GROUP,
    VALIDATION_GROUP,
    dealt,
    edge_draws,
    goes_by_time,
    split_edges,
)
from egnas.data.options import DataOptions
from egnas.data.raw import PARTS, TEST, TRAIN, VALIDATION, Keys, RawGraph
from egnas.data.read.links import leave_out_degrees
from egnas.data.summary import Summary
from egnas.tasks import Links
from egnas.tasks.links import EDGE, RANDOM

CLASSES = ["linked"]
# For each edge.
FEW_CYCLES = 0.05
# A refit deals the edges anew unless the test took less than this share, and up to so many in all.
MISSED_SHARE, DEALT_EDGES, MOST_DEALS = 0.05, 25_000, 3


def load_links(raw: RawGraph, options: DataOptions, seed: int, earlier: Encoding | None) -> Dataset:
    """The pairs have no features yet; see `with_pair_features`."""
    task, nobody = Links(1, options.metric or Links.metric), Labelled(*np.zeros((2, 0), int))
    if not options.keep_leaks:
        leave_out_degrees(raw)
    if earlier:
        encoding, graph = earlier, earlier.apply(raw)
    else:
        unlabelled, unchecked = np.zeros(len(raw.ids), bool), replace(options, keep_leaks=True)
        encoding, graph = fit_encoding(raw, unchecked, task, nobody, unlabelled, CLASSES)
    rows = distinct_edges(raw, graph)
    if not (by_time := goes_by_time(raw, rows, options.split_by)) and raw.edge_times is not None:
        untimed = encoding.layout.model_copy(update={"edge_time": None, "clocks": {}})
        raw.edge_times, encoding = None, encoding.model_copy(update={"layout": untimed})
    split = split_edges(raw, graph, rows, by_time, seed)
    kinds = Kinds.fit(raw, np.column_stack([raw.senders[rows], raw.receivers[rows]]))
    pairing = encoding.pairing or Pairing.fit(graph, kinds, by_time)
    whole = pairing.known(raw, graph, rows, split.groups, split.hidden)
    if not whole.room.any():
        raise InputError(f"{raw.name}: no two nodes are of kinds that an edge joins")
    is_known = split.groups != TEST_GROUP
    known = replace(whole, ends=whole.ends[is_known], groups=split.groups[is_known])
    ends, groups, labels = draw_examples(whole, known, rows, split, seed)

    parts = np.select([groups == VALIDATION_GROUP, groups == TEST_GROUP], [VALIDATION, TEST], TRAIN)
    train, validation, test = (
        Labelled(own := np.flatnonzero(parts == part), labels[own])
        for part in (TRAIN, VALIDATION, TEST)
    )
    if not (len(train.nodes) and len(validation.nodes)):
        raise InputError(f"{raw.name}: too few new links come later; pass --split-by random")
    pairs = pair_graph(known, ends, groups % GROUPS, np.zeros((len(ends), 0), np.float32))
    counts = np.bincount(parts[labels["kind"] == EDGE], minlength=TEST + 1).tolist()
    _check_places(task.metric, min(filter(None, counts[VALIDATION:])))
    if _is_nearly_a_tree(whole):
        raw.notes.append(
            "The graph has next to no cycles, so a hidden edge leaves its ends apart, which gives "
            "it away. The scores say little about links that would close a cycle."
        )
    summary = Summary(
        name=raw.name,
        nodes=graph.nodes,
        edges=len(rows),
        directed=graph.directed,
        weighted=False,
        features=graph.width,
        split=dict(zip(PARTS, counts, strict=False)),
        classes=CLASSES,
        class_counts=[sum(counts[:TEST])],
        columns=sorted(raw.roles, key=lambda column: column.table == "edges"),
        notes=raw.notes,
        held_out="the latest" if by_time else "random" if raw.edge_parts is None else "the given",
    )
    shown = ends[labels["kind"] <= RANDOM].T
    return Dataset(
        Problem(pairs, task, train, validation),
        test,
        raw.ids,
        np.array(PARTS)[parts],
        CLASSES,
        encoding.model_copy(update={"pairing": pairing}),
        summary,
        drew_split=raw.edge_parts is None,
        drew_validation=raw.edge_parts is None or not (raw.edge_parts == VALIDATION).any(),
        is_ordered=by_time,
        keys=Keys(raw.as_given(shown[0]), targets=raw.as_given(shown[1])),
        all_edges=whole if np.mean(~is_known) >= MISSED_SHARE and not by_time else None,
    )


def _check_places(metric: str, non_edges: int) -> None:
    if int(metric.partition("@")[2] or 0) > non_edges:
        raise InputError(
            f"{metric} would always be 1, as the held-out edges are ranked against only "
            f"{non_edges:,} non-edges; ask for fewer places, or for another --metric"
        )


def _is_nearly_a_tree(edges: KnownEdges) -> bool:
    nodes, count = edges.nodes.nodes, len(edges.ends)
    if count > 2 * nodes:
        return False
    graph = joined(nodes, edges.ends)
    return (
        graph.nnz // 2 - nodes + sparse.csgraph.connected_components(graph)[0] < FEW_CYCLES * count
    )


def with_pair_features(dataset: Dataset, threads: int) -> Dataset:
    problem, pairs, pairing = dataset.problem, dataset.problem.graph, dataset.encoding.pairing
    assert isinstance(pairs, PairGraph) and pairing
    graph = pairing.described(pairs.known, pairs.ends, pairs.groups, threads)
    train, validation, test = (
        _completed(each, graph) for each in (problem.train, problem.validation, dataset.holdout)
    )
    pairing = pairing.model_copy(update={"width": graph.width})
    encoding = dataset.encoding.model_copy(update={"pairing": pairing})
    problem = Problem(graph, problem.task, train, validation)
    return replace(dataset, problem=problem, holdout=test, encoding=encoding)


def dealt_anew(dataset: Dataset, seed: int, threads: int, due: float | None) -> Problem | None:
    """For a refit: examples on a graph that has the test edges too, as the user's will.

    A small graph is dealt several times, which shows each edge in other surroundings. No deal
    but the first begins after it is `due`.
    """
    if not (edges := dataset.all_edges) or not (pairing := dataset.encoding.pairing):
        return None
    graphs, labels, rows = [], [], np.arange(len(edges.ends))
    for deal in range(np.clip(DEALT_EDGES // len(rows), 1, MOST_DEALS)):
        split = dealt(edge_draws(edges.nodes, edges.ends, seed + deal + 1), np.arange(1, GROUPS))
        known = replace(edges, groups=split.groups, hidden=split.hidden)
        ends, groups, own = draw_examples(known, known, rows, split, seed + deal + 1)
        graphs.append(pairing.described(known, ends, groups, threads))
        labels.append(own)
        if due is not None and time.monotonic() >= due:
            break
    groups = np.concatenate([each.groups for each in graphs])
    groups[graphs[0].nodes :] = OTHER_DEAL
    ends, features = np.vstack([e.ends for e in graphs]), np.vstack([e.features for e in graphs])
    graph = pair_graph(graphs[0].known, ends, groups, features)
    every = _completed(Labelled(np.arange(graph.nodes), np.concatenate(labels)), graph)
    is_held = groups == VALIDATION_GROUP
    return Problem(graph, dataset.problem.task, every.part(~is_held), every.part(is_held))


def _completed(part: Labelled, graph: PairGraph) -> Labelled:
    labels = part.labels.copy()
    labels["nearness"] = graph.nearness[part.nodes]
    labels["baseline"] = graph.features[part.nodes, BASELINE]
    return Labelled(part.nodes, labels)
