"""The panel layout of a layer's projected features.

A nodes × (heads · units) matrix is cut into panels of `lanes` columns, stored one after another
as panels × nodes × lanes. A panel belongs to one head, whose last panel is padded with zeros.
Kernels finish one panel before the next, so the rows that edges gather stay in the cache.
"""

from functools import cache, lru_cache

import numpy as np

from egnas.backends.cpu.kernels.compiler import (
    PANEL_LANES,
    Indices,
    Lanes,
    Matrix,
    PanelLanes,
    Panels,
    inlined,
)
from egnas.backends.cpu.kernels.parts import split, steps_of
from egnas.backends.cpu.kernels.vectors import load, load_first, prefetch, store, store_first

_EDGES_AHEAD = 16
# So many floats that were just written are still in a cache, where a prefetch only costs.
_CACHED_FLOATS = 1 << 20
ROWS_AHEAD = 16
# Rows that change layout together, so that both sides are read and written in long runs.
_BLOCK = 32


@cache
def panel_lanes(units: int, choices: tuple[Lanes, ...] = PANEL_LANES) -> Lanes:
    """The widest panels that are not mostly padding."""
    return max((each for each in choices if -units % each < units / 2), default=choices[0])


@lru_cache(256)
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
    if panels.size > _CACHED_FLOATS:
        ahead = senders[np.uint64(min(edge + _EDGES_AHEAD, len(senders) - 1))]
        prefetch(panels, (panel, ahead, 0), lanes)


@inlined
def prefetch_next(panels: Panels, panel: int, step: int, steps: int, lanes: int) -> None:
    """Over so many steps, bring in the next panel. Waiting for it at once would double the time."""
    if panel + 1 < len(panels):
        share = panels.shape[1] // steps + 1
        for row in range(step * share, min(step * share + share, panels.shape[1])):
            prefetch(panels, (panel + 1, row, 0), lanes)


@split("matrix")
def to_panels(
    matrix: Matrix, units: int, lanes: PanelLanes, out: Panels, part: int, parts: int
) -> None:
    for first in steps_of(len(matrix), _BLOCK, part, parts):
        for panel in range(len(out)):
            head, unit = locate(panel, units, lanes)
            for row in range(first, min(first + _BLOCK, len(matrix))):
                piece = load_first(matrix, (row, head * units + unit), lanes, units - unit)
                store(out, (panel, row, 0), piece)


@split("out")
def from_panels(
    panels: Panels, units: int, lanes: PanelLanes, out: Matrix, part: int, parts: int
) -> None:
    for first in steps_of(len(out), _BLOCK, part, parts):
        for panel in range(len(panels)):
            head, unit = locate(panel, units, lanes)
            for row in range(first, min(first + _BLOCK, len(out))):
                piece = load(panels, (panel, row, 0), lanes)
                store_first(out, (row, head * units + unit), piece, units - unit)
