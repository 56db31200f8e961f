"""A user's own operators. Each needs only a plain PyTorch definition."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from egnas.backends.cpu.bridge import starting_with, through_torch
from egnas.backends.cpu.inputs import Block
from egnas.backends.cpu.kernels.activation import LINEAR
from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.projection import Heads, as_matrix
from egnas.backends.cpu.tape import Tape, Value
from egnas.backends.operators import (
    ACTIVATIONS,
    AGGREGATIONS,
    ATTENTIONS,
    Activation,
    Aggregation,
    Attention,
    Shapes,
)
from egnas.core import genes
from egnas.core.errors import InputError
from egnas.core.extras import require_torch

if TYPE_CHECKING:
    from torch import Tensor

    from egnas.backends.torch.edges import Edges

ShapesOf = Callable[[int, int], Shapes]
# Calls that add the same operators in another process.
ADDITIONS: dict[tuple[str, str], Callable[[], None]] = {}


def add_attention(
    name: str, score: Callable[[Tensor, Tensor, Any], Tensor], shapes: ShapesOf | None = None
) -> None:
    """Let the gene `attention` be `name`.

    `score(receivers, senders, parameters)` takes two tensors of edges × heads × units and gives
    edges × heads, which go through a softmax. `shapes(heads, units)` names its parameters.
    """
    _allow("attention", name, partial(add_attention, name, score, shapes))

    def plain(edges: Edges, z: Tensor, layer: Any) -> Tensor:
        own = _own("attention", shapes, z, layer)
        scores = score(z[edges.receivers], z[edges.senders], own)
        return edges.softmax(_checked(name, scores, (len(edges.senders), z.shape[1])))

    def fast(tape: Tape, block: Block, z: Heads, parameters: Mapping[str, Parameter]) -> Value:
        def weights(flat: Tensor, layer: Any) -> Tensor:
            return plain(_edges(block), flat.unflatten(1, (z.heads, -1)), layer)

        own = starting_with("attention_", parameters)
        return through_torch(tape, weights, [as_matrix(tape, z)], own)

    ATTENTIONS[name] = Attention(plain, fast, _prefixed("attention", shapes), is_normalised=True)


def add_aggregation(
    name: str, reduce: Callable[[Edges, Tensor, Any], Tensor], shapes: ShapesOf | None = None
) -> None:
    """Let the gene `aggregation` be `name`.

    `reduce(edges, messages, parameters)` turns edges × heads × units into nodes × heads × units,
    usually with `edges.sum`, `edges.mean`, `edges.max` or `edges.softmax`.
    """
    _allow("aggregation", name, partial(add_aggregation, name, reduce, shapes))

    def plain(edges: Edges, messages: Tensor, layer: Any) -> Tensor:
        reduced = reduce(edges, messages, _own("aggregation", shapes, messages, layer))
        return _checked(name, reduced, (edges.nodes, *messages.shape[1:]))

    def fast(
        tape: Tape, block: Block, z: Heads, weights: Value, parameters: Mapping[str, Parameter]
    ) -> Value:
        def aggregated(flat: Tensor, shares: Tensor, layer: Any) -> Tensor:
            edges = _edges(block)
            sent = flat.unflatten(1, (z.heads, -1))[edges.senders]
            return plain(edges, shares[:, : z.heads, None] * sent, layer).flatten(1)

        own = starting_with("aggregation_", parameters)
        return through_torch(tape, aggregated, [as_matrix(tape, z), weights], own)

    AGGREGATIONS[name] = Aggregation(plain, fast, _prefixed("aggregation", shapes), adds_up=False)


def add_activation(name: str, function: Callable[[Tensor], Tensor]) -> None:
    """Let the gene `activation` be `name`. `function` treats each value on its own."""
    _allow("activation", name, partial(add_activation, name, function))

    def plain(x: Tensor) -> Tensor:
        # A copy, in case the function works in place.
        return _checked(name, function(x.clone()), tuple(x.shape))

    ACTIVATIONS[name] = Activation(plain, LINEAR, has_kernel=False)


def _allow(gene: str, name: str, addition: Callable[[], None]) -> None:
    require_torch(f"the plugged-in operator {name!r}")
    genes.allow(gene, name)
    ADDITIONS[gene, name] = addition


def _prefixed(gene: str, shapes: ShapesOf | None) -> ShapesOf:
    """So that they cannot clash with the layer's other tensors."""

    def prefixed(heads: int, units: int) -> Shapes:
        own = shapes(heads, units) if shapes else {}
        return {f"{gene}_{name}": tuple(shape) for name, shape in own.items()}

    return prefixed


def _own(gene: str, shapes: ShapesOf | None, values: Tensor, layer: Any) -> SimpleNamespace:
    names = shapes(*values.shape[1:]) if shapes else ()
    return SimpleNamespace(**{name: getattr(layer, f"{gene}_{name}") for name in names})


def _checked(name: str, result: Tensor, shape: tuple[int, ...]) -> Tensor:
    """The kernels that come next trust every size."""
    if tuple(result.shape) != shape:
        raise InputError(f"the operator {name!r} gave shape {tuple(result.shape)}, not {shape}")
    return result


def _edges(block: Block) -> Edges:
    import torch

    from egnas.backends.torch.edges import Edges

    ends = (torch.from_numpy(end.astype("int64")) for end in (block.senders, block.receivers))
    senders, receivers = ends
    given = block.table.weights
    weights = torch.ones(len(senders)) if given is None else torch.tensor(given[: len(senders)])
    return Edges(block.outputs, senders, receivers, weights)
