"""Propagation apart from transformation: a weighted sum of 0, 1, … hops, by Horner's rule."""

from collections.abc import Sequence

from egnas.backends.cpu.inputs import Block
from egnas.backends.cpu.kernels.propagation import hop, hop_backward
from egnas.backends.cpu.projection import Heads
from egnas.backends.cpu.tape import Tape


def propagate(tape: Tape, z: Heads, blocks: Sequence[Block], shares: Sequence[float]) -> Heads:
    pool, (panels, _, lanes) = tape.pool, z.data.shape
    farthest, *nearer = reversed(shares)
    steps = [(block, 1.0 if i else farthest, nearer[i]) for i, block in enumerate(blocks)]
    h = z.data
    for block, h_share, z_share in steps:
        edges = block.starts, block.senders, block.hop_weights
        before, h = h, pool.empty(panels, block.outputs, lanes)
        hop(*edges, before, h_share, z.data, z_share, z.lanes, h)
    out = Heads(h, z.heads, z.units)

    def backward() -> None:
        gradient, z_gradient = out.gradient, pool.zeros(*z.data.shape)
        for i, (block, *step_shares) in reversed([*enumerate(steps)]):
            edges = block.starts, block.senders, block.hop_weights
            passed = pool.zeros(panels, len(block.node_ids), lanes) if i else z_gradient
            hop_backward(*edges, gradient, *step_shares, z.lanes, passed, z_gradient)
            gradient = passed
        z.receive(z_gradient)

    tape.on_backward(backward)
    return out
