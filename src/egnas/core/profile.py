"""Measurable properties of a problem, and what a genome will cost on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from egnas.core import structure
from egnas.core.collection import Sizes, WholeGraphs
from egnas.core.genome import Genome, TypedNetwork
from egnas.core.graph import Graph
from egnas.core.pair_genome import with_pair_head
from egnas.core.pairs import PairGraph
from egnas.core.pooled_genome import with_pooling
from egnas.core.problem import Problem

# Operations are counted in multiply-adds of a dense product. The other costs are their ratios
# to that one, as measured on the CPU kernels; `backends/count.py` has most.
OPERATIONS_PER_SECOND = 4e10
PARAMETER = 50
# A prediction first lays the graph out for the kernels.
LAYOUT, LAID_OUT_EDGE, LAID_OUT_ENTRY = 6e7, 1600, 300

# With no evidence, neighbours are taken to be alike: that is why most graphs are collected.
PRIOR_HOMOPHILY, PRIOR_EDGES = 0.7, 20


class Reach(NamedTuple):
    """How many nodes lie within some hops of a set, and how many edges those receive."""

    nodes: int
    edges: int


class PassCost(NamedTuple):
    work: float
    # Of the layers' values, without the graph and the parameters.
    bytes: float


def reach_within(reaches: tuple[Reach, ...], hops: int) -> Reach:
    return reaches[min(hops, len(reaches) - 1)]


@dataclass(frozen=True)
class Profile:
    features: int
    outputs: int
    # Only a back end knows these, so whoever makes a profile hands them in.
    count_parameters: Callable[[Genome, int, int], int]
    pass_cost: Callable[..., PassCost]
    # Stored values per node, or None for dense features.
    entries: float | None
    directed: bool
    label_rate: float
    # How much more often than by chance an edge joins training nodes with one label, up to 1.
    homophily: float
    whole: Reach
    # By hops, up to where no further node is reached.
    around_train: tuple[Reach, ...]
    around_validation: tuple[Reach, ...]
    is_featureless: bool = False
    has_classes: bool = True
    folds: int = 1
    # Where nodes have times: how many edges bring them earlier labels.
    earlier_edges: int | None = None
    has_edge_labels: bool = False
    # That of `Graph.typed`.
    typed: Self | None = None
    # For links: how many pairs are examples, and the profile of the graph that networks read.
    pairs: int = 0
    linked: Self | None = None
    # Where the examples are whole graphs.
    pooled: Sizes | None = None

    @classmethod
    def of(
        cls,
        problem: Problem,
        count_parameters: Callable[[Genome, int, int], int],
        pass_cost: Callable[..., PassCost],
    ) -> Self:
        graph = problem.graph
        typed = graph.typed and replace(problem, graph=graph.typed)
        profile = cls(
            earlier_edges=None if graph.earlier is None else graph.earlier.nnz,
            typed=cls.of(typed, count_parameters, pass_cost) if typed else None,
            pooled=graph.collection.sizes if isinstance(graph, WholeGraphs) else None,
            has_edge_labels=graph.incidence is not None,
            features=graph.width,
            outputs=problem.task.outputs,
            count_parameters=count_parameters,
            pass_cost=pass_cost,
            entries=_entries(graph),
            directed=graph.directed,
            label_rate=len(problem.train.nodes) / graph.nodes,
            homophily=_homophily(problem),
            whole=Reach(graph.nodes, graph.adjacency.nnz),
            around_train=_reaches(graph.adjacency, problem.train.nodes),
            around_validation=_reaches(graph.adjacency, problem.validation.nodes),
            is_featureless=graph.is_featureless,
            has_classes=problem.task.has_classes,
            folds=problem.folds,
        )
        return profile._with_linked(graph) if isinstance(graph, PairGraph) else profile

    def _with_linked(self, graph: PairGraph) -> Self:
        nodes, edges = graph.known.nodes, len(graph.known.ends)
        whole = Reach(nodes.nodes, nodes.nodes + edges * (2 - nodes.directed))
        linked = replace(
            self,
            features=nodes.width,
            entries=_entries(nodes),
            directed=nodes.directed,
            is_featureless=nodes.is_featureless,
            whole=whole,
            around_train=(whole,),
            around_validation=(whole,),
            pairs=graph.nodes,
        )
        return replace(self, linked=linked)

    def adapted(self, genome: Genome) -> Genome:
        """What is trained when a strategy asks for `genome`, which need not know the task."""
        if self.pooled:
            return with_pooling(genome)
        own = self.linked or self
        return with_pair_head(genome, own.is_featureless) if own.pairs else genome

    def parameters(self, genome: Genome) -> int:
        genome = self.adapted(genome)
        return self.count_parameters(genome, self._of_graph(genome).features, self.outputs)

    def _of_graph(self, genome: Genome) -> Self:
        if self.linked and genome.layers:
            return self.linked
        return self.typed if self.typed and isinstance(genome, TypedNetwork) else self

    def seen_by(self, genome: Genome) -> Self:
        """With the features that the genome adds."""
        own = self._of_graph(genome)
        if not self.adapted(genome).positional or not genome.layers:
            return own
        entries = None if own.entries is None else own.entries + structure.WIDTH
        return replace(own, features=own.features + structure.WIDTH, entries=entries)

    def inference_seconds(self, genome: Genome) -> float:
        """For the whole graph. Seconds here are those of a typical core, not of a clock."""
        own = self._of_graph(genome)
        entries = own.whole.nodes * (own.entries or own.features / 8)
        layout = LAYOUT + LAID_OUT_EDGE * own.whole.edges + LAID_OUT_ENTRY * entries
        return (layout + self.folds * self.cost(genome, (own.whole,)).work) / OPERATIONS_PER_SECOND

    def reaches(self, genome: Genome) -> tuple[tuple[Reach, ...], tuple[Reach, ...]]:
        """Those of a training pass, and of a validation pass."""
        own = self._of_graph(genome)
        train = (own.whole,) if genome.trains_on_every_node else own.around_train
        return train, (own.whole,) if genome.consistency else own.around_validation

    def epoch_seconds(self, genome: Genome) -> float:
        train, validation = self.reaches(genome)
        if not genome.layers:
            return self.folds * self.cost(genome, train, trains=True).work / OPERATIONS_PER_SECOND
        first, features = genome.layers[0], self.seen_by(genome).features
        update = PARAMETER * features * first.heads * first.units * (1 + first.self_weight)
        passes = 3 * self.cost(genome, train).work + self.cost(genome, validation).work
        return self.folds * (passes + update) / OPERATIONS_PER_SECOND

    def cost(self, genome: Genome, reaches: tuple[Reach, ...], trains: bool = False) -> PassCost:
        """Of one forward pass."""
        return self.pass_cost(self.seen_by(genome), self.adapted(genome), reaches, trains)


def _entries(graph: Graph) -> float | None:
    return None if isinstance(graph.features, np.ndarray) else graph.features.nnz / graph.nodes


def _reaches(adjacency: sparse.csr_array, targets: np.ndarray) -> tuple[Reach, ...]:
    reached, degrees = np.zeros(adjacency.shape[0], bool), np.diff(adjacency.indptr)
    reaches: list[Reach] = []
    ring = targets
    # Long chains add little after the first few hops.
    while len(ring) and len(reaches) < 12:
        reached[ring] = True
        reaches.append(Reach(int(reached.sum()), int(degrees[reached].sum())))
        senders = np.zeros_like(reached)
        senders[adjacency[ring].indices] = True
        ring = np.flatnonzero(senders & ~reached)
    return tuple(reaches)


def _homophily(problem: Problem) -> float:
    nodes, strata = problem.train.nodes, problem.task.strata(problem.train.labels)
    among = problem.graph.adjacency[nodes][:, nodes].tocoo()
    first, second = (strata[end[among.row != among.col]] for end in (among.row, among.col))
    if not (edges := len(first)):
        return PRIOR_HOMOPHILY
    chance = np.square(np.bincount(np.append(first, second)) / (2 * edges)).sum()
    seen = ((first == second).mean() - chance) / (1 - chance) if chance < 1 else PRIOR_HOMOPHILY
    return float((seen * edges + PRIOR_HOMOPHILY * PRIOR_EDGES) / (edges + PRIOR_EDGES))
