"""Edge scores that need only two numbers per node and head: a·z and b·z."""

import numpy as np

from egnas.backends.cpu.kernels.compiler import (
    FEW_LANES,
    Indices,
    Matrix,
    PanelLanes,
    Panels,
    inlined,
    kernel,
)
from egnas.backends.cpu.kernels.functions import tanh
from egnas.backends.cpu.kernels.panels import locate
from egnas.backends.cpu.kernels.parts import rows_of, split
from egnas.backends.cpu.kernels.vectors import (
    Vector,
    filled,
    load,
    load_first,
    store,
    store_first,
    total,
    where,
)

GAT, SYMMETRIC_GAT, LINEAR = range(3)
GAT_SLOPE = 0.2


@split("z")
def node_terms(
    z: Panels,
    a: Matrix,
    b: Matrix,
    lanes: PanelLanes,
    az: Matrix,
    bz: Matrix,
    part: int,
    parts: int,
) -> None:
    """Add a·z to `az` and b·z to `bz`."""
    units = a.shape[1]
    for panel in range(len(z)):
        head, unit = locate(panel, units, lanes)
        a_part = load_first(a, (head, unit), lanes, units - unit)
        b_part = load_first(b, (head, unit), lanes, units - unit)
        for node in rows_of(z.shape[1], part, parts):
            row = load(z, (panel, node, 0), lanes)
            az[node, np.uint32(head)] += total(a_part * row)
            bz[node, np.uint32(head)] += total(b_part * row)


@kernel
def node_terms_backward(
    z: Panels,
    a: Matrix,
    b: Matrix,
    lanes: PanelLanes,
    az_gradient: Matrix,
    bz_gradient: Matrix,
    z_gradient: Panels,
    a_gradient: Matrix,
    b_gradient: Matrix,
) -> None:
    """Add to `z_gradient`, and fill the gradients of `a` and `b`."""
    units = a.shape[1]
    for panel in range(len(z)):
        head, unit = locate(panel, units, lanes)
        a_part = load_first(a, (head, unit), lanes, units - unit)
        b_part = load_first(b, (head, unit), lanes, units - unit)
        a_sum, b_sum = filled(0, lanes), filled(0, lanes)
        for node in range(z.shape[1]):
            at = (panel, node, 0)
            by_a, by_b = az_gradient[node, np.uint32(head)], bz_gradient[node, np.uint32(head)]
            row = load(z, at, lanes)
            a_sum += by_a * row
            b_sum += by_b * row
            store(z_gradient, at, load(z_gradient, at, lanes) + by_a * a_part + by_b * b_part)
        store_first(a_gradient, (head, unit), a_sum, units - unit)
        store_first(b_gradient, (head, unit), b_sum, units - unit)


@inlined
def _score_and_slope(
    kind: int, az: Matrix, bz: Matrix, a_node: int, b_node: int, head: int
) -> tuple[Vector, Vector]:
    summed = load(az, (a_node, head), FEW_LANES) + load(bz, (b_node, head), FEW_LANES)
    if kind == LINEAR:
        score = tanh(summed)
        return score, 1.0 - score * score
    slope = where(summed > 0.0, 1.0, GAT_SLOPE)
    return summed * slope, slope


@inlined
def _add(array: Matrix, node: int, head: int, amount: Vector) -> None:
    store(array, (node, head), load(array, (node, head), FEW_LANES) + amount)


@split("out")
def edge_scores(
    senders: Indices,
    receivers: Indices,
    kind: int,
    az: Matrix,
    bz: Matrix,
    out: Matrix,
    part: int,
    parts: int,
) -> None:
    for head in range(0, out.shape[1], FEW_LANES):
        for edge in rows_of(len(out), part, parts):
            u, v = senders[edge], receivers[edge]
            score, _ = _score_and_slope(kind, az, bz, u if kind == LINEAR else v, u, head)
            if kind == SYMMETRIC_GAT:
                score += _score_and_slope(kind, az, bz, u, v, head)[0]
            store(out, (edge, head), score)


@kernel
def edge_scores_backward(
    senders: Indices,
    receivers: Indices,
    kind: int,
    az: Matrix,
    bz: Matrix,
    gradient: Matrix,
    az_gradient: Matrix,
    bz_gradient: Matrix,
) -> None:
    """Add to the gradients of `az` and `bz`."""
    for head in range(0, gradient.shape[1], FEW_LANES):
        for edge in range(len(gradient)):
            u, v = senders[edge], receivers[edge]
            incoming = load(gradient, (edge, head), FEW_LANES)
            a_node = u if kind == LINEAR else v
            passed = incoming * _score_and_slope(kind, az, bz, a_node, u, head)[1]
            _add(az_gradient, a_node, head, passed)
            _add(bz_gradient, u, head, passed)
            if kind == SYMMETRIC_GAT:
                passed = incoming * _score_and_slope(kind, az, bz, u, v, head)[1]
                _add(az_gradient, u, head, passed)
                _add(bz_gradient, v, head, passed)
