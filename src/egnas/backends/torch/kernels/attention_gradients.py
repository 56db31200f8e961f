"""The backward pass of `attend`: first over each receiver's edges, then over each sender's.

A message is one product of stored numbers, so every kernel finds the same largest ones.
"""

import triton.language as tl

from egnas.backends.torch.kernels.attention import LOWEST, MAX, over_edges, place
from egnas.backends.torch.kernels.launch import Pointer, with_vectors
from egnas.backends.torch.kernels.scores import FIXED, GENE_LINEAR, over_units, slopes, tanh


@with_vectors("z", "gradients", "tops", "split", "units")
def split_among_ties(
    starts: Pointer,
    owners: Pointer,
    firsts: Pointer,
    senders: Pointer,
    z: Pointer,
    weights: Pointer,
    gradients: Pointer,
    tops: Pointer,
    split: Pointer,
    pieces: int,
    heads: int,
    units: int,
    PAIRS: tl.constexpr,
    EDGES: tl.constexpr,
    UNITS: tl.constexpr,
) -> None:
    """For `max`: the largest message, and the gradient of each message that is as large."""
    _, node, head, unit, is_real, edge, end = place(
        starts, owners, pieces, heads, units, PAIRS, EDGES, UNITS
    )
    width, column, left = heads * units, head * units + unit, tl.max(end - edge)
    top = tl.full([PAIRS, 1, UNITS], LOWEST, tl.float32)
    ties = tl.full([PAIRS, 1, UNITS], 0.0, tl.float32)
    while left > 0:
        sender = tl.load(senders + edge, edge < end, 0).to(tl.int64)
        z_u = tl.load(z + sender * width + column, (edge < end) & is_real, 0.0)
        weight = tl.load(weights + edge.to(tl.int64) * heads + head, edge < end, 0.0)
        message = tl.where(edge < end, weight * z_u, LOWEST)
        higher = tl.maximum(top, tl.max(message, 1, keep_dims=True))
        ties = tl.where(top == higher, ties, 0.0) + over_edges((message == higher).to(tl.float32))
        top = higher
        edge += EDGES
        left -= EDGES
    own = node * width + column
    tl.store(tops + own, top, is_real)
    tl.store(split + own, tl.load(gradients + own, is_real, 0.0) / ties, is_real)


@with_vectors(
    "z", "gradients", "tops", "unsplit", "reduced", "of_receivers", "of_parameters", "units"
)
def receivers_gradients(
    starts: Pointer,
    owners: Pointer,
    firsts: Pointer,
    senders: Pointer,
    z: Pointer,
    a_values: Pointer,
    b_values: Pointer,
    g_values: Pointer,
    shares: Pointer,
    weights: Pointer,
    gradients: Pointer,
    tops: Pointer,
    unsplit: Pointer,
    reduced: Pointer,
    of_scores: Pointer,
    of_receivers: Pointer,
    of_parameters: Pointer,
    planes: int,
    kind: int,
    reduction: int,
    pieces: int,
    heads: int,
    units: int,
    PAIRS: tl.constexpr,
    EDGES: tl.constexpr,
    UNITS: tl.constexpr,
) -> None:
    """`of_parameters` gets each piece's term of `a`, `b` and maybe `g`: pieces × planes × width."""
    piece, node, head, unit, is_real, first, end = place(
        starts, owners, pieces, heads, units, PAIRS, EDGES, UNITS
    )
    width, column, longest = heads * units, head * units + unit, tl.max(end - first)
    own = node * width + column
    z_v, top = tl.load(z + own, is_real, 0.0), tl.load(tops + own, is_real, 0.0)
    gradient = tl.load(gradients + own, is_real, 0.0)
    a, b = tl.load(a_values + column, is_real, 0.0), tl.load(b_values + column, is_real, 0.0)
    g = tl.load(g_values + unit, unit < units, 0.0)

    # An edge's worth is the slope of the loss by the logarithm of its weight. They add up to this.
    total = over_units(tl.load(unsplit + own, is_real, 0.0) * tl.load(reduced + own, is_real, 0.0))

    zeros = tl.full([PAIRS, EDGES, UNITS], 0.0, tl.float32)
    of_v, of_a, of_b, of_g = zeros, zeros, zeros, zeros
    done = 0
    while done < longest:
        edge = first + done
        at = edge.to(tl.int64) * heads + head
        sender = tl.load(senders + edge, edge < end, 0).to(tl.int64)
        z_u = tl.load(z + sender * width + column, (edge < end) & is_real, 0.0)
        message = tl.load(weights + at, edge < end, 0.0) * z_u
        worth = over_units(tl.where((reduction != MAX) | (message == top), gradient * message, 0.0))
        of_score = worth - tl.load(shares + at, edge < end, 0.0) * total
        tl.store(of_scores + at, of_score, edge < end)
        by_av, by_bu, by_au, by_bv = slopes(kind, z_v, z_u, a, b, g)
        of_v += of_score * (by_av * a + by_bv * b)
        of_a += of_score * (by_av * z_v + by_au * z_u)
        of_b += of_score * (by_bu * z_u + by_bv * z_v)
        if kind == GENE_LINEAR:
            of_g += of_score * tanh(a * z_v + b * z_u)
        done += EDGES
    tl.store(of_receivers + piece * width + column, over_edges(of_v), is_real)
    terms = of_parameters + piece * planes * width + column
    tl.store(terms, over_edges(of_a), is_real)
    tl.store(terms + width, over_edges(of_b), is_real)
    if kind == GENE_LINEAR:
        tl.store(terms + 2 * width, over_edges(of_g), is_real)


@with_vectors("z", "gradients", "tops", "of_receivers", "out", "units")
def senders_gradients(
    starts: Pointer,
    owners: Pointer,
    firsts: Pointer,
    receivers: Pointer,
    z: Pointer,
    edges: Pointer,
    a_values: Pointer,
    b_values: Pointer,
    g_values: Pointer,
    weights: Pointer,
    gradients: Pointer,
    tops: Pointer,
    of_scores: Pointer,
    of_receivers: Pointer,
    out: Pointer,
    outputs: int,
    kind: int,
    reduction: int,
    pieces: int,
    heads: int,
    units: int,
    PAIRS: tl.constexpr,
    EDGES: tl.constexpr,
    UNITS: tl.constexpr,
) -> None:
    """The gradient of `z`. Edges come by sender, and only those to the first `outputs` count."""
    piece, node, head, unit, is_real, entry, end = place(
        starts, owners, pieces, heads, units, PAIRS, EDGES, UNITS
    )
    width, column, left = heads * units, head * units + unit, tl.max(end - entry)
    own = node * width + column
    z_u = tl.load(z + own, is_real, 0.0)
    a, b = tl.load(a_values + column, is_real, 0.0), tl.load(b_values + column, is_real, 0.0)
    g = tl.load(g_values + unit, unit < units, 0.0)
    sums = tl.full([PAIRS, EDGES, UNITS], 0.0, tl.float32)
    while left > 0:
        receiver = tl.load(receivers + entry, entry < end, 0).to(tl.int64)
        is_edge = (entry < end) & (receiver < outputs)
        at = tl.load(edges + entry, is_edge, 0).to(tl.int64) * heads + head
        theirs, is_read = receiver * width + column, is_edge & is_real
        weight, gradient = (
            tl.load(weights + at, is_edge, 0.0),
            tl.load(gradients + theirs, is_read, 0.0),
        )
        if reduction == MAX:
            gradient = tl.where(weight * z_u == tl.load(tops + theirs, is_read, 0.0), gradient, 0.0)
        sums += weight * gradient
        if kind != FIXED:
            _, by_bu, by_au, _ = slopes(kind, tl.load(z + theirs, is_read, 0.0), z_u, a, b, g)
            sums += tl.load(of_scores + at, is_edge, 0.0) * (by_bu * b + by_au * a)
        entry += EDGES
        left -= EDGES
    receives = (node < tl.where(kind == FIXED, 0, outputs)) & (piece == tl.load(firsts + node))
    as_receiver = tl.load(of_receivers + own, is_real & receives, 0.0)
    tl.store(out + piece * width + column, over_edges(sums) + as_receiver, is_real)
