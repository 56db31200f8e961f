"""The operations of one pass on the kernels, over a receptive field."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from egnas.backends.cpu import dense, links
from egnas.backends.cpu.bridge import through_torch
from egnas.backends.cpu.inputs import Block, ReceptiveField, SparseFeatures
from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.products import add_product, mix_with_product, multiply
from egnas.backends.cpu.projection import as_heads, as_matrix, project_sparse
from egnas.backends.cpu.propagation import propagate
from egnas.backends.cpu.tape import Tape, Value
from egnas.backends.merges import MERGES
from egnas.backends.operators import ACTIVATIONS, AGGREGATIONS, ATTENTIONS, NORMS
from egnas.backends.ops import BuiltLayer
from egnas.core.noise import Mask


class _SparseInput(NamedTuple):
    """The product applies the masks, of values and of nodes, as it goes."""

    features: SparseFeatures
    masks: tuple[Mask | None, Mask | None]


class _Deferred(NamedTuple):
    """A product that waits for the next step, which may take it in for less."""

    x: Value
    weight: Parameter


class CpuOps:
    def __init__(
        self,
        tape: Tape,
        field: ReceptiveField,
        labels: np.ndarray | None = None,
        blocks: Iterator[Block] | None = None,
    ) -> None:
        """`labels` has a row per node of the graph. The hops take the field's `blocks` in turn."""
        self._tape, self._field, self._labels = tape, field, labels
        self.blocks = blocks or iter(field.blocks)

    def features(self, layer: BuiltLayer, node_dropout: float) -> Value | _SparseInput:
        tape, features = self._tape, self._field.features
        if isinstance(features, SparseFeatures):
            masks = tape.mask(layer.place, layer.genes.dropout), tape.mask("nodes", node_dropout)
            return _SparseInput(features, masks)
        x = self.dropout(layer, Value(features, needs_gradient=False))
        return dense.drop_rows(tape, x, self._field.node_ids, "nodes", node_dropout)

    def labels(self) -> Value:
        assert self._labels is not None
        return Value(self._labels.take(self._field.node_ids, axis=0), needs_gradient=False)

    def merge(self, layer: BuiltLayer, kind: str, parts: list[Value]) -> Value:
        return MERGES[kind].fast(self._tape, parts, layer.parameters)

    def dropout(self, layer: BuiltLayer, x: Value) -> Value:
        return dense.drop(self._tape, x, self._field.node_ids, layer.place, layer.genes.dropout)

    def product(self, layer: BuiltLayer, x: Value | _SparseInput, weight: str) -> Value | _Deferred:
        if isinstance(x, _SparseInput):
            return project_sparse(self._tape, *x, layer.parameters[weight])
        return _Deferred(x, layer.parameters[weight])

    def add(
        self,
        layer: BuiltLayer,
        x: Value | _Deferred,
        earlier: Value | _Deferred,
        shares: tuple[float, float] = (1.0, 1.0),
        in_place: bool = False,
    ) -> Value:
        if isinstance(x, _Deferred) and x.x is earlier:
            return mix_with_product(self._tape, *x, shares)
        tape, x = self._tape, self._computed(x)
        if isinstance(earlier, _Deferred):
            assert in_place and shares == (1, 1)
            return add_product(tape, as_matrix(tape, x), *earlier)
        return links.add(tape, as_matrix(tape, x), as_matrix(tape, earlier), shares, in_place)

    def messages(self, layer: BuiltLayer, x: Value | _Deferred) -> Value:
        if isinstance(x, _Deferred) and _passes_first(layer, x.x):
            return multiply(self._tape, self.messages(layer, x.x), x.weight)
        tape, block, genes = self._tape, next(self.blocks), layer.genes
        z, attention = as_heads(tape, self._computed(x), genes.heads), ATTENTIONS[genes.attention]
        weights = attention.fast(tape, block, z, layer.parameters)
        if not attention.by_degree:
            if tape.noise and genes.dropout:
                place = f"{layer.place}.edges"
                weights = dense.drop(tape, weights, block.edge_ids, place, genes.dropout)
            if block.is_weighted:
                weights = dense.scale_rows(tape, weights, block.relative_weights)
        aggregation = AGGREGATIONS[genes.aggregation]
        if block.is_sample and aggregation.adds_up and not attention.is_normalised:
            weights = dense.scale_rows(tape, weights, block.inflation)
        return aggregation.fast(tape, block, z, weights, layer.parameters)

    def hops(self, layer: BuiltLayer, x: Value | _Deferred) -> Value:
        blocks = [*islice(self.blocks, layer.genes.hops)]
        return propagate(
            self._tape, as_heads(self._tape, self._computed(x), 1), blocks, layer.genes.hop_shares()
        )

    def average_heads(self, layer: BuiltLayer, x: Value | _Deferred) -> Value:
        return dense.average_heads(
            self._tape, as_matrix(self._tape, self._computed(x)), layer.genes.heads
        )

    def activate(self, layer: BuiltLayer, x: Value | _Deferred) -> Value:
        return activate(self._tape, layer, self._computed(x))

    def _computed(self, x: Value | _Deferred) -> Value:
        return multiply(self._tape, *x) if isinstance(x, _Deferred) else x


def _passes_first(layer: BuiltLayer, features: Value) -> bool:
    """Whether the features can be sent instead of their product. No gradient then goes back."""
    genes = layer.genes
    is_linear = genes.attention in ("gcn", "const") and genes.aggregation in ("sum", "mean")
    is_narrow = features.data.shape[1] <= layer.parameters["weight"].data.shape[1]
    return is_linear and is_narrow and genes.heads == 1 and not features.needs_gradient


def activate(tape: Tape, layer: BuiltLayer, x: Value) -> Value:
    activation, norm = ACTIVATIONS[layer.genes.activation], NORMS[layer.genes.norm]
    x = norm.fast(tape, as_matrix(tape, x), layer.parameters, activation.kind)
    if activation.has_kernel:
        return x
    return through_torch(tape, lambda values, _: activation.plain(values), [x], {})
