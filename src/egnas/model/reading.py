"""A user's data as a model reads it, with the ensemble that it has the inputs for."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from egnas.core.errors import InputError
from egnas.core.genome import IDS, LABELS, TypedNetwork
from egnas.core.graph import Floats, Graph
from egnas.core.neighbourhood import hops_read, part_of, within
from egnas.core.task import Task
from egnas.data import DataOptions
from egnas.data.drift import OTHER_GRAPH
from egnas.data.labels import known_labels
from egnas.data.raw import Keys, RawGraph
from egnas.data.summary import without_control_codes
from egnas.estimators import predict, warm_up
from egnas.estimators.known_labels import KnownLabels, label_scale
from egnas.model import stored_labels
from egnas.model.ensemble import Ensemble, Member, combined
from egnas.options import with_keywords

if TYPE_CHECKING:
    from pandas import DataFrame

    from egnas.data.read.chosen import ExampleIndex
    from egnas.model.model import Model

# A neighbourhood with more than this share of the nodes is not worth cutting out.
LARGEST_PART = 0.4


@dataclass(frozen=True)
class Reading:
    model: "Model"
    raw: RawGraph
    graph: Graph
    # The ensembles that can do with the graph's ids, the best first.
    able: list[Ensemble]
    known: KnownLabels | None
    # The factor on the known labels, where it follows their share of the nodes.
    scale: float | None = None

    @property
    def ensemble(self) -> Ensemble:
        return next(each for each in self.able if self.known or LABELS not in each.needs)

    @property
    def members(self) -> list[Member]:
        pairs = zip(self.model.members, self.ensemble.weights, strict=True)
        return [member for member, weight in pairs if weight]

    @cached_property
    def index(self) -> "ExampleIndex":
        from egnas.data.read.chosen import ExampleIndex

        return ExampleIndex(self.raw.keys)

    @cached_property
    def labelled(self) -> int:
        return int(np.count_nonzero(self.known.groups)) if self.known else 0

    def warm_up(self) -> None:
        """Pay for what the first prediction would have to make of the whole graph."""
        _ = (
            self.index,
            self.labelled,
            self.graph.weighted_degrees,
            within(self.graph, np.arange(1), 0),
        )
        for member in self.members:
            warm_up(member.genome)

    def is_local(self, rows: np.ndarray) -> bool:
        """Whether these nodes' answers depend on a small part of the graph."""
        hops = max(hops_read(each.genome, self.graph.directed) for each in self.members)
        return not self.graph.incidence and _small_part(self.graph, rows, hops) is not None

    def table(self, keys: Keys, logits: Floats) -> "DataFrame":
        from egnas.model.predictions import prediction_table

        task, classes = self.model.task, self.model.classes
        return prediction_table(keys, task.expected(logits), self.ensemble.deciding(task), classes)

    def logits(self, rows: np.ndarray, device: str = "cpu") -> Floats:
        """Of some nodes, from their neighbourhoods. The caller holds BLAS to one thread."""
        members, task = self.model.members, self.model.task
        return self.ensemble.logits(
            lambda at: local_logits(members[at], self.graph, task, self.known, rows, device)
        )


def local_logits(
    member: Member,
    graph: Graph,
    task: Task,
    known: KnownLabels | None,
    rows: np.ndarray,
    device: str = "cpu",
) -> Floats:
    genome, seen = member.genome, graph.seen_by(member.genome)
    # Pairs, whole graphs and labelled edges read more than their nodes hold.
    if type(graph) is Graph and graph.incidence is None:
        nodes = _small_part(seen, rows, hops_read(genome, seen.directed))
        if nodes is not None:
            graph, rows = part_of(seen, nodes, genome.positional), nodes.searchsorted(rows)
            if isinstance(genome, TypedNetwork):
                graph, known = replace(graph, typed=graph), None
            known = known and known.part(nodes)
    return predict(genome, member.weights, graph, task, device, known, rows)


def _small_part(graph: Graph, rows: np.ndarray, hops: int) -> np.ndarray | None:
    """The nodes within so many hops, rising. None if they are too many to be worth cutting out."""
    most = LARGEST_PART * graph.nodes
    nodes = within(graph, rows, hops, most)
    return np.sort(nodes) if len(nodes) <= most else None


def read(model: "Model", source: Any, data: DataOptions, keeps_tables: bool = False) -> Reading:
    """Its notes and faults are in `raw`, for `report`."""
    encoding, able = model.encoding, model.ensembles
    reads_labels = any(LABELS in each.needs for each in able)
    graph, raw = encoding.encode(source, data, reads_labels, keeps_tables)
    by_position = encoding.structure is not None
    if (IDS in model.needs or by_position) and not encoding.recognises(graph):
        able = [] if by_position else [e for e in able if IDS not in e.needs]
        if able:
            raw.notes.append(f"As {OTHER_GRAPH}, members that need no ids score it.")
        else:
            raw.drift.append(f"{raw.name}: the model knows nodes by id, and {OTHER_GRAPH}")
    able = able or model.ensembles
    known, scale = _known(model, graph, raw) if LABELS in able[0].needs else (None, None)
    return Reading(model, raw, graph, able, known, scale)


def show_note(line: str) -> None:
    print(with_keywords(line), file=sys.stderr)


def report(raw: RawGraph, options: dict[str, Any], note: Callable[[str], None]) -> None:
    """Stop at a fault, unless `anyway`, and show the notes, unless `quiet`."""
    if raw.drift and not options.get("anyway"):
        more = f" (and {len(raw.drift) - 1} more such faults)" if raw.drift[1:] else ""
        raise InputError(f"{raw.drift[0]}{more}; mend the input, or pass --anyway to score it")
    for line in () if options.get("quiet") else [*raw.notes, *(f"{e}." for e in raw.drift)]:
        note(f"Note: {without_control_codes(line)}")


def _known(model: "Model", graph: Graph, raw: RawGraph) -> tuple[KnownLabels | None, float | None]:
    task = model.task
    if model.stored_labels:
        found, weights = model.stored_labels.found_in(raw.ids, task), model.ensembles[0].weights
        blind = combined(weights, (member.logits(graph, task) for member in model.members))
        if stored_labels.agree(found, blind, task):
            # Format 1 showed a node its own label.
            groups = np.zeros(graph.nodes, int)
            return KnownLabels.of(graph, task, found)._replace(groups=groups), None
        raw.notes.append("The labels that the model holds are not this graph's, and are unused.")
    given = known_labels(replace(raw, parts=None) if model.refit else raw, model.classes, task)
    # How many labels come later must not change an example's answer.
    if graph.earlier is not None and raw.labels:
        if not len(given.nodes):
            raw.notes.append("No labels are given. The model does better with earlier ones.")
        return KnownLabels.of(graph, task, given), None
    share = len(given.nodes) / graph.nodes
    if share and (scale := label_scale(share, model.label_share or share)):
        return KnownLabels.of(graph, task, given, scale), scale
    raw.notes.append(
        f"{'Too few' if share else 'No'} labels are given, so the nodes are scored without "
        "their neighbours' labels. The model does better with those in the label column."
    )
    return None, None
