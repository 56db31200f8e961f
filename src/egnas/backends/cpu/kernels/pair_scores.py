"""Edge scores that combine the two ends unit by unit.

With `g` the score is g · tanh(a ⊙ z_v + b ⊙ z_u); with an empty `g`, (a ⊙ z_v) · (b ⊙ z_u).
The backward pass computes the terms again, so that none is stored per edge and unit.
"""

import numpy as np

from egnas.backends.cpu.kernels.compiler import Indices, Matrix, PanelLanes, Panels, kernel
from egnas.backends.cpu.kernels.functions import tanh
from egnas.backends.cpu.kernels.panels import locate, prefetch_sender
from egnas.backends.cpu.kernels.parts import rows_of, split
from egnas.backends.cpu.kernels.vectors import filled, load, load_first, store, store_first, total


@split("z")
def pair_scores(
    senders: Indices,
    receivers: Indices,
    z: Panels,
    a: Matrix,
    b: Matrix,
    g: Matrix,
    lanes: PanelLanes,
    out: Matrix,
    part: int,
    parts: int,
) -> None:
    """Add the scores to `out`."""
    units = a.shape[1]
    for panel in range(len(z)):
        head, unit = locate(panel, units, lanes)
        a_part = load_first(a, (head, unit), lanes, units - unit)
        b_part = load_first(b, (head, unit), lanes, units - unit)
        g_part = load_first(g, (0, unit), lanes, g.size - unit)
        for edge in rows_of(len(out), part, parts):
            prefetch_sender(z, panel, senders, edge, lanes)
            own = a_part * load(z, (panel, receivers[edge], 0), lanes)
            other = b_part * load(z, (panel, senders[edge], 0), lanes)
            terms = g_part * tanh(own + other) if g.size else own * other
            out[edge, np.uint32(head)] += total(terms)


@kernel
def pair_scores_backward(
    senders: Indices,
    receivers: Indices,
    z: Panels,
    a: Matrix,
    b: Matrix,
    g: Matrix,
    lanes: PanelLanes,
    gradient: Matrix,
    z_gradient: Panels,
    a_gradient: Matrix,
    b_gradient: Matrix,
    g_gradient: Matrix,
) -> None:
    """Add to the gradients of `z` and `g`, and fill those of `a` and `b`."""
    units = a.shape[1]
    for panel in range(len(z)):
        head, unit = locate(panel, units, lanes)
        a_part = load_first(a, (head, unit), lanes, units - unit)
        b_part = load_first(b, (head, unit), lanes, units - unit)
        g_part = load_first(g, (0, unit), lanes, g.size - unit)
        a_sum, b_sum = filled(0, lanes), filled(0, lanes)
        g_sum = load_first(g_gradient, (0, unit), lanes, g.size - unit)
        for edge in range(len(gradient)):
            prefetch_sender(z, panel, senders, edge, lanes)
            prefetch_sender(z_gradient, panel, senders, edge, lanes)
            v, u = (panel, receivers[edge], 0), (panel, senders[edge], 0)
            z_v, z_u, incoming = load(z, v, lanes), load(z, u, lanes), gradient[edge, head]
            if g.size:
                squashed = tanh(a_part * z_v + b_part * z_u)
                g_sum += incoming * squashed
                by_own = by_other = incoming * g_part * (1.0 - squashed * squashed)
            else:
                by_own, by_other = incoming * b_part * z_u, incoming * a_part * z_v
            a_sum += by_own * z_v
            b_sum += by_other * z_u
            store(z_gradient, v, load(z_gradient, v, lanes) + by_own * a_part)
            store(z_gradient, u, load(z_gradient, u, lanes) + by_other * b_part)
        store_first(a_gradient, (head, unit), a_sum, units - unit)
        store_first(b_gradient, (head, unit), b_sum, units - unit)
        store_first(g_gradient, (0, unit), g_sum, g.size - unit)
