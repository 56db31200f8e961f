"""One kernel scores the edges. The next takes their softmax, drops some and aggregates.

A program takes a few pairs of a head and a piece of a node's edges, with all their units, and walks
the edges a few at a time. Its tiles are pairs × edges × units. Only values per edge and head reach
the memory.
"""

import triton
import triton.language as tl

from egnas.backends.torch.kernels.dropout import is_kept
from egnas.backends.torch.kernels.kinds import Reduction
from egnas.backends.torch.kernels.launch import Pointer, Tile, with_vectors
from egnas.backends.torch.kernels.scores import FIXED, score

SUM, MEAN, MAX = (tl.constexpr(kind.value) for kind in Reduction)
# Not minus infinity, which would leave NaN when subtracted from itself.
LOWEST = tl.constexpr(-3e38)
# Pairs, edges, units and warps. Each shape is compiled on its own, so there are few.
_TILES = ((8, 8, 16, 4), (2, 8, 64, 4), (1, 4, 256, 4), (1, 2, 1024, 8), (1, 1, 4096, 16))


def attention_tile(units: int) -> dict[str, int]:
    tile = next(tile for tile in _TILES if tile[2] >= units)
    return dict(zip(("PAIRS", "EDGES", "UNITS", "num_warps"), tile, strict=True))


@triton.jit
def place(
    starts: Pointer,
    owners: Pointer,
    pieces: int,
    heads: int,
    units: int,
    PAIRS: tl.constexpr,
    EDGES: tl.constexpr,
    UNITS: tl.constexpr,
) -> tuple[Tile, Tile, Tile, Tile, Tile, Tile, Tile]:
    """A program's pieces, nodes, heads and units, which exist, their first edges and their ends."""
    pair = tl.program_id(0).to(tl.int64) * PAIRS + tl.arange(0, PAIRS)[:, None, None]
    piece, head = pair // heads, pair % heads
    exists, unit = piece < pieces, tl.arange(0, UNITS)[None, None, :]
    node = tl.load(owners + piece, exists, 0).to(tl.int64)
    first = tl.load(starts + piece, exists, 0) + tl.arange(0, EDGES)[None, :, None]
    end = tl.load(starts + piece + 1, exists, 0)
    return piece, node, head, unit, exists & (unit < units), first, end


@triton.jit
def over_edges(x: Tile) -> Tile:
    return tl.sum(x, 1, keep_dims=True)


@with_vectors("z", "units")
def score_edges(
    starts: Pointer,
    owners: Pointer,
    firsts: Pointer,
    senders: Pointer,
    z: Pointer,
    a_values: Pointer,
    b_values: Pointer,
    g_values: Pointer,
    scores: Pointer,
    logs: Pointer,
    kind: int,
    pieces: int,
    heads: int,
    units: int,
    PAIRS: tl.constexpr,
    EDGES: tl.constexpr,
    UNITS: tl.constexpr,
) -> None:
    """`logs` gets each piece's highest score, and its sum of exp(score − highest)."""
    piece, node, head, unit, is_real, edge, end = place(
        starts, owners, pieces, heads, units, PAIRS, EDGES, UNITS
    )
    width, column, left = heads * units, head * units + unit, tl.max(end - edge)
    z_v = tl.load(z + node * width + column, is_real, 0.0)
    a, b = tl.load(a_values + column, is_real, 0.0), tl.load(b_values + column, is_real, 0.0)
    g = tl.load(g_values + unit, unit < units, 0.0)
    top, total = tl.full([PAIRS, 1, 1], LOWEST, tl.float32), tl.full([PAIRS, 1, 1], 0.0, tl.float32)
    while left > 0:
        sender = tl.load(senders + edge, edge < end, 0).to(tl.int64)
        z_u = tl.load(z + sender * width + column, (edge < end) & is_real, 0.0)
        found = tl.where(edge < end, score(kind, z_v, z_u, a, b, g), LOWEST)
        tl.store(scores + edge.to(tl.int64) * heads + head, found, edge < end)
        higher = tl.maximum(top, tl.max(found, 1, keep_dims=True))
        total = total * tl.exp(top - higher) + over_edges(tl.exp(found - higher))
        top = higher
        edge += EDGES
        left -= EDGES
    tl.store(logs + 2 * (piece * heads + head), top, piece < pieces)
    tl.store(logs + 2 * (piece * heads + head) + 1, total, piece < pieces)


@with_vectors("z", "out", "units")
def attend(
    starts: Pointer,
    owners: Pointer,
    firsts: Pointer,
    senders: Pointer,
    z: Pointer,
    scores: Pointer,
    logs: Pointer,
    factors: Pointer,
    counters: Pointer,
    mask: Pointer,
    scale: float,
    out: Pointer,
    shares: Pointer,
    weights: Pointer,
    saves: int,
    kind: int,
    reduction: int,
    pieces: int,
    heads: int,
    units: int,
    PAIRS: tl.constexpr,
    EDGES: tl.constexpr,
    UNITS: tl.constexpr,
) -> None:
    """If it `saves`: the softmax goes into `shares`, and a message's whole factor to `weights`."""
    piece, node, head, unit, is_real, first, end = place(
        starts, owners, pieces, heads, units, PAIRS, EDGES, UNITS
    )
    width, column, longest = heads * units, head * units + unit, tl.max(end - first)
    sibling, last = tl.load(firsts + node), tl.load(firsts + node + 1)
    count = tl.load(starts + last) - tl.load(starts + sibling)

    top, total = tl.full([PAIRS, 1, 1], LOWEST, tl.float32), tl.full([PAIRS, 1, 1], 0.0, tl.float32)
    other = sibling + tl.arange(0, EDGES)[None, :, None]
    left = tl.where(kind == FIXED, 0, tl.max(last - other))
    while left > 0:
        own = logs + 2 * (other.to(tl.int64) * heads + head)
        tops, totals = tl.load(own, other < last, LOWEST), tl.load(own + 1, other < last, 0.0)
        higher = tl.maximum(top, tl.max(tops, 1, keep_dims=True))
        total = total * tl.exp(top - higher) + over_edges(totals * tl.exp(tops - higher))
        top = higher
        other += EDGES
        left -= EDGES

    scales = tl.where(reduction == MEAN, scale / tl.maximum(count, 1), scale)
    result = tl.full([PAIRS, EDGES, UNITS], 0.0, tl.float32) + tl.where(
        reduction == MAX, LOWEST, 0.0
    )
    done = 0
    while done < longest:
        edge = first + done
        is_edge = edge < end
        sender = tl.load(senders + edge, is_edge, 0).to(tl.int64)
        z_u = tl.load(z + sender * width + column, is_edge & is_real, 0.0)
        share = tl.full([PAIRS, EDGES, 1], 1.0, tl.float32)
        if kind != FIXED:
            found = tl.load(scores + edge.to(tl.int64) * heads + head, is_edge, LOWEST)
            share = tl.exp(found - top) / total
        stays = is_kept(mask, tl.load(counters + edge, is_edge, 0) + head)
        weight = tl.where(stays, share * tl.load(factors + edge, is_edge, 0.0) * scales, 0.0)
        if saves != 0:
            tl.store(shares + edge.to(tl.int64) * heads + head, share, is_edge)
            tl.store(weights + edge.to(tl.int64) * heads + head, weight, is_edge)
        if reduction == MAX:
            result = tl.maximum(result, tl.where(is_edge, weight * z_u, LOWEST))
        else:
            result += weight * z_u
        done += EDGES
    reduced = tl.max(result, 1, keep_dims=True) if reduction == MAX else over_edges(result)
    tl.store(out + piece * width + column, reduced, is_real)
