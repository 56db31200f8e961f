"""A layer's first step: drop out the input, multiply it by the weight, and lay out the heads."""

import numpy as np

from egnas.core.noise import Mask
from egnas.kernels.adam import Step, update_from_sparse
from egnas.kernels.dropout import drop_sparse
from egnas.kernels.panels import from_panels, panel_lanes, panel_shape, to_panels
from egnas.kernels.products import sparse_product
from egnas.nn.fast.inputs import Compressed, SparseFeatures
from egnas.nn.fast.parameters import Parameter
from egnas.nn.fast.pool import Pool
from egnas.nn.fast.tape import Tape, Value


class Heads(Value):
    """Nodes × heads × units, in panels."""

    def __init__(self, pool: Pool, nodes: int, heads: int, units: int) -> None:
        super().__init__(pool.empty(*panel_shape(nodes, heads, units)))
        self.heads, self.units, self.lanes = heads, units, panel_lanes(units)


def split_heads(tape: Tape, x: Value, heads: int) -> Heads:
    nodes, width = x.data.shape
    z = Heads(tape.pool, nodes, heads, width // heads)
    to_panels(x.data, z.units, z.lanes, z.data)

    def backward(_: Step) -> None:
        gradient = tape.pool.empty(nodes, width)
        from_panels(z.gradient, z.units, z.lanes, gradient)
        x.receive(gradient)

    tape.on_backward(backward)
    return z


def project_sparse(
    tape: Tape, x: SparseFeatures, mask: Mask | None, weight: Parameter, heads: int, units: int
) -> Heads:
    z = Heads(tape.pool, len(x.node_ids), heads, units)
    sparse_product(*_dropped(tape.pool, *x.by_rows, mask), weight.data, z.lanes, z.data)

    def backward(step: Step) -> None:
        columns = _dropped(tape.pool, *x.by_columns, mask)
        current, new = weight.advance()
        state = (current, weight.means, weight.squares, step)
        update_from_sparse(*columns, z.gradient, *state, z.lanes, new)

    tape.on_backward(backward)
    return z


def _dropped(pool: Pool, matrix: Compressed, counters: np.ndarray, mask: Mask | None) -> Compressed:
    if not mask:
        return matrix
    kept = Compressed(*(pool.empty(len(array), dtype=array.dtype.type) for array in matrix))
    drop_sparse(*matrix, counters, mask, *kept)
    return kept
