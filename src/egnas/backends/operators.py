"""Every operator that a gene can name: its parameters, plain definition and kernels.

Plain definitions use tensor methods only, so that the CPU path never has to import PyTorch.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from egnas.backends.cpu import aggregation, attention, norms
from egnas.backends.cpu.kernels import activation, node_scores
from egnas.backends.cpu.kernels.norms import EPSILON
from egnas.backends.cpu.tape import Value
from egnas.backends.torch.kernels.kinds import Reduction, Score

if TYPE_CHECKING:
    from torch import Tensor

    from egnas.backends.torch.edges import Edges

Shapes = dict[str, tuple[int, ...]]
MLP_UNITS = 128


def _no_parameters(heads: int, units: int) -> Shapes:
    return {}


@dataclass(frozen=True)
class Attention:
    """`plain` takes the edges, `z` and the layer, and gives edges × heads, or edges × 1."""

    plain: Callable[[Edges, Tensor, Any], Tensor]
    fast: Callable[..., Value]
    shapes: Callable[[int, int], Shapes] = _no_parameters
    # Weights from degrees already hold the user's edge weights, and are never dropped out.
    by_degree: bool = False
    # The parameters that have a row per head; the heads share the others.
    by_head: tuple[str, ...] = ()
    # A receiver's weights sum to 1, so those of a sample of its edges need no correction.
    is_normalised: bool = False
    # What the fused Triton kernel computes. Without it, a GPU runs the plain definition.
    gpu: Score | None = None


@dataclass(frozen=True)
class Aggregation:
    """`plain` takes the edges, their messages and the layer, and gives nodes × heads × units."""

    plain: Callable[[Edges, Tensor, Any], Tensor]
    fast: Callable[..., Value]
    shapes: Callable[[int, int], Shapes] = _no_parameters
    # More edges give more, so a sampled edge has to count for those that it stands for.
    adds_up: bool = True
    # How the fused Triton kernel reduces, and what follows that in PyTorch.
    gpu: Reduction | None = None
    then: Callable[[Tensor, Any], Tensor] = lambda reduced, _layer: reduced


@dataclass(frozen=True)
class Activation:
    plain: Callable[[Tensor], Tensor]
    kind: int
    has_kernel: bool = True


@dataclass(frozen=True)
class Norm:
    """`plain` takes the values and the layer. `fast` goes on through bias and activation."""

    plain: Callable[[Tensor, Any], Tensor]
    fast: Callable[..., Value]
    vectors: tuple[str, ...] = ()


def _layer_norm(x: Tensor, p: Any) -> Tensor:
    mean, variance = x.mean(1, keepdim=True), x.var(1, correction=0, keepdim=True)
    return (x - mean) * (variance + EPSILON).rsqrt() * p.gain


def _batch_norm(x: Tensor, p: Any) -> Tensor:
    mean, variance = p.running_mean, p.running_variance
    if p.training:
        mean, variance = x.mean(0), x.var(0, correction=0)
        p.running_mean.lerp_(mean.detach(), norms.MOMENTUM)
        p.running_variance.lerp_(variance.detach(), norms.MOMENTUM)
    return (x - mean) * (variance + EPSILON).rsqrt() * p.gain


def _leaky(x: Tensor, slope: float) -> Tensor:
    return x.where(x > 0, x * slope)


def _gat(z_v: Tensor, z_u: Tensor, p: Any) -> Tensor:
    return _leaky((p.a * z_v).sum(-1) + (p.b * z_u).sum(-1), node_scores.GAT_SLOPE)


def _scored(
    score: Callable[[Tensor, Tensor, Any], Tensor],
    fast: Callable[..., Value],
    gpu: Score,
    has_g: bool = False,
) -> Attention:
    """An attention from the score of a receiver's `z_v` and a sender's `z_u`."""

    def plain(edges: Edges, z: Tensor, layer: Any) -> Tensor:
        return edges.softmax(score(z[edges.receivers], z[edges.senders], layer))

    def shapes(heads: int, units: int) -> Shapes:
        return {"a": (heads, units), "b": (heads, units), **({"g": (1, units)} if has_g else {})}

    return Attention(plain, fast, shapes, by_head=("a", "b"), is_normalised=True, gpu=gpu)


def _mlp(summed: Tensor, p: Any) -> Tensor:
    return (summed @ p.mlp_in + p.mlp_in_bias).relu() @ p.mlp_out + p.mlp_out_bias


def _mlp_shapes(heads: int, units: int) -> Shapes:
    return {
        "mlp_in": (units, MLP_UNITS),
        "mlp_in_bias": (MLP_UNITS,),
        "mlp_out": (MLP_UNITS, units),
        "mlp_out_bias": (units,),
    }


ATTENTIONS = {
    "const": Attention(
        lambda edges, z, _: z.new_ones(len(edges.senders), z.shape[1]),
        attention.constant,
        gpu=Score.FIXED,
    ),
    "gcn": Attention(
        lambda edges, _z, _: edges.gcn_weights(),
        attention.by_degree,
        by_degree=True,
        gpu=Score.FIXED,
    ),
    "gat": _scored(_gat, partial(attention.from_node_terms, node_scores.GAT), Score.GAT),
    "sym-gat": _scored(
        lambda z_v, z_u, p: _gat(z_v, z_u, p) + _gat(z_u, z_v, p),
        partial(attention.from_node_terms, node_scores.SYMMETRIC_GAT),
        Score.SYMMETRIC_GAT,
    ),
    "cos": _scored(
        lambda z_v, z_u, p: (p.a * z_v * p.b * z_u).sum(-1), attention.from_pairs, Score.COSINE
    ),
    "linear": _scored(
        lambda _, z_u, p: ((p.a + p.b) * z_u).sum(-1).tanh(),
        partial(attention.from_node_terms, node_scores.LINEAR),
        Score.LINEAR,
    ),
    "gene-linear": _scored(
        lambda z_v, z_u, p: (p.g * (p.a * z_v + p.b * z_u).tanh()).sum(-1),
        attention.from_pairs,
        Score.GENE_LINEAR,
        has_g=True,
    ),
}

AGGREGATIONS = {
    "sum": Aggregation(
        lambda edges, messages, _: edges.sum(messages), aggregation.by_sum, gpu=Reduction.SUM
    ),
    "mean": Aggregation(
        lambda edges, messages, _: edges.mean(messages), aggregation.by_mean, gpu=Reduction.MEAN
    ),
    "max": Aggregation(
        lambda edges, messages, _: edges.max(messages),
        aggregation.by_max,
        adds_up=False,
        gpu=Reduction.MAX,
    ),
    "mlp": Aggregation(
        lambda edges, messages, p: _mlp(edges.sum(messages), p),
        aggregation.by_mlp,
        _mlp_shapes,
        gpu=Reduction.SUM,
        then=_mlp,
    ),
}

NORMS = {
    "none": Norm(lambda x, _: x, norms.without_norm),
    "layer": Norm(_layer_norm, norms.by_layer, ("gain",)),
    "batch": Norm(_batch_norm, norms.by_batch, ("gain", "running_mean", "running_variance")),
}

ACTIVATIONS = {
    "sigmoid": Activation(lambda x: x.sigmoid(), activation.SIGMOID),
    "tanh": Activation(lambda x: x.tanh(), activation.TANH),
    "relu": Activation(lambda x: x.relu(), activation.RELU),
    "linear": Activation(lambda x: x, activation.LINEAR),
    "softplus": Activation(lambda x: x.logaddexp(x.new_zeros(())), activation.SOFTPLUS),
    "leaky_relu": Activation(lambda x: _leaky(x, activation.LEAKY_SLOPE), activation.LEAKY_RELU),
    "relu6": Activation(lambda x: x.relu().clamp(max=6), activation.RELU6),
    "elu": Activation(lambda x: x.where(x > 0, x.clamp(max=0).expm1()), activation.ELU),
}
