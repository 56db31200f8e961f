"""Measurable properties of a problem, and what a genome will cost on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from egnas.core import structure
from egnas.core.genome import Genome
from egnas.core.problem import Problem

# Operations are counted in multiply-adds of a dense product. The other costs are their ratios
# to that one, as measured on the CPU kernels; `benchmarks/cost_model.py` checks them.
OPERATIONS_PER_SECOND = 4e10
GATHERED_VALUE = 4
SPARSE_ENTRY = 100
ELEMENTWISE_VALUE = 20
EDGE = 100
LAYER = 2e6
PARAMETER = 50
# A prediction first lays the graph out for the kernels.
LAYOUT, LAID_OUT_EDGE, LAID_OUT_ENTRY = 6e7, 1600, 300

# With no evidence, neighbours are taken to be alike: that is why most graphs are collected.
PRIOR_HOMOPHILY, PRIOR_EDGES = 0.7, 20


class Reach(NamedTuple):
    """How many nodes lie within some hops of a set, and how many edges those receive."""

    nodes: int
    edges: int


def reach_within(reaches: tuple[Reach, ...], hops: int) -> Reach:
    return reaches[min(hops, len(reaches) - 1)]


@dataclass(frozen=True)
class Profile:
    features: int
    classes: int
    parameters: Callable[[Genome], int]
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

    @classmethod
    def of(cls, problem: Problem, count_parameters: Callable[[Genome, int, int], int]) -> Self:
        graph, features = problem.graph, problem.graph.features
        return cls(
            features=graph.width,
            classes=problem.task.classes,
            parameters=lambda genome: count_parameters(genome, graph.width, problem.task.classes),
            entries=None if isinstance(features, np.ndarray) else features.nnz / graph.nodes,
            directed=graph.directed,
            label_rate=len(problem.train.nodes) / graph.nodes,
            homophily=_homophily(problem),
            whole=Reach(graph.nodes, graph.adjacency.nnz),
            around_train=_reaches(graph.adjacency, problem.train.nodes),
            around_validation=_reaches(graph.adjacency, problem.validation.nodes),
            is_featureless=graph.is_featureless,
        )

    def seen_by(self, genome: Genome) -> Self:
        """With the features that the genome adds."""
        if not genome.positional:
            return self
        entries = None if self.entries is None else self.entries + structure.WIDTH
        return replace(self, features=self.features + structure.WIDTH, entries=entries)

    def inference_seconds(self, genome: Genome) -> float:
        """For the whole graph. Seconds here are those of a typical core, not of a clock."""
        entries = self.whole.nodes * (self.entries or self.features / 8)
        layout = LAYOUT + LAID_OUT_EDGE * self.whole.edges + LAID_OUT_ENTRY * entries
        return (layout + self._operations(genome, (self.whole,))) / OPERATIONS_PER_SECOND

    def reaches(self, genome: Genome) -> tuple[tuple[Reach, ...], tuple[Reach, ...]]:
        """Those of a training pass, and of a validation pass."""
        train = (self.whole,) if genome.trains_on_every_node else self.around_train
        return train, (self.whole,) if genome.consistency else self.around_validation

    def epoch_seconds(self, genome: Genome) -> float:
        train, validation = self.reaches(genome)
        first, features = genome.layers[0], self.seen_by(genome).features
        update = PARAMETER * features * first.heads * first.units * (1 + first.self_weight)
        passes = 3 * self._operations(genome, train) + self._operations(genome, validation)
        return (passes + update) / OPERATIONS_PER_SECOND

    def _operations(self, genome: Genome, reaches: tuple[Reach, ...]) -> float:
        """Those of one forward pass."""
        within = partial(reach_within, reaches)
        total, hops, seen = 0.0, genome.reach, self.seen_by(genome)
        for position, layer in enumerate(genome.layers):
            units = self.classes if genome.is_last(position) else layer.units
            width, nodes = layer.heads * 16 * math.ceil(units / 16), within(hops).nodes
            if position == 0 and seen.entries is not None:
                product = seen.entries * (GATHERED_VALUE * width + SPARSE_ENTRY) * 0.7
            else:
                inputs = genome.hidden_input(position) if position else seen.features
                product = inputs * (max(layer.heads * units, 32) + ELEMENTWISE_VALUE / 2)
            if genome.merges_at(position) and genome.merge == "lstm":
                product += len(genome.merged()) * inputs * (6 * inputs + 30 * ELEMENTWISE_VALUE)
            passes = 1 + layer.self_weight + (layer.norm != "none") + (layer.residual != "none") / 2
            total += LAYER * passes + nodes * product * (1 + layer.self_weight)
            total += nodes * width * ELEMENTWISE_VALUE * passes
            if layer.passes_messages:
                hops -= 1
                gathers = {"gcn": 1, "const": 1.3, "gene-linear": 6}.get(layer.attention, 2.5)
                total += within(hops).edges * gathers * (GATHERED_VALUE * width + EDGE)
                if layer.aggregation == "mlp":
                    total += within(hops).nodes * (256 * width + 2000 * layer.heads)
            for _ in range(layer.hops):
                hops -= 1
                total += within(hops).edges * (GATHERED_VALUE * width + EDGE / 2) * 0.7
        return total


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
    nodes, labels = problem.train.nodes, problem.train.labels
    among = problem.graph.adjacency[nodes][:, nodes].tocoo()
    ends = (labels[end[among.row != among.col]] for end in (among.row, among.col))
    if problem.task.multi_label:
        ends = (each.argmax(axis=1) for each in ends)
    first, second = ends
    if not (edges := len(first)):
        return PRIOR_HOMOPHILY
    chance = np.square(np.bincount(np.append(first, second)) / (2 * edges)).sum()
    seen = ((first == second).mean() - chance) / (1 - chance) if chance < 1 else PRIOR_HOMOPHILY
    return float((seen * edges + PRIOR_HOMOPHILY * PRIOR_EDGES) / (edges + PRIOR_EDGES))
