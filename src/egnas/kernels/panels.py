"""The panel layout of a layer's projected features.

A nodes × (heads · units) matrix is cut into panels of `lanes` columns, stored one after another
as panels × nodes × lanes. A panel belongs to one head, whose last panel is padded with zeros.
Kernels finish one panel before the next, so the rows that edges gather stay in the cache.
"""

from egnas.kernels.compiler import (
    NARROW,
    WIDE,
    Indices,
    Lanes,
    Matrix,
    PanelLanes,
    Panels,
    Row,
    inlined,
    kernel,
)
from egnas.kernels.vectors import filled, load, load_first, store, store_first


def panel_lanes(units: int) -> Lanes:
    """Wide panels, unless they would be mostly padding."""
    return WIDE if -units % WIDE < units / 2 else NARROW


def panel_shape(rows: int, heads: int, units: int) -> tuple[int, int, int]:
    lanes = int(panel_lanes(units))
    return heads * -(-units // lanes), rows, lanes


@inlined
def locate(panel: int, units: int, lanes: int) -> tuple[int, int]:
    """A panel's head, and its first unit within that head."""
    head, part = divmod(panel, (units + lanes - 1) // lanes)
    return head, part * lanes


@kernel
def to_panels(matrix: Matrix, units: int, lanes: PanelLanes, out: Panels) -> None:
    for panel in range(len(out)):
        head, unit = locate(panel, units, lanes)
        for row in range(len(matrix)):
            part = load_first(matrix, (row, head * units + unit), lanes, units - unit)
            store(out, (panel, row, 0), part)


@kernel
def from_panels(panels: Panels, units: int, lanes: PanelLanes, out: Matrix) -> None:
    for panel in range(len(panels)):
        head, unit = locate(panel, units, lanes)
        for row in range(len(out)):
            part = load(panels, (panel, row, 0), lanes)
            store_first(out, (row, head * units + unit), part, units - unit)


@kernel
def sparse_product(
    starts: Indices, columns: Indices, values: Row, weight: Panels, lanes: PanelLanes, out: Panels
) -> None:
    """A CSR matrix times `weight`."""
    for panel in range(len(out)):
        for row in range(out.shape[1]):
            summed = filled(0, lanes)
            for entry in range(starts[row], starts[row + 1]):
                summed += values[entry] * load(weight, (panel, columns[entry], 0), lanes)
            store(out, (panel, row, 0), summed)
