"""The same network as `egnas.nn.network`, step for step, on the kernels."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from egnas.core.genome import Genome
from egnas.core.job import Weights
from egnas.nn.fast import dense, links
from egnas.nn.fast.inputs import Block, Field, SparseFeatures
from egnas.nn.fast.parameters import PanelParameter, Parameter
from egnas.nn.fast.projection import as_heads, as_matrix, project_sparse
from egnas.nn.fast.propagation import propagate
from egnas.nn.fast.tape import Tape, Value
from egnas.nn.operators import (
    ACTIVATIONS,
    AGGREGATIONS,
    ATTENTIONS,
    INITIAL_SHARE,
    NORMS,
    weight_share,
)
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
        self._layers: list[dict[str, Any]] = [
            layer_part(self.parameters, position) for position in range(len(genome.layers))
        ]

    def forward(self, tape: Tape, field: Field, labels: np.ndarray | None = None) -> Value:
        """`labels` are those shown to a network with `label_input`, a row per node of the graph."""
        blocks, outputs = iter(field.blocks), list[Value]()
        for position, genes in enumerate(self.genome.layers):
            if position == 0:
                z, own = self._project_features(tape, field, labels)
            else:
                z, own = self._project_hidden(tape, field, outputs, position)
            if genes.passes_messages:
                z = self._pass_messages(tape, next(blocks), z, position)
            outputs.append(self._finish(tape, blocks, z, own, outputs))
            if not (self.genome.jumping or position < 2):
                # Only the first and the latest output are read again; free the others.
                outputs[-2] = outputs[0]
        return outputs[-1]

    def keep(self) -> None:
        for parameter in self.parameters.values():
            parameter.keep()

    def kept(self) -> Weights:
        return {name: each.exported(each.kept) for name, each in self.parameters.items()}

    def _project_features(
        self, tape: Tape, field: Field, labels: np.ndarray | None
    ) -> tuple[Value, Value | None]:
        """The messages, and what each node keeps for itself."""
        genes, parameters, features = self.genome.layers[0], self._layers[0], field.features
        weights = [parameters[name] for name in ("weight", "self_weight") if name in parameters]
        projected: list[Value]
        if isinstance(features, SparseFeatures):
            masks = (
                tape.mask("layers.0", genes.dropout),
                tape.mask("nodes", self.genome.node_dropout),
            )
            projected = [project_sparse(tape, features, masks, weight) for weight in weights]
        else:
            x = dense.drop(tape, Value(features, False), field.node_ids, "layers.0", genes.dropout)
            x = dense.drop_rows(tape, x, field.node_ids, "nodes", self.genome.node_dropout)
            projected = [dense.multiply(tape, x, weight) for weight in weights]
        z = projected[0]
        if self.genome.label_input and labels is not None:
            shown = Value(labels[field.node_ids], needs_gradient=False)
            from_labels = dense.multiply(tape, shown, parameters["label_weight"])
            z = links.add(tape, as_matrix(tape, z), from_labels)
        return z, projected[1] if genes.self_weight else None

    def _project_hidden(
        self, tape: Tape, field: Field, outputs: list[Value], position: int
    ) -> tuple[Value, Value | None]:
        genome, genes, parameters = (
            self.genome,
            self.genome.layers[position],
            self._layers[position],
        )
        jumps = genome.jumping and genome.is_last(position)
        x = links.side_by_side(tape, *outputs) if jumps else outputs[-1]
        x = dense.drop(tape, x, field.node_ids, f"layers.{position}", genes.dropout)
        own = dense.multiply(tape, x, parameters["self_weight"]) if genes.self_weight else None
        if genome.residual(position) == "initial":
            return x, own
        return dense.multiply(tape, x, parameters["weight"]), own

    def _pass_messages(self, tape: Tape, block: Block, x: Value, position: int) -> Value:
        genes, parameters = self.genome.layers[position], self._layers[position]
        z, attention = as_heads(tape, x, genes.heads), ATTENTIONS[genes.attention]
        weights = attention.fast(tape, block, z, parameters)
        if not attention.by_degree:
            place = f"layers.{position}.edges"
            weights = dense.drop(tape, weights, block.edge_ids, place, genes.dropout)
            if block.is_weighted:
                weights = dense.scale_rows(tape, weights, block.relative_weights)
        return AGGREGATIONS[genes.aggregation].fast(tape, block, z, weights, parameters)

    def _finish(
        self,
        tape: Tape,
        blocks: Iterator[Block],
        out: Value,
        own: Value | None,
        outputs: list[Value],
    ) -> Value:
        position = len(outputs)
        genes, parameters = self.genome.layers[position], self._layers[position]
        residual = self.genome.residual(position)
        if residual == "initial":
            out = links.add(tape, out, outputs[0], (1 - INITIAL_SHARE, INITIAL_SHARE))
            product, share = dense.multiply(tape, out, parameters["weight"]), weight_share(position)
            out = links.add(tape, product, out, (share, 1 - share))
        if genes.hops:
            hops = [*islice(blocks, genes.hops)]
            out = propagate(tape, as_heads(tape, out, 1), hops, genes.hop_shares())
        out = as_matrix(tape, out)
        if own:
            out = links.add(tape, out, as_matrix(tape, own))
        if self.genome.is_last(position):
            out = dense.average_heads(tape, out, genes.heads)
        out = NORMS[genes.norm].fast(tape, out, parameters, ACTIVATIONS[genes.activation].kind)
        return links.add(tape, out, outputs[-1]) if residual == "previous" else out
