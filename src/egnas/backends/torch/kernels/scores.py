"""Attention scores and their slopes, on tiles of pairs × edges × units.

`z_v` is the receiver's projection and `z_u` the sender's. Units beyond a head's last are zero.
"""

import triton
import triton.language as tl

from egnas.backends.cpu.kernels import node_scores
from egnas.backends.torch.kernels.kinds import Score
from egnas.backends.torch.kernels.launch import Tile

FIXED, GAT, SYMMETRIC_GAT, COSINE, LINEAR, GENE_LINEAR = (tl.constexpr(k.value) for k in Score)
GAT_SLOPE = tl.constexpr(node_scores.GAT_SLOPE)


@triton.jit
def tanh(x: Tile) -> Tile:
    return 1 - 2 / (tl.exp(2 * x) + 1)


@triton.jit
def over_units(x: Tile) -> Tile:
    return tl.sum(x, 2, keep_dims=True)


@triton.jit
def score(kind: int, z_v: Tile, z_u: Tile, a: Tile, b: Tile, g: Tile) -> Tile:
    if kind == COSINE:
        result = over_units(a * z_v * b * z_u)
    elif kind == LINEAR:
        result = tanh(over_units((a + b) * z_u))
    elif kind == GENE_LINEAR:
        result = over_units(g * tanh(a * z_v + b * z_u))
    else:
        forth = over_units(a * z_v + b * z_u)
        result = tl.where(forth > 0, forth, forth * GAT_SLOPE)
        if kind == SYMMETRIC_GAT:
            back = over_units(a * z_u + b * z_v)
            result += tl.where(back > 0, back, back * GAT_SLOPE)
    return result


@triton.jit
def slopes(
    kind: int, z_v: Tile, z_u: Tile, a: Tile, b: Tile, g: Tile
) -> tuple[Tile, Tile, Tile, Tile]:
    """A score's derivatives by the products `a z_v`, `b z_u`, `a z_u` and `b z_v`."""
    zeros = tl.full((z_v + z_u).shape, 0.0, tl.float32)
    by_av, by_bu, by_au, by_bv = zeros, zeros, zeros, zeros
    if kind == COSINE:
        by_av += b * z_u
        by_bu += a * z_v
    elif kind == LINEAR:
        result = tanh(over_units((a + b) * z_u))
        by_au += 1 - result * result
        by_bu = by_au
    elif kind == GENE_LINEAR:
        bent = tanh(a * z_v + b * z_u)
        by_av = g * (1 - bent * bent)
        by_bu = by_av
    else:
        by_av += tl.where(over_units(a * z_v + b * z_u) > 0, 1.0, GAT_SLOPE)
        by_bu = by_av
        if kind == SYMMETRIC_GAT:
            by_au += tl.where(over_units(a * z_u + b * z_v) > 0, 1.0, GAT_SLOPE)
            by_bv = by_au
    return by_av, by_bu, by_au, by_bv
