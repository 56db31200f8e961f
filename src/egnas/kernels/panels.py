"""The panel layout of a layer's projected features.

A nodes × (heads · units) matrix is cut into panels of `lanes` columns, stored one after another
as panels × nodes × lanes. A panel belongs to one head, whose last panel is padded with zeros.
Kernels finish one panel before the next, so the rows that edges gather stay in the cache.
"""

from functools import cache

import numpy as np

from egnas.kernels.compiler import (
    PANEL_LANES,
    Indices,
    Lanes,
    Matrix,
    PanelLanes,
    Panels,
    inlined,
    kernel,
)
from egnas.kernels.vectors import load, load_first, prefetch, store, store_first

_EDGES_AHEAD = 12
ROWS_AHEAD = 6


@cache
def panel_lanes(units: int) -> Lanes:
    """The widest panels that are not mostly padding."""
    return max((each for each in PANEL_LANES if -units % each < units / 2), default=PANEL_LANES[0])


def panel_shape(rows: int, heads: int, units: int) -> tuple[int, int, int]:
    lanes = int(panel_lanes(units))
    return heads * -(-units // lanes), rows, lanes


@inlined
def locate(panel: int, units: int, lanes: int) -> tuple[int, int]:
    """A panel's head, and its first unit within that head."""
    head, part = divmod(panel, (units + lanes - 1) // lanes)
    return head, part * lanes


@inlined
def prefetch_sender(panels: Panels, panel: int, senders: Indices, edge: int, lanes: int) -> None:
    """The processor cannot foresee which rows the edges will gather, so tell it."""
    ahead = senders[np.uint64(min(edge + _EDGES_AHEAD, len(senders) - 1))]
    prefetch(panels, (panel, ahead, 0), lanes)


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
