"""What a back end supplies for a pass over a batch of graphs, and the one that only counts."""

import math
from typing import Literal, Protocol

from egnas.backends.count import ELEMENTWISE_VALUE, GATHERED_VALUE
from egnas.backends.operators import NORMS, Shapes
from egnas.backends.ops import BuiltLayer, Values
from egnas.core.collection import Sizes

# An array of a `Collection`, which leads from each row of one kind to a row of another.
type Link = Literal[
    "receivers", "owners", "message_owners", "node_kinds", "sources", "source_nodes", "source_edges"
]
type Input = Literal["nodes", "edges", "graphs"]
# The work of Python around one operation.
CALL = 3e5


class PooledOps(Protocol):
    def given(self, rows: Input) -> Values:
        """Their features. Those of nodes and of edges have a row for each kind."""

    def dense(
        self, layer: BuiltLayer, x: Values, weight: str, units: int, ends: str = ""
    ) -> Values:
        """A product. If it `ends` in "bias" that is added, and in "relu" it is rectified too."""

    def activate(self, layer: BuiltLayer, x: Values) -> Values: ...

    def dropout(self, layer: BuiltLayer, x: Values) -> Values: ...

    def add(self, layer: BuiltLayer, x: Values, earlier: Values) -> Values: ...

    def joined(self, parts: list[Values]) -> Values: ...

    def take(self, x: Values, link: Link) -> Values: ...

    def total(self, x: Values, link: Link) -> Values:
        """The transpose of `take`."""

    def pool(self, x: Values, kind: str, link: Link = "owners") -> Values:
        """The sum, mean or max over each graph."""

    def gin(self, x: Values, edges: Values) -> Values: ...

    def onward(self, x: Values) -> Values:
        """For each message, the sum of those into its sender, less the one from its receiver."""


class CountPooledOps:
    """A value is its rows and its width, for a batch of so many graphs."""

    def __init__(self, sizes: Sizes, descriptors: int, graphs: float) -> None:
        self.shapes: Shapes = {}
        self.work = self.floats = 0.0
        self._graphs, self._nodes = graphs, graphs * sizes.nodes
        self._messages = graphs * sizes.messages
        # A batch has a larger share of distinct rows than the whole.
        kinds = self._nodes * math.sqrt(sizes.distinct)
        self._rows = dict.fromkeys(("owners", "node_kinds"), self._nodes)
        self._rows |= dict.fromkeys(
            ("source_nodes", "source_edges"), min(2 * kinds, self._messages)
        )
        self._inputs = {
            "nodes": (kinds, sizes.features),
            "edges": (math.sqrt(self._messages), sizes.edge_features),
            "graphs": (graphs, descriptors),
        }

    def given(self, rows: Input) -> Values:
        return self._made(self._inputs[rows])

    def dense(
        self, layer: BuiltLayer, x: Values, weight: str, units: int, ends: str = ""
    ) -> Values:
        self.shapes[f"{layer.place}.{weight}"] = x[1], units
        self.shapes |= {f"{layer.place}.{weight}_bias": (units,)} if ends else {}
        self.work += (x[0] + ELEMENTWISE_VALUE) * x[1] * units * 0.85
        return self._made((x[0], units))

    def activate(self, layer: BuiltLayer, x: Values) -> Values:
        vectors = NORMS[layer.genes.norm].vectors
        self.shapes |= {f"{layer.place}.{name}": (x[1],) for name in ("bias", *vectors)}
        return self._made(x, passes=1 + 2 * bool(vectors))

    def dropout(self, layer: BuiltLayer, x: Values) -> Values:
        return self._made(x, passes=bool(layer.genes.dropout))

    def add(self, layer: BuiltLayer, x: Values, earlier: Values) -> Values:
        return self._made(x)

    def joined(self, parts: list[Values]) -> Values:
        return self._made((self._graphs, sum(width for _, width in parts)))

    def take(self, x: Values, link: Link) -> Values:
        return self._made((self._rows.get(link, self._messages), x[1]))

    def total(self, x: Values, link: Link) -> Values:
        return self._made((self._nodes, x[1]), passes=2)

    def pool(self, x: Values, kind: str, link: Link = "owners") -> Values:
        return self._graphs, self._made(x)[1]

    def gin(self, x: Values, edges: Values) -> Values:
        return self._made(x, passes=1 + self._messages / self._nodes)

    def onward(self, x: Values) -> Values:
        return self._made(x, passes=2)

    def _made(self, x: Values, passes: float = 1) -> Values:
        rows, width = x
        self.work += passes * rows * width * GATHERED_VALUE + bool(passes) * CALL
        self.floats += rows * width
        return rows, width
