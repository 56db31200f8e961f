"""One layer on the kernels: first its projection, then all the rest."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from egnas.core.genome import Genome, Layer
from egnas.nn.fast import dense, links
from egnas.nn.fast.bridge import through_torch
from egnas.nn.fast.inputs import Block, Field, SparseFeatures
from egnas.nn.fast.products import multiply
from egnas.nn.fast.projection import as_heads, as_matrix, project_sparse
from egnas.nn.fast.propagation import propagate
from egnas.nn.fast.tape import Tape, Value
from egnas.nn.merges import MERGES
from egnas.nn.operators import (
    ACTIVATIONS,
    AGGREGATIONS,
    ATTENTIONS,
    INITIAL_SHARE,
    NORMS,
    weight_share,
)

# The messages, and what each node keeps for itself.
Projected = tuple[Value, Value | None]


class FastLayer:
    def __init__(
        self, genome: Genome, position: int, genes: Layer, parameters: dict[str, Any]
    ) -> None:
        self.genome, self.position, self.genes = genome, position, genes
        self.parameters, self._place = parameters, f"layers.{position}"
        self._is_last, self._residual = genome.is_last(position), genome.residual(position)

    def with_only(self, heads: slice) -> "FastLayer":
        """A layer of some heads with their present weights, for a pass that does not train."""
        genes, parameters = self.genes, self.parameters
        columns = slice(heads.start * genes.units, heads.stop * genes.units)
        parts = {
            "weight": parameters["weight"].columns(columns),
            "bias": parameters["bias"].part(columns),
        }
        for name in ATTENTIONS[genes.attention].by_head:
            parts[name] = parameters[name].part(heads)
        fewer = replace(genes, heads=heads.stop - heads.start)
        return FastLayer(self.genome, self.position, fewer, parameters | parts)

    def project_features(self, tape: Tape, field: Field, labels: np.ndarray | None) -> Projected:
        genes, parameters, features = self.genes, self.parameters, field.features
        weights = [parameters[name] for name in ("weight", "self_weight") if name in parameters]
        node_dropout = self.genome.node_dropout
        projected: list[Value]
        if isinstance(features, SparseFeatures):
            masks = tape.mask(self._place, genes.dropout), tape.mask("nodes", node_dropout)
            projected = [project_sparse(tape, features, masks, weight) for weight in weights]
        else:
            x = dense.drop(tape, Value(features, False), field.node_ids, self._place, genes.dropout)
            x = dense.drop_rows(tape, x, field.node_ids, "nodes", node_dropout)
            projected = [multiply(tape, x, weight) for weight in weights]
        z = projected[0]
        if self.genome.label_input and labels is not None:
            shown = Value(labels[field.node_ids], needs_gradient=False)
            from_labels = multiply(tape, shown, parameters["label_weight"])
            z = links.add(tape, as_matrix(tape, z), from_labels, overwrites_x=True)
        return z, projected[1] if genes.self_weight else None

    def project_hidden(self, tape: Tape, field: Field, outputs: list[Value]) -> Projected:
        genes, parameters = self.genes, self.parameters
        x = outputs[-1]
        if self.genome.merges_at(self.position):
            parts = [outputs[at] for at in self.genome.merged()]
            x = MERGES[self.genome.merge].fast(tape, parts, parameters)
        x = dense.drop(tape, x, field.node_ids, self._place, genes.dropout)
        own = multiply(tape, x, parameters["self_weight"]) if genes.self_weight else None
        return x if self._residual == "initial" else multiply(tape, x, parameters["weight"]), own

    def finish(
        self,
        tape: Tape,
        blocks: Iterator[Block],
        out: Value,
        own: Value | None,
        outputs: list[Value],
    ) -> Value:
        """`outputs` are the earlier layers': the first one's first, and the latest last."""
        genes, parameters = self.genes, self.parameters
        if genes.passes_messages:
            out = self._pass_messages(tape, next(blocks), out)
        if self._residual == "initial":
            out = links.add(tape, out, outputs[0], (1 - INITIAL_SHARE, INITIAL_SHARE))
            product, share = multiply(tape, out, parameters["weight"]), weight_share(self.position)
            out = links.add(tape, product, out, (share, 1 - share), overwrites_x=True)
        if genes.hops:
            hops = [*islice(blocks, genes.hops)]
            out = propagate(tape, as_heads(tape, out, 1), hops, genes.hop_shares())
        out = as_matrix(tape, out)
        if own:
            out = links.add(tape, out, as_matrix(tape, own), overwrites_x=True)
        if self._is_last:
            out = dense.average_heads(tape, out, genes.heads)
        activation = ACTIVATIONS[genes.activation]
        out = NORMS[genes.norm].fast(tape, out, parameters, activation.kind)
        if not activation.has_kernel:
            out = through_torch(tape, lambda x, _: activation.plain(x), [out], {})
        return links.add(tape, out, outputs[-1]) if self._residual == "previous" else out

    def _pass_messages(self, tape: Tape, block: Block, x: Value) -> Value:
        genes, parameters = self.genes, self.parameters
        z, attention = as_heads(tape, x, genes.heads), ATTENTIONS[genes.attention]
        weights = attention.fast(tape, block, z, parameters)
        if not attention.by_degree:
            if tape.noise and genes.dropout:
                place = f"{self._place}.edges"
                weights = dense.drop(tape, weights, block.edge_ids, place, genes.dropout)
            if block.is_weighted:
                weights = dense.scale_rows(tape, weights, block.relative_weights)
        aggregation = AGGREGATIONS[genes.aggregation]
        if block.is_sample and aggregation.adds_up and not attention.is_normalised:
            weights = dense.scale_rows(tape, weights, block.inflation)
        return aggregation.fast(tape, block, z, weights, parameters)
