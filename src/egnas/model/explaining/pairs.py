"""Explaining the score of a link."""

from dataclasses import replace

import numpy as np

from egnas.core.neighbourhood import overwritten, within
from egnas.model.explaining.cases import CAUSES, DRAWN, Case, Cause, Drawing
from egnas.model.explaining.columns import Columns
from egnas.model.pair_scores import PairScorer
from egnas.model.reading import Reading


class PairExplainer:
    """Each cause takes a pass over the whole graph, so few are tried."""

    def __init__(self, reading: Reading) -> None:
        self._raw, self._graph, self._scorer = reading.raw, reading.graph, PairScorer.of(reading)
        self._columns = Columns(reading.model.encoding, reading.raw, reading.graph.features, None)

    def case(self, pair: np.ndarray) -> Case:
        known, features = self._scorer.known, self._graph.features
        first, second = (np.setdiff1d(within(self._graph, end, 1), pair) for end in pair[:, None])
        near = np.union1d(first, second)
        # Common neighbours first, then those that lie on a path of three steps.
        on_paths = [self._graph.adjacency[near][:, other].sum(axis=1) for other in (second, first)]
        paths = np.where(np.isin(near, first), *on_paths)
        near = near[np.lexsort((-paths, ~(np.isin(near, first) & np.isin(near, second))))][:DRAWN]
        nodes = np.append(pair, near)
        names = dict(zip(nodes.tolist(), map(str, self._raw.ids[nodes]), strict=True))

        causes, graphs, at_an_end = [], [known], np.isin(known.ends, pair).any(axis=1)
        for node in near[:CAUSES].tolist():
            kept = ~(at_an_end & (known.ends == node).any(axis=1))
            is_common = node in first and node in second
            value = "of both" if is_common else f"of {names[pair[int(node in second)]]}"
            causes.append(Cause("neighbour", names[node], value, node=node))
            graphs.append(replace(known, ends=known.ends[kept], groups=known.groups[kept]))
        for end in pair[:, None]:
            for *_, swap in [*self._columns.swaps(end, 1)][:CAUSES]:
                causes.append(self._columns.cause(swap, names[end[0]]))
                changed = overwritten(features, end, swap.span.columns, swap.values[None])
                graphs.append(replace(known, nodes=replace(known.nodes, features=changed)))
        scores = [self._scorer.on(each).scores(pair[None]) for each in graphs]
        edges = nodes[np.array(self._graph.adjacency[nodes][:, nodes].nonzero()).T].tolist()
        drawn = {at: {"name": name, "is_example": at in pair} for at, name in names.items()}
        return Case(causes, np.array(scores), Drawing(drawn, [*{(min(e), max(e)) for e in edges}]))
