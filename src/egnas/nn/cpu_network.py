"""A network on the CPU kernels."""

from dataclasses import replace

import numpy as np

from egnas.backends.cpu.inputs import Block, ReceptiveField
from egnas.backends.cpu.ops import CpuOps
from egnas.backends.cpu.parameters import PanelParameter, Parameter
from egnas.backends.cpu.pool import Pool
from egnas.backends.cpu.products import multiply
from egnas.backends.cpu.tape import Tape, Value
from egnas.backends.operators import ATTENTIONS
from egnas.backends.ops import BuiltLayer
from egnas.core.genome import Genome
from egnas.core.job import Weights
from egnas.nn.forward import built_layers, forward

_FEATURE_WEIGHTS = ("layers.0.weight", "layers.0.self_weight")


class CpuNetwork:
    def __init__(self, genome: Genome, weights: Weights, sparse_input: bool) -> None:
        self.genome = genome
        self.parameters = {
            name: PanelParameter(values, genome.layers[0].heads)
            if sparse_input and name in _FEATURE_WEIGHTS
            else Parameter(values)
            for name, values in weights.items()
        }
        self._layers = built_layers(genome, self.parameters)
        self._head_groups = genome.head_groups()

    def forward(self, tape: Tape, field: ReceptiveField, labels: np.ndarray | None = None) -> Value:
        """`labels` are those shown to a network with `label_input`, a row per node of the graph."""
        ops = CpuOps(tape, field, labels)
        if tape.step or not self._head_groups:
            return forward(ops, self.genome, self._layers)
        second = self._second_projection(tape, field, next(ops.blocks))
        return forward(ops, self.genome, self._layers[1:], (second, None))

    def hidden(self, field: ReceptiveField, labels: np.ndarray | None) -> np.ndarray:
        """What the last layer takes in."""
        return forward(CpuOps(Tape(Pool()), field, labels), self.genome, self._layers[:-1]).data

    def keep(self) -> None:
        for parameter in self.parameters.values():
            parameter.keep()

    def kept(self) -> Weights:
        return {name: each.exported(each.kept) for name, each in self.parameters.items()}

    def _second_projection(self, tape: Tape, field: ReceptiveField, block: Block) -> Value:
        """Take a few heads at a time through the first layer, so that they stay in the cache."""
        first, second = self._layers[:2]
        summed, units = None, first.genes.units
        for heads in self._head_groups:
            columns = slice(heads.start * units, heads.stop * units)
            ops = CpuOps(tape, field, blocks=iter([block]))
            hidden = forward(ops, self.genome, [_with_only(first, heads, columns)])
            share = multiply(tape, hidden, second.parameters["weight"].part(columns)).data
            summed = share if summed is None else np.add(summed, share, out=summed)
            del hidden
        assert summed is not None
        return Value(summed)


def _with_only(layer: BuiltLayer, heads: slice, columns: slice) -> BuiltLayer:
    """Some heads with their present weights, for a pass that does not train."""
    own = layer.parameters
    parts = {"weight": own["weight"].columns(columns), "bias": own["bias"].part(columns)}
    parts |= {name: own[name].part(heads) for name in ATTENTIONS[layer.genes.attention].by_head}
    fewer = replace(layer.genes, heads=heads.stop - heads.start)
    return BuiltLayer(fewer, layer.position, {**own, **parts})
