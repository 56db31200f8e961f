"""The same network as `egnas.nn.network`, step for step, on the kernels."""

from egnas.core.genome import Genome
from egnas.core.job import Weights
from egnas.nn.fast import dense
from egnas.nn.fast.inputs import Block, Field, SparseFeatures
from egnas.nn.fast.parameters import PanelParameter, Parameter
from egnas.nn.fast.projection import project_sparse, split_heads
from egnas.nn.fast.tape import Tape, Value
from egnas.nn.operators import ACTIVATIONS, AGGREGATIONS, ATTENTIONS
from egnas.nn.shapes import layer_part


class FastNetwork:
    def __init__(self, genome: Genome, weights: Weights, sparse_input: bool) -> None:
        self.genome = genome
        self.parameters = {
            name: PanelParameter(values, genome.layers[0].heads)
            if sparse_input and name == "layers.0.weight"
            else Parameter(values)
            for name, values in weights.items()
        }
        self._layers = [layer_part(self.parameters, i) for i in range(len(genome.layers))]

    def forward(self, tape: Tape, field: Field) -> Value:
        features = field.features
        x = features if isinstance(features, SparseFeatures) else Value(features, False)
        for position, block in enumerate(field.blocks):
            x = out = self._layer(tape, block, x, position)
        return out

    def keep(self) -> None:
        for parameter in self.parameters.values():
            parameter.keep()

    def kept(self) -> Weights:
        return {name: each.exported(each.kept) for name, each in self.parameters.items()}

    def _layer(self, tape: Tape, block: Block, x: Value | SparseFeatures, position: int) -> Value:
        genes, parameters = self.genome.layers[position], self._layers[position]
        is_last = position == len(self._layers) - 1
        attention, place = ATTENTIONS[genes.attention], f"layers.{position}"

        if isinstance(x, SparseFeatures):
            units = len(parameters["bias"].data) if is_last else genes.units
            mask = tape.mask(place, genes.dropout)
            z = project_sparse(tape, x, mask, parameters["weight"], genes.heads, units)
        else:
            x = dense.drop(tape, x, block.node_ids, place, genes.dropout)
            z = split_heads(tape, dense.multiply(tape, x, parameters["weight"]), genes.heads)

        weights = attention.fast(tape, block, z, parameters)
        if not attention.by_degree:
            weights = dense.drop(tape, weights, block.edge_ids, f"{place}.edges", genes.dropout)
            if block.is_weighted:
                weights = dense.scale_rows(tape, weights, block.relative_weights)

        out = AGGREGATIONS[genes.aggregation].fast(tape, block, z, weights, parameters)
        if is_last:
            out = dense.average_heads(tape, out, genes.heads)
        return dense.activate(tape, out, parameters["bias"], ACTIVATIONS[genes.activation].kind)
