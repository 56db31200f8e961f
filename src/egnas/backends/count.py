"""The operations of one pass, only counted: the tensors' shapes, the work and the memory.

A value here is its width. Work is in multiply-adds of a dense product, and the other costs are
their ratios to that one, as measured on the CPU kernels. `benchmarks/estimates` checks both.
"""

import math

from egnas.backends.merges import MERGES
from egnas.backends.operators import AGGREGATIONS, ATTENTIONS, MLP_UNITS, NORMS, Shapes
from egnas.backends.ops import BuiltLayer
from egnas.core.genes import plugged_in
from egnas.core.genome import Genome
from egnas.core.profile import Reach, reach_within

GATHERED_VALUE, SPARSE_ENTRY, ELEMENTWISE_VALUE, EDGE, CALL = 4, 100, 20, 100, 2e6
GATHERS = {"gcn": 1, "const": 1.3, "gene-linear": 6}
# Rows are padded to whole vectors. The widest kind counts, so that every processor plans alike.
VECTOR = 16


class CountOps:
    def __init__(
        self,
        genome: Genome,
        widths: tuple[int, int, int],
        entries: float | None = None,
        reaches: tuple[Reach, ...] = (Reach(0, 0),),
        trains: bool = True,
    ) -> None:
        """`widths` are those of the features, the labels and the outputs.

        Sparse features have so many `entries` a node. `reaches` are around the pass's targets.
        """
        self.shapes: Shapes = {}
        self.work = 0.0
        # Per layer, the floats that it holds, and those of its output.
        self.floats: list[float] = []
        self.outputs: list[int] = []
        self._genome, self._entries, self._reaches, self._trains = genome, entries, reaches, trains
        (self._features, self._labels, self._last_units), self._hops = widths, genome.reach
        self._groups = [] if trains else genome.head_groups()
        self._merge_work = 0.0
        # Of the present layer: its units, its input's reach and that of its values now.
        self._units, self._before, self._now = 0, reaches[0], reaches[0]
        # Its columns that are worked on, and those held at a time: as they are, and in panels.
        self._padded = self._held = self._panels = 0

    def features(self, layer: BuiltLayer, node_dropout: float) -> int:
        self._begin(layer)
        if self._trains and node_dropout and not self._entries:
            self.floats[-1] += self._before.nodes * self._features
        return self._features

    def labels(self) -> int:
        return self._labels

    def merge(self, layer: BuiltLayer, kind: str, parts: list[int]) -> int:
        width = sum(parts) if kind == "concat" else parts[0]
        self._begin(layer)
        self._declare(layer, MERGES[kind].shapes(width))
        copies = {"concat": 0, "lstm": 20}.get(kind, 3)
        self.floats[-1] += self._before.nodes * width * copies * len(parts)
        if kind == "lstm":
            self._merge_work = len(parts) * width * (6 * width + 30 * ELEMENTWISE_VALUE)
        return width

    def dropout(self, layer: BuiltLayer, x: int) -> int:
        if len(self.floats) == layer.position:
            self._begin(layer)
        # Heads that go in groups never all stand side by side.
        if not (self._groups and layer.position == 1):
            self.floats[-1] += self._before.nodes * x
        return x

    def product(self, layer: BuiltLayer, x: int, weight: str) -> int:
        width = layer.genes.heads * self._units
        self._declare(layer, {weight: (x, width)})
        self.floats[-1] += self._now.nodes * self._held
        if weight == "label_weight":
            return width
        if layer.position == 0 and self._entries is not None:
            work = self._entries * (GATHERED_VALUE * self._padded + SPARSE_ENTRY) * 0.7
        else:
            work = x * (max(width, 32) + ELEMENTWISE_VALUE / 2)
        self.work += self._before.nodes * (work + self._merge_work)
        self._sweep(weight == "self_weight")
        return width

    def add(
        self,
        layer: BuiltLayer,
        x: int,
        earlier: int,
        shares: tuple[float, float] = (1.0, 1.0),
        in_place: bool = False,
    ) -> int:
        self._sweep(0 if in_place else 0.5)
        self.floats[-1] += self._now.nodes * self._held
        return x

    def messages(self, layer: BuiltLayer, x: int) -> int:
        genes, heads = layer.genes, self._held // self._units
        self._declare(layer, ATTENTIONS[genes.attention].shapes(genes.heads, self._units))
        self._declare(layer, AGGREGATIONS[genes.aggregation].shapes(genes.heads, self._units))
        nodes, edges = self._now = self._hop()
        gathers = GATHERS.get(genes.attention, 2.5)
        self.work += edges * gathers * (GATHERED_VALUE * self._padded + EDGE)
        is_scored = genes.attention not in ("gcn", "const")
        columns = _padded(heads) if is_scored else heads
        floats = nodes * self._held + self._before.nodes * 2 * columns * is_scored
        floats += edges * columns * (1 + self._trains + (genes.aggregation == "mean"))
        # Plain PyTorch holds several values for each edge, head and unit.
        floats += 6 * edges * self._held * len(plugged_in(genes))
        if genes.aggregation == "mlp":
            self.work += nodes * (2 * MLP_UNITS * self._padded + 2000 * genes.heads)
            floats += nodes * (self._held + MLP_UNITS * heads * self._trains)
        self.floats[-1] += floats
        return x

    def hops(self, layer: BuiltLayer, x: int) -> int:
        for _ in range(layer.genes.hops):
            self.work += self._hop().edges * (GATHERED_VALUE * self._padded + EDGE / 2) * 0.7
        self.floats[-1] += 2 * self._before.nodes * self._panels
        return x

    def average_heads(self, layer: BuiltLayer, x: int) -> int:
        return x // layer.genes.heads

    def activate(self, layer: BuiltLayer, x: int) -> int:
        has_norm = layer.genes.norm != "none"
        self._declare(layer, dict.fromkeys(("bias", *NORMS[layer.genes.norm].vectors), (x,)))
        self._sweep(has_norm)
        self.floats[-1] += self._now.nodes * self._held * has_norm
        if self._genome.residual(layer.position) == "none":
            # A link that the widths rule out counts too, as it did when stored runs were planned.
            idle = {"none": 0, "previous": 1, "initial": 3}[layer.genes.residual]
            self._sweep(0.5 * bool(idle))
            self.floats[-1] += self._now.nodes * self._held * idle
        self.outputs.append(self._now.nodes * self._held)
        return x

    def _begin(self, layer: BuiltLayer) -> None:
        genes, genome = layer.genes, self._genome
        self._units = self._last_units if genome.is_last(layer.position) else genes.units
        self._before = self._now = reach_within(self._reaches, self._hops)
        heads = self._groups[0].stop if self._groups and layer.position == 0 else genes.heads
        self._padded = genes.heads * _padded(self._units)
        self._held, self._panels = heads * self._units, heads * _padded(self._units)
        is_initial = genome.residual(layer.position) == "initial"
        self.floats.append(self._before.nodes * (self._panels + self._held * is_initial))
        self._sweep(1)

    def _sweep(self, passes: float) -> None:
        """Passes over the layer's values that do a little to each."""
        self.work += passes * (CALL + self._before.nodes * self._padded * ELEMENTWISE_VALUE)

    def _hop(self) -> Reach:
        self._hops -= 1
        return reach_within(self._reaches, self._hops)

    def _declare(self, layer: BuiltLayer, shapes: Shapes) -> None:
        self.shapes |= {f"{layer.place}.{name}": shape for name, shape in shapes.items()}


def _padded(count: int) -> int:
    return VECTOR * math.ceil(count / VECTOR)
