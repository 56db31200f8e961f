"""What a genome means: its network's forward pass, over the operations of any back end."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from egnas.backends.ops import BuiltLayer, Ops, Values
from egnas.core.genome import Genome
from egnas.core.job import layer_part

# What the first layer's output counts in a layer with an initial residual, as in GCNII.
INITIAL_SHARE = 0.1

# What a layer sends to a node's neighbours, and what the node keeps for itself.
Projected = tuple[Values, Values | None]


def built_layers(genome: Genome, parameters: Mapping[str, Any]) -> list[BuiltLayer]:
    layers = enumerate(genome.layers)
    return [BuiltLayer(genes, at, layer_part(parameters, at)) for at, genes in layers]


def forward(
    ops: Ops, genome: Genome, layers: Sequence[BuiltLayer], first: Projected | None = None
) -> Values:
    """A caller that has the projection of the first of these `layers` gives it."""
    outputs: list[Values] = []
    for layer in layers:
        projected = first or project(ops, genome, layer, outputs)
        outputs.append(finish(ops, genome, layer, projected, outputs))
        first = None
        del projected
        if not genome.jumping:
            # Only the first and the latest output are read again; free the others.
            del outputs[genome.reads_first_output : -1]
    return outputs[-1]


def project(ops: Ops, genome: Genome, layer: BuiltLayer, outputs: list[Values]) -> Projected:
    """`outputs` are the earlier layers': the first one's first, and the latest last."""
    if layer.position == 0:
        x = ops.features(layer, genome.node_dropout)
    elif genome.merges_at(layer.position):
        merged = ops.merge(layer, genome.merge, [outputs[at] for at in genome.merged()])
        x = ops.dropout(layer, merged)
    else:
        x = ops.dropout(layer, outputs[-1])
    own = ops.product(layer, x, "self_weight") if layer.genes.self_weight else None
    if genome.residual(layer.position) != "initial":
        x = ops.product(layer, x, "weight")
    if layer.position == 0 and genome.label_input:
        x = ops.add(layer, x, ops.product(layer, ops.labels(), "label_weight"), in_place=True)
    return x, own


def finish(
    ops: Ops, genome: Genome, layer: BuiltLayer, projected: Projected, outputs: list[Values]
) -> Values:
    (x, own), genes, residual = projected, layer.genes, genome.residual(layer.position)
    if genes.passes_messages:
        x = ops.messages(layer, x)
    if residual == "initial":
        x = ops.add(layer, x, outputs[0], (1 - INITIAL_SHARE, INITIAL_SHARE))
        share = weight_share(layer.position)
        x = ops.add(layer, ops.product(layer, x, "weight"), x, (share, 1 - share), in_place=True)
    if genes.hops:
        x = ops.hops(layer, x)
    if own is not None:
        x = ops.add(layer, x, own, in_place=True)
    if genome.is_last(layer.position) and genes.heads > 1:
        x = ops.average_heads(layer, x)
    x = ops.activate(layer, x)
    return ops.add(layer, x, outputs[-1]) if residual == "previous" else x


def weight_share(position: int) -> float:
    """How far a layer with an initial residual moves from the identity towards its weight."""
    return math.log(0.5 / position + 1)
