"""The same network as `egnas.nn.network`, step for step, on the kernels."""

import numpy as np

from egnas.core.genome import Genome
from egnas.core.job import Weights
from egnas.nn.fast.inputs import Block, Field
from egnas.nn.fast.layer import FastLayer
from egnas.nn.fast.parameters import PanelParameter, Parameter
from egnas.nn.fast.products import multiply
from egnas.nn.fast.tape import Tape, Value
from egnas.nn.shapes import layer_part

_FEATURE_WEIGHTS = ("layers.0.weight", "layers.0.self_weight")


class FastNetwork:
    def __init__(self, genome: Genome, weights: Weights, sparse_input: bool) -> None:
        self.genome = genome
        self.parameters = {
            name: PanelParameter(values, genome.layers[0].heads)
            if sparse_input and name in _FEATURE_WEIGHTS
            else Parameter(values)
            for name, values in weights.items()
        }
        self._layers = [
            FastLayer(genome, position, genes, layer_part(self.parameters, position))
            for position, genes in enumerate(genome.layers)
        ]
        self._head_groups = genome.head_groups()
        self._first_freed = 1 if genome.reads_first_output else 0

    def forward(self, tape: Tape, field: Field, labels: np.ndarray | None = None) -> Value:
        """`labels` are those shown to a network with `label_input`, a row per node of the graph."""
        blocks, layers, outputs = iter(field.blocks), self._layers, list[Value]()
        if self._head_groups and not tape.step:
            z, own, layers = self._second_projection(tape, field, next(blocks)), None, layers[1:]
        else:
            z, own = layers[0].project_features(tape, field, labels)
        for layer in layers:
            if outputs:
                z, own = layer.project_hidden(tape, field, outputs)
            outputs.append(layer.finish(tape, blocks, z, own, outputs))
            del z, own
            if not self.genome.jumping:
                # Only the first and the latest output are read again; free the others.
                del outputs[self._first_freed : -1]
        return outputs[-1]

    def keep(self) -> None:
        for parameter in self.parameters.values():
            parameter.keep()

    def kept(self) -> Weights:
        return {name: each.exported(each.kept) for name, each in self.parameters.items()}

    def _second_projection(self, tape: Tape, field: Field, block: Block) -> Value:
        """Take a few heads at a time through the first layer, so that they stay in the cache."""
        first, second = self._layers[:2]
        summed, units = None, first.genes.units
        for heads in self._head_groups:
            group = first.with_only(heads)
            z, _ = group.project_features(tape, field, None)
            rows = second.parameters["weight"].part(slice(heads.start * units, heads.stop * units))
            share = multiply(tape, group.finish(tape, iter([block]), z, None, []), rows).data
            summed = share if summed is None else np.add(summed, share, out=summed)
            del z
        assert summed is not None
        return Value(summed)
