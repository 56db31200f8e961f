"""How whole graphs become a model's inputs, in training and ever after."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator
from scipy import sparse

from egnas.core.collection import Collection, WholeGraphs
from egnas.core.graph import Features, Graph, stored_by_density
from egnas.core.problem import Labelled
from egnas.data.features.assembly import Block, side_by_side
from egnas.data.features.columns import encode_columns, fit_columns
from egnas.data.features.encoders import Encoder
from egnas.data.features.leaks import LeakChecks
from egnas.data.features.scaling import fit_scales, scaled
from egnas.data.features.vectors import with_vectors_spread
from egnas.data.graphs.collecting import collection_of, molecule_collection, with_features
from egnas.data.graphs.measures import graph_measures, node_measures, statistics
from egnas.data.graphs.substructures import Found, colours_of, weisfeiler_lehman
from egnas.data.options import DataOptions
from egnas.data.raw import Described, RawGraph, RawMembers, Stored

ROUNDS = 3
# A feature with no more values than this has a say in a colour.
FEW_VALUES = 32
# So many of the commonest colours are features, as a network reads a code poorly as an amount.
MOST_COLOURS = 24
# So many of the fullest features of the nodes, and of the edges, are summed up for each graph.
SUMMED = 44, 12
SAMPLED_ROWS = 100_000
Hash = Annotated[int, Field(ge=0, lt=2**64)]


class MemberEncoding(Stored):
    """Of the nodes, or of the edges. The indices are those of their features."""

    columns: tuple[Encoder, ...] = ()
    discrete: tuple[NonNegativeInt, ...] = ()
    summed: tuple[NonNegativeInt, ...] = ()

    @model_validator(mode="after")
    def _check_indices(self) -> Self:
        if max((*self.discrete, *self.summed), default=-1) >= self.width:
            raise ValueError("it reads a feature that it lacks")
        return self

    @property
    def width(self) -> int:
        return sum(each.width for each in self.columns)

    @classmethod
    def fit(cls, columns: list[Encoder], features: Features, most: int) -> Self:
        rows = sparse.csc_array(features[:: features.shape[0] // SAMPLED_ROWS + 1])
        counts = [len(np.unique(each)) for each in np.split(rows.data, rows.indptr[1:-1])]
        discrete = np.flatnonzero(np.array(counts[: rows.shape[1]]) <= FEW_VALUES)
        summed = np.sort(np.argsort(-np.diff(rows.indptr), kind="stable")[:most])
        return cls(columns=(*columns,), discrete=(*discrete.tolist(),), summed=(*summed.tolist(),))

    def encode(self, rows: RawGraph) -> Features:
        if not len(rows.ids):
            return np.zeros((len(rows.ids), self.width), np.float32)
        return _joined(encode_columns(self.columns, rows), len(rows.ids))


class Pooling(Stored):
    # Molecules have features of their own, and so none of these three.
    nodes: MemberEncoding = MemberEncoding()
    edges: MemberEncoding = MemberEncoding()
    colours: tuple[Hash, ...] = ()
    usual_size: PositiveFloat = 1.0
    # Of the descriptors.
    centres: tuple[float, ...] = ()
    scales: tuple[PositiveFloat, ...] = ()
    substructures: tuple[Hash, ...] = ()

    @model_validator(mode="after")
    def _check_scales(self) -> Self:
        if len(self.centres) != len(self.scales):
            raise ValueError("expected a scale for each centre")
        return self

    @property
    def width(self) -> int:
        return len(self.centres)

    @classmethod
    def fit(
        cls, raw: RawGraph, options: DataOptions, known: Labelled, checks: LeakChecks
    ) -> tuple[Self, Callable[[Graph], WholeGraphs]]:
        """With what stands for `added_to` on these graphs."""
        pooling, features = cls(), []
        if raw.members:
            fitted = []
            for rows, owners, most in zip(*_members(raw), SUMMED, strict=True):
                described, columns, blocks = (
                    with_vectors_spread(rows.tables[0]),
                    list[Encoder](),
                    list[Block](),
                )
                if len(described.table):
                    for encoders, own in fit_columns(
                        described, checks.of(described, owners), rows, options
                    ):
                        columns, blocks = columns + encoders, blocks + own
                features.append(_joined(blocks, len(rows.ids)))
                fitted.append(MemberEncoding.fit(columns, features[-1], most))
            colours, counts = np.unique(_colours(fitted[0], features[0]), return_counts=True)
            common = colours[np.argsort(-counts, kind="stable")[: MOST_COLOURS * (len(counts) > 1)]]
            pooling = cls(nodes=fitted[0], edges=fitted[1], colours=common.tolist())
        collection, descriptors, found = pooling._collected(raw, features, options.directed)
        centres, scales = fit_scales(descriptors[known.nodes].T)
        learnt = {
            "usual_size": float(np.diff(collection.node_starts)[known.nodes].mean()),
            "centres": tuple(centres.tolist()),
            "scales": tuple(scales.tolist()),
            "substructures": tuple(found.commonest(known.nodes, len(raw.ids)).tolist()),
        }
        pooling = pooling.model_copy(update=learnt)
        return pooling, lambda graph: pooling._finished(graph, raw, collection, descriptors, found)

    def columns_in(self, members: RawMembers) -> list[tuple[str, str]]:
        """Those that it reads, each after "nodes" or "edges". A vector is one column."""
        found = (
            (part, table.named(each.name) or table.named(each.name.rpartition("[")[0]))
            for part, table in (("nodes", members.nodes), ("edges", members.edges))
            for each in getattr(self, part).columns
        )
        return [(part, name) for part, name in dict.fromkeys(found) if name]

    def added_to(self, graph: Graph, raw: RawGraph) -> WholeGraphs:
        """`graph` has the features of the examples' own columns."""
        members = (
            zip((self.nodes, self.edges), _members(raw)[0], strict=True) if raw.members else ()
        )
        features = [encoding.encode(rows) for encoding, rows in members]
        return self._finished(graph, raw, *self._collected(raw, features, graph.directed))

    def _collected(
        self, raw: RawGraph, features: list[Features], directed: bool
    ) -> tuple[Collection, np.ndarray, Found]:
        if raw.molecules:
            collection, found = molecule_collection(raw.molecules)
            descriptors = np.nan_to_num(raw.molecules.descriptors, nan=np.nan).clip(-1e30, 1e30)
            return collection, descriptors, found
        assert raw.members
        order, edges = raw.members.owners.argsort(kind="stable"), _dense(features[1])
        nodes, ends = features[0][order], order.argsort()[raw.members.ends]
        sizes = np.bincount(raw.members.owners, minlength=len(raw.ids))
        collection = collection_of(sizes, ends, edges, directed)
        colours, measures = _colours(self.nodes, nodes), node_measures(collection)
        # With directions, an edge's features stand twice. The last of each set marks the edge.
        marked = np.array([*self.edges.discrete, self.edges.width])
        marked = np.append(marked, marked + self.edges.width + 1) if directed else marked
        edge_colours = colours_of(collection.edge_features[:, marked])
        of_nodes = np.hstack([_dense(nodes[:, [*self.nodes.summed]]), measures])
        of_edges = collection.edge_features[:, [*self.edges.summed]][collection.kinds]
        descriptors = [
            graph_measures(collection),
            statistics(of_nodes, collection.node_starts),
            statistics(of_edges, collection.starts[collection.node_starts]),
        ]
        ticks = colours[:, None] == np.array(self.colours, np.uint64)
        added = [ticks.astype(np.float32), (measures / 2).astype(np.float32)]
        collection = with_features(collection, _joined([nodes, *added], len(order)))
        found = weisfeiler_lehman(collection, colours, edge_colours, ROUNDS)
        return collection, np.hstack(descriptors).round(9), found

    def _finished(
        self, graph: Graph, raw: RawGraph, collection: Collection, described: Any, found: Found
    ) -> WholeGraphs:
        own = scaled(described, np.array(self.centres), np.array(self.scales))
        return WholeGraphs(
            np.ascontiguousarray(np.hstack([graph.dense_features(), own])),
            graph.adjacency,
            id_hashes=graph.id_hashes,
            collection=replace(collection, usual_size=self.usual_size),
            substructures=found.matrix(np.array(self.substructures, np.uint64), graph.nodes),
            groups=np.arange(graph.nodes) if raw.groups is None else raw.groups,
        )


def _members(raw: RawGraph) -> tuple[list[RawGraph], list[np.ndarray]]:
    """The nodes and the edges, each as the nodes of a graph that shares the notes; their graphs."""
    members = raw.members
    assert members
    owners = [members.owners, members.owners[members.ends[0]]]
    listed = np.arange(len(members.nodes)) if members.listed is None else members.listed
    tables = (
        Described("nodes", members.nodes, listed, "nodes"),
        Described("edges", members.edges, np.arange(len(members.edges)), "edges"),
    )
    pairs = zip(owners, tables, strict=True)
    return [replace(raw, ids=np.arange(len(own)), tables=[table]) for own, table in pairs], owners


def _colours(encoding: MemberEncoding, features: Features) -> np.ndarray:
    return colours_of(features[:, [*encoding.discrete]])


def _joined(blocks: list[Block], rows: int) -> Features:
    blocks = [each for each in blocks if each.shape[1]]
    return stored_by_density(side_by_side(blocks, rows)) if blocks else np.zeros((rows, 0), "f4")


def _dense(features: Features) -> np.ndarray:
    return features if isinstance(features, np.ndarray) else features.toarray()
