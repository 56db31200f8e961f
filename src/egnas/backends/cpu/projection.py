"""Values in panels: to and from matrices, and straight from sparse features."""

import numpy as np

from egnas.backends.cpu.inputs import Compressed, Entries, SparseFeatures
from egnas.backends.cpu.kernels.dropout import drop_entries, remove_zeros
from egnas.backends.cpu.kernels.panels import from_panels, panel_lanes, panel_shape, to_panels
from egnas.backends.cpu.kernels.products import sparse_product
from egnas.backends.cpu.parameters import PanelParameter
from egnas.backends.cpu.pool import Pool
from egnas.backends.cpu.tape import Tape, Value
from egnas.core.noise import Mask

_KEEP_ALL = Mask(0, 0, 1.0)
# Looking at an entry to remove it takes as long as multiplying it by so many columns.
_COLUMNS_PER_REMOVAL = 10


class Heads(Value):
    """Nodes × heads × units, in panels."""

    def __init__(
        self, data: np.ndarray, heads: int, units: int, needs_gradient: bool = True
    ) -> None:
        super().__init__(data, needs_gradient)
        self.heads, self.units, self.lanes = heads, units, panel_lanes(units)


def as_heads(tape: Tape, x: Value, heads: int) -> Heads:
    if isinstance(x, Heads):
        return x
    units = x.data.shape[1] // heads
    z = Heads(_panels(tape.pool, x.data, heads, units), heads, units, x.needs_gradient)
    if x.needs_gradient:
        tape.on_backward(lambda: x.receive(_matrix(tape.pool, z.gradient, heads, units)))
    return z


def as_matrix(tape: Tape, z: Value) -> Value:
    if not isinstance(z, Heads):
        return z
    heads, units = z.heads, z.units
    x = Value(_matrix(tape.pool, z.data, heads, units))
    tape.on_backward(lambda: z.receive(_panels(tape.pool, x.gradient, heads, units)))
    return x


def _panels(pool: Pool, matrix: np.ndarray, heads: int, units: int) -> np.ndarray:
    shape = panel_shape(len(matrix), heads, units)
    if shape == (1, *matrix.shape):
        return matrix[None]
    panels = pool.empty(*shape)
    to_panels(matrix, units, panel_lanes(units), panels)
    return panels


def _matrix(pool: Pool, panels: np.ndarray, heads: int, units: int) -> np.ndarray:
    shape = panels.shape[1], heads * units
    if panels.shape == (1, *shape):
        return panels[0]
    matrix = pool.empty(*shape)
    from_panels(panels, units, panel_lanes(units), matrix)
    return matrix


def project_sparse(
    tape: Tape, x: SparseFeatures, masks: tuple[Mask | None, Mask | None], weight: PanelParameter
) -> Heads:
    """`masks` drop single values and whole nodes."""
    shape = panel_shape(len(x.node_ids), weight.heads, weight.units)
    z = Heads(tape.pool.empty(*shape), weight.heads, weight.units)
    sparse_product(*_dropped(tape.pool, x.by_rows, masks, z), weight.data, z.lanes, z.data)
    tape.on_backward(
        lambda: tape.learn(weight, (_dropped(tape.pool, x.by_columns, masks, z), z.gradient))
    )
    return z


def _dropped(
    pool: Pool, entries: Entries, masks: tuple[Mask | None, Mask | None], z: Heads
) -> Compressed:
    (starts, indices, values), value_counters, node_counters = entries
    if not any(masks):
        return entries.matrix
    by_value, by_node = masks[0] or _KEEP_ALL, masks[1] or _KEEP_ALL
    kept = pool.empty(len(values))
    drop_entries(values, value_counters, node_counters, by_value, by_node, kept)
    if len(z.data) * z.lanes * (1 - 1 / (by_value.scale * by_node.scale)) < _COLUMNS_PER_REMOVAL:
        return Compressed(starts, indices, kept)
    places = pool.empty(len(starts), dtype=np.uint32), pool.empty(len(indices), dtype=np.uint32)
    remove_zeros(starts, indices, kept, *places)
    return Compressed(*places, kept)
