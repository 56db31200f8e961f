"""From what a user gave to a `Dataset`."""

from typing import Any

import numpy as np
import pyarrow as pa

from egnas.core.collection import WholeGraphs
from egnas.core.errors import InputError
from egnas.core.graph import Graph
from egnas.core.problem import Problem
from egnas.core.task import Task
from egnas.data.amounts import Amounts, training_amounts, wants_amounts
from egnas.data.dataset import Dataset, aggregates_of
from egnas.data.encoding import Encoding, fit_encoding
from egnas.data.features.edge_leaks import EdgeLeaks
from egnas.data.label_columns import LabelColumns, read_label_columns
from egnas.data.labels import positive_class, read_classes
from egnas.data.links.loading import load_links
from egnas.data.options import DataOptions
from egnas.data.raw import PARTS, TEST, TRAIN, VALIDATION, RawGraph
from egnas.data.read.database.schema import schema_lines
from egnas.data.read.sources import read_graph
from egnas.data.relations.preparation import prepare_search
from egnas.data.splits import AnyLabels, complete_split, split_order
from egnas.data.summary import TABLE_ORDER, Summary
from egnas.tasks import Classes, Numbers, SeveralLabels
from egnas.tasks.numbers import are_outliers


def load(
    graph: object = None,
    options: DataOptions | None = None,
    seed: int = 0,
    earlier: Encoding | None = None,
    workers: int = 1,
) -> Dataset:
    """Read a name, a path, a PyG `Data`, a NetworkX graph, or the tables in `options`.

    A resumed run keeps its `earlier` encoding, whatever this version would make of the columns.
    """
    options = options or DataOptions()
    dataset = _load(read_graph(graph, options, workers=workers), options, seed, earlier)
    # Arrow would otherwise keep the tables' memory for the whole search.
    pa.default_memory_pool().release_unused()
    return dataset


def _load(raw: RawGraph, options: DataOptions, seed: int, earlier: Encoding | None) -> Dataset:
    pa.default_memory_pool().release_unused()
    if raw.layout.has_links:
        return load_links(raw, options, seed, earlier)
    assert raw.labels is not None
    labels: AnyLabels
    if raw.label_columns:
        labels = read_label_columns(raw, options)
    elif wants_amounts(raw.labels, raw.parts, options):
        labels = training_amounts(raw.labels, len(raw.ids), options.unlabelled)
        none = None if options.unlabelled is None else str(options.unlabelled)
        raw.layout = raw.layout.model_copy(update={"unlabelled": none})
    else:
        labels = read_classes(raw.labels, raw.parts, len(raw.ids), options.unlabelled, raw.notes)
    order = split_order(raw, labels, options.split_by, seed)
    parts = complete_split(raw.parts, labels, seed, raw.labels.place, raw.notes, order)
    train, validation, test = (
        labels.of(np.flatnonzero(parts == part)) for part in (TRAIN, VALIDATION, TEST)
    )
    task, known = (
        _task_for(labels, train.labels, options),
        labels.of(np.flatnonzero(parts <= VALIDATION)),
    )
    if isinstance(task, Numbers) and len(far := known.labels[are_outliers(known.labels)]):
        raw.notes.append(
            f"{len(far):,} label(s), such as {far[0]:g}, lie far beyond the others. Training takes "
            "them as the nearest usual value, but a score counts them in full."
        )
    unlabelled = ~labels.is_labelled & (True if raw.parts is None else raw.parts != TEST)
    encoding, graph = fit_encoding(raw, options, task, known, unlabelled, labels.classes)
    pending = prepare_search(raw, encoding.leaks, unlabelled, options.keep_leaks)
    if pending is None:
        encoding = encoding.model_copy(update={"layout": encoding.layout.without_tables()})
    if earlier and earlier != encoding:
        features = [[each.name for each in both.columns] for both in (earlier, encoding)]
        if features[0] != features[1] or earlier.leaks != encoding.leaks:
            raw.notes.append("The run keeps the columns and edges that it began with.")
        encoding, graph = earlier, earlier.apply(raw)
    if encoding.leaks == EdgeLeaks() and not (raw.layout.has_tables or raw.incidence):
        _check_reach(graph, known.nodes, raw.name)
    examples = len(raw.keys.ids)
    tables = [
        *dict.fromkeys([*TABLE_ORDER[:2], raw.layout.entity, *TABLE_ORDER, *raw.layout.tables])
    ]

    summary = Summary(
        name=raw.name,
        **_sizes(graph),
        directed=encoding.directed,
        weighted=encoding.mean_weight is not None,
        features=graph.width,
        split=dict(
            zip(PARTS, np.bincount(parts[:examples], minlength=len(PARTS)).tolist(), strict=True)
        ),
        classes=labels.classes,
        class_counts=task.truth(known.labels).sum(axis=0).tolist() if task.has_classes else [],
        label_range=np.quantile(known.labels, [0, 0.5, 1]).tolist()
        if isinstance(task, Numbers)
        else None,
        columns=sorted(raw.roles, key=lambda column: [*tables, column.table].index(column.table)),
        notes=raw.notes,
        examples=examples if raw.examples else None,
        whole=raw.layout.whole,
        labels=[*raw.label_columns],
        schema=_schema_lines(raw),
        aggregates=aggregates_of(encoding),
    )
    problem = Problem(graph, task, train, validation)
    is_given = raw.parts is not None and ((raw.parts == VALIDATION) & labels.is_labelled).any()
    split, drawn = np.array(PARTS)[parts], (raw.parts is None, not is_given)
    # Folds of whole graphs keep the groups whole.
    is_ordered = order is not None and not raw.layout.whole
    rest = *drawn, is_ordered, raw.keys, None if earlier else pending
    kept = None, pending.database if pending else None, raw.members
    return Dataset(problem, test, raw.ids, split, labels.classes, encoding, summary, *rest, *kept)


def _sizes(graph: Graph) -> dict[str, Any]:
    if not isinstance(graph, WholeGraphs):
        return {"nodes": graph.nodes, "edges": graph.edges}
    collection = graph.collection
    edges = int((collection.senders <= collection.receivers).sum())
    return {"nodes": len(collection.owners), "edges": edges}


def _schema_lines(raw: RawGraph) -> list[str]:
    if not (raw.database and raw.examples):
        return []
    tables = raw.database.tables.items()
    sizes = {title: len(each.columns) or len(each) for title, each in tables}
    return schema_lines(raw.layout.tables, sizes)


def _task_for(labels: AnyLabels, train: np.ndarray, options: DataOptions) -> Task:
    if isinstance(labels, LabelColumns):
        return labels.task(train, options.metric)
    if isinstance(labels, Amounts):
        return Numbers.for_labels(train, options.metric)
    positive = positive_class(labels, options.positive)
    if labels.several:
        return SeveralLabels.for_labels(train, options.metric)
    return Classes.for_labels(train, len(labels.classes), options.metric, positive)


def _check_reach(graph: Graph, labelled: np.ndarray, name: str) -> None:
    """Edges that touch no labelled node nearly always mean that ids were misread."""
    if graph.edges and not graph.is_linked()[labelled].any():
        raise InputError(
            f"{name}: no labelled node is on any edge; write ids alike in the nodes and the "
            "edges, and name their columns with --id, --source and --target"
        )
