"""What a network for links reads in each step: a graph, and pairs that are missing from it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from egnas.backends.cpu.inputs import ReceptiveField, SparseFeatures
from egnas.core.errors import InputError
from egnas.core.graph import Graph
from egnas.core.memory import CACHED_GRAPH_BYTES
from egnas.core.noise import Noise
from egnas.core.pair_genome import NO_PAIRS
from egnas.core.pairs import GROUPS, OTHER_DEAL, RANDOM_DRAWS, KnownEdges, PairGraph
from egnas.core.problem import Problem
from egnas.estimators.network.fields import receptive_field
from egnas.nn.features import View

# A step hides so many groups, and learns from their pairs.
STEP_GROUPS = 2
KEPT_FIELDS = 6 * GROUPS


class Fields:
    """The whole graph as a network reads it, with some groups hidden."""

    def __init__(self, known: KnownEdges) -> None:
        size = known.nodes.nbytes + 16 * len(known.ends) + 700 * known.nodes.nodes
        self._known = known
        self._cached = lru_cache(KEPT_FIELDS if size <= CACHED_GRAPH_BYTES else 0)(self._field)
        self._features: dict[View, np.ndarray | SparseFeatures] = {}

    def of(self, view: View, depth: int, hidden: np.ndarray) -> ReceptiveField:
        return self._cached(view, depth, hidden.tobytes())

    def _field(self, view: View, depth: int, hidden: bytes) -> ReceptiveField:
        graph = view.of(self._known.graph_without(np.frombuffer(hidden, bool)))
        field = receptive_field(graph, np.arange(graph.nodes), depth)
        if view.structural or view.positional:
            return field
        self._features = {view: self._features.get(view, field.features)}
        return replace(field, features=self._features[view])


class Batches:
    """The steps take turns at the training groups. The validation edges stay hidden in all."""

    def __init__(self, problem: Problem, fields: Fields, view: View, depth: int) -> None:
        self.graph = graph = paired(problem.graph)
        train, hidden = problem.train, graph.known.hidden
        own, held = (np.unique(graph.groups[e.nodes]) for e in (train, problem.validation))
        own = own[own != OTHER_DEAL]
        # In a refit, the validation groups are training groups too.
        self._unseen = np.isin(np.arange(GROUPS), np.setdiff1d(held, own))
        self.validation = fields.of(view, depth, np.logical_or.reduce(hidden[held]))
        turns = [np.roll(own, -at)[:STEP_GROUPS] for at in range(len(own))]
        masks = [hidden[turn].any(axis=0) | self._unseen for turn in turns]
        built = {each.tobytes(): each for each in masks}
        field_of = {key: fields.of(view, depth, each) for key, each in built.items()}
        self._fields = [field_of[each.tobytes()] for each in masks]
        self._parts = [train.part(np.isin(graph.groups[train.nodes], turn)) for turn in turns]
        self._task = problem.task

    def examples(self, noise: Noise) -> tuple[ReceptiveField, np.ndarray, np.ndarray]:
        """The graph, the pairs' rows and their targets."""
        part = self._parts[turn := noise.epoch % len(self._parts)]
        return self._fields[turn], part.nodes, self._task.targets(part.labels)

    def drawn(self, noise: Noise) -> tuple[ReceptiveField, np.ndarray, np.ndarray]:
        """With new non-edges, and the pairs' ends in place of their rows."""
        field, rows, targets = self.examples(noise)
        edges, random = self.graph.ends[rows[targets[:, 0]]], np.random.default_rng(noise)
        others = self.graph.known.non_edges(RANDOM_DRAWS * len(edges), self._unseen, random)
        ends = np.vstack([edges, others])
        return field, ends, np.arange(len(ends))[:, None] < len(edges)


def paired(graph: Graph) -> PairGraph:
    if not isinstance(graph, PairGraph):
        raise InputError(NO_PAIRS)
    return graph
