"""How a graph's values become a model's inputs, in training and ever after."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import PositiveFloat, ValidationError, model_validator
from scipy import sparse

from egnas.core.errors import InputError
from egnas.core.genome import Genome, TypedNetwork
from egnas.core.graph import Features, Graph, adjacency_of, stored_by_density
from egnas.core.pair_genome import PairNetwork
from egnas.core.problem import Labelled
from egnas.core.task import Task
from egnas.data import limits
from egnas.data.cells import quoted
from egnas.data.drift import GONE, Landmarks, linked_share, unlisted_share
from egnas.data.features.assembly import Block, side_by_side
from egnas.data.features.columns import encode_columns, fit_columns
from egnas.data.features.edge_leaks import EdgeLeaks, find_edge_leaks
from egnas.data.features.encoders import Encoder, Sentences
from egnas.data.features.leaks import LeakChecks
from egnas.data.features.matrix import MatrixEncoder
from egnas.data.features.sentences import fetch
from egnas.data.features.structure import StructureEncoder, id_hashes
from egnas.data.features.vectors import with_vectors_spread
from egnas.data.graphs.pooling import Pooling
from egnas.data.links.pairing import Pairing
from egnas.data.options import DataOptions
from egnas.data.raw import Layout, RawGraph, Stored
from egnas.data.relations.relations import Feature, Relations

# A weight this many times the mean is held there, so that sums stay finite in 32 bits.
HEAVIEST_WEIGHT = 1e12


class Span(NamedTuple):
    name: str
    columns: np.ndarray
    # A number is the position in a matrix of features.
    source: Encoder | Feature | int


class Encoding(Stored):
    layout: Layout
    directed: bool
    # What edge weights are divided by, so that they compare with a self-loop's 1.
    mean_weight: PositiveFloat | None
    columns: tuple[Encoder, ...]
    matrix: MatrixEncoder | None
    structure: StructureEncoder | None
    leaks: EdgeLeaks = EdgeLeaks()
    # The share of the nodes that were on an edge. Format 1 knows neither of these.
    linked: float | None = None
    landmarks: Landmarks | None = None
    # The share of the listed nodes' neighbours that the node table lacked.
    unlisted: float | None = None
    relations: Relations | None = None
    pairing: Pairing | None = None
    pooling: Pooling | None = None

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        if self.has_own_features == (self.structure is not None) and not self.layout.has_links:
            raise ValueError("expected either the graph's own features or structural ones")
        if self.pairing and max(self.pairing.own, default=-1) >= self.width:
            raise ValueError("its pairs read a feature that the nodes lack")
        if bool(self.pooling) != bool(self.layout.whole):
            raise ValueError("only whole graphs are pooled")
        return self

    @property
    def width(self) -> int:
        parts = *self.columns, self.matrix, self.structure, self.relations, self.pooling
        return sum(part.width for part in parts if part)

    def width_for(self, genome: Genome) -> int:
        if self.pairing and not isinstance(genome, PairNetwork):
            return self.pairing.width
        heard = (
            self.relations.messages if self.relations and isinstance(genome, TypedNetwork) else ()
        )
        return self.width + sum(each.width for each in heard)

    @property
    def has_own_features(self) -> bool:
        return bool(self.columns or self.matrix or self.relations or self.pooling)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @classmethod
    def from_dict(cls, stored: object) -> Self:
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "its top"
            raise InputError(
                f"the feature encoding is damaged at {place}: {fault['msg']}"
            ) from None

    def encode(
        self,
        graph: object = None,
        options: DataOptions | None = None,
        wants_labels: bool = False,
        keeps_tables: bool = False,
        is_whole: bool = True,
    ) -> tuple[Graph, RawGraph]:
        """A graph of the kind that the model was trained on, and its ids, notes and drift.

        Unless it `is_whole`, it is rows that are added to a graph, and need have no edge.
        """
        from egnas.data.read.sources import read_graph

        options = options or DataOptions()
        if options.directed and not self.directed:
            raise InputError("the model was trained without edge directions; leave out --directed")
        edge_filter = options.edge_filter or self.layout.edge_filter
        options = replace(options, directed=self.directed, edge_filter=edge_filter)
        wants = {"wants_labels": wants_labels, "keeps_tables": keeps_tables}
        raw = read_graph(graph, options, self.layout.model_copy(update=wants))
        if not is_whole and options.nodes is None:
            blank = np.zeros((len(raw.ids), self.width), np.float32)
            return Graph(blank, self.adjacency(self.leaks.removed_from(raw))), raw
        encoded = self._with_encoder(options.text_model).apply(raw)
        if self.pooling or not is_whole:
            return encoded, raw
        linked = linked_share(encoded, raw.listed or len(raw.ids))
        before = self.linked
        if before is None:
            before = bool(self.layout.endpoints and graph is None and options.edges is None)
        if before >= 0.5 and linked < GONE * before:
            raw.drift.append(
                f"{raw.name}: {'nearly ' * bool(linked)}none of its nodes is on an edge, and in "
                "training most were"
            )
        elif self._lacks_neighbours(encoded, raw):
            raw.drift.append(
                f"{raw.name}: most neighbours of its nodes have no row there, unlike in training. "
                "The answers depend on them, so add the new rows to the known ones"
            )
        elif not encoded.edges and not self.relations:
            raw.notes.append("The graph has no edges, so each node is scored on its own.")
        return encoded, raw

    def _lacks_neighbours(self, graph: Graph, raw: RawGraph) -> bool:
        if self.unlisted is None or self.unlisted > GONE or self.pairing or not raw.listed:
            return False
        reads_them = bool(self.columns or self.matrix)
        if self.layout.is_timed:
            reads_them = bool(
                self.relations and self.relations.reads_columns_of(self.layout.entity)
            )
        return reads_them and unlisted_share(graph, raw) > 0.5

    def _with_encoder(self, name: str | None) -> Self:
        """On another machine, the sentence encoder has to be fetched, or lies elsewhere."""
        if not name or not any(isinstance(each, Sentences) for each in self.columns):
            return self
        fetch(name)
        moved = {"encoder": name}
        columns = (
            e.model_copy(update=moved) if isinstance(e, Sentences) else e for e in self.columns
        )
        return self.model_copy(update={"columns": tuple(columns)})

    def recognises(self, graph: Graph) -> bool:
        """Whether the graph's ids mean the nodes that they meant in training."""
        return not self.landmarks or self.landmarks.are_in(graph)

    def adjacency(self, raw: RawGraph) -> sparse.csr_array:
        """Of edges that are free of `leaks`."""
        return _adjacency(raw, self.mean_weight, self.directed)

    def spans(self) -> list[Span]:
        """The features that each of the user's columns and each aggregate became."""
        widths = np.cumsum([0, *(each.width for each in self.columns)]).tolist()
        spans: list[Span] = []
        for each, start, end in zip(self.columns, widths, widths[1:], strict=False):
            # A text's words and its sentence vector follow each other.
            start = spans.pop().columns[0] if isinstance(each, Sentences) else start
            spans.append(Span(each.name, np.arange(start, end), each))
        start = widths[-1]
        for at in range(self.matrix.width if self.matrix else 0):
            spans.append(Span(f"feature {at}", np.array([start]), at))
            start += 1
        for feature in self.relations.features if self.relations else ():
            spans.append(Span(feature.words, start + np.arange(1 + feature.marks_missing), feature))
            start += 1 + feature.marks_missing
        return spans

    def apply(self, raw: RawGraph) -> Graph:
        """It fills `raw.drift`."""
        if not len(raw.ids):
            raise InputError(f"{raw.name} has no nodes; give them with --nodes")
        with ThreadPoolExecutor(1) as background:
            clean = self.leaks.removed_from(raw)
            links = background.submit(self.adjacency, clean)
            graph = self.assemble(raw, encode_columns(self.columns, raw), links.result())
        raw.drift += self.matrix.faults(raw) if self.matrix else ()
        if self.relations:
            return self.relations.added_to(graph, raw, self.relations.database(clean))
        return self.pooling.added_to(graph, raw) if self.pooling else graph

    def assemble(self, raw: RawGraph, blocks: list[Block], adjacency: sparse.csr_array) -> Graph:
        """It empties the list of the columns' `blocks`."""
        features: Features = np.zeros((len(raw.ids), 0), np.float32)
        if self.structure:
            features = self.structure.encode(adjacency, raw.ids)
        elif self.has_own_features:
            blocks += [self.matrix.encode(raw)] if self.matrix else []
            features = stored_by_density(side_by_side(blocks or [features], len(raw.ids)))
            blocks.clear()
        return Graph(
            features,
            adjacency,
            self.directed,
            id_hashes(raw.ids),
            not self.has_own_features,
            incidence=raw.incidence,
        )


def fit_encoding(
    raw: RawGraph,
    options: DataOptions,
    task: Task,
    known: Labelled,
    unlabelled: np.ndarray,
    classes: list[Any],
) -> tuple[Encoding, Graph]:
    """Adds each column's role and any warning to `raw`. The `known` labels only reveal leaks."""
    if options.text_model:
        fetch(options.text_model)
    checks = LeakChecks(task, known, unlabelled, classes)

    def fit_edges(own: RawGraph) -> tuple[EdgeLeaks, float | None, sparse.csr_array, list[str]]:
        leaks = (
            EdgeLeaks()
            if options.keep_leaks or raw.layout.whole
            else find_edge_leaks(own, checks.labels[0][0], unlabelled)
        )
        mean_weight = _mean_weight(clean := leaks.removed_from(own))
        return leaks, mean_weight, _adjacency(clean, mean_weight, options.directed), own.notes

    columns, blocks = [], []
    with ThreadPoolExecutor(1) as background:
        of_edges = background.submit(fit_edges, replace(raw, notes=[]))
        for described in map(with_vectors_spread, raw.tables):
            for encoders, own in fit_columns(described, checks.of(described), raw, options):
                columns += encoders
                blocks += own
        matrix, structure = MatrixEncoder.fit(raw), None
        leaks, mean_weight, adjacency, notes = of_edges.result()
    raw.notes += notes
    is_relational, pooling, finish = raw.layout.is_relational, None, None
    if raw.layout.whole:
        pooling, finish = Pooling.fit(raw, options, known, checks)
    # For links, what comes from the structure must come from the graph without the hidden edges.
    if not (columns or matrix or is_relational or raw.layout.has_links or pooling):
        structure = StructureEncoder.fit(adjacency)
        raw.notes.append("The nodes have no features, so theirs come from the graph's structure.")
    encoding = Encoding(
        layout=raw.layout,
        directed=options.directed,
        mean_weight=mean_weight,
        columns=tuple(columns),
        matrix=matrix,
        structure=structure,
        leaks=leaks,
        relations=Relations() if is_relational else None,
        pooling=pooling,
    )
    remedy = "leave out columns with --ignore"
    limits.refuse_past(limits.MAX_FEATURES, encoding.width, "features", raw.name, remedy)
    graph = encoding.assemble(raw, blocks, adjacency)
    if finish:
        return encoding, finish(graph)
    landmarks = None if raw.layout.is_timed else Landmarks.of(graph)
    seen = {"linked": linked_share(graph, raw.listed), "landmarks": landmarks}
    seen["unlisted"] = unlisted_share(graph, raw)
    return encoding.model_copy(update=seen), graph


def _mean_weight(raw: RawGraph) -> float | None:
    if raw.weights is None or not len(raw.weights):
        return None
    if not raw.weights.any():
        raise InputError(
            f"{raw.name}: every edge has the weight 0, which means no edge; give weights above 0, "
            f"or pass --ignore {quoted(raw.layout.weight)}"
        )
    return float((raw.weights / np.count_nonzero(raw.weights)).sum())


def _adjacency(raw: RawGraph, mean_weight: float | None, directed: bool) -> sparse.csr_array:
    weights = None
    if raw.weights is not None and mean_weight is not None:
        weights = (raw.weights / mean_weight).clip(max=HEAVIEST_WEIGHT)
    return adjacency_of(len(raw.ids), raw.senders, raw.receivers, weights, directed)
