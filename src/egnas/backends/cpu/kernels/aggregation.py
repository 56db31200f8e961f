"""Sums and maxima of weighted messages over each receiver's edges.

Edges are CSR rows: receiver `v` has the edges from `starts[v]` to `starts[v + 1]`, at least one.
`weights` has a row per edge, and a column per head or one column for all heads.
"""

import numpy as np

from egnas.backends.cpu.kernels.compiler import Indices, Matrix, PanelLanes, Panels, inlined
from egnas.backends.cpu.kernels.functions import at_least
from egnas.backends.cpu.kernels.panels import ROWS_AHEAD, locate, prefetch_sender
from egnas.backends.cpu.kernels.parts import owns, rows_of, split
from egnas.backends.cpu.kernels.vectors import (
    Vector,
    filled,
    load,
    load_first,
    prefetch,
    store,
    store_first,
    total,
    where,
)


@inlined
def _maximum(
    edges: range, senders: Indices, weights: Matrix, column: int, z: Panels, panel: int, lanes: int
) -> Vector:
    largest = filled(-np.inf, lanes)
    for edge in edges:
        prefetch_sender(z, panel, senders, edge, lanes)
        message = weights[edge, column] * load(z, (panel, senders[edge], 0), lanes)
        largest = at_least(message, largest)
    return largest


@split("z")
def aggregate(
    starts: Indices,
    senders: Indices,
    weights: Matrix,
    z: Panels,
    units: int,
    take_max: bool,
    lanes: PanelLanes,
    out: Matrix,
    part: int,
    parts: int,
) -> None:
    for panel in range(len(z)):
        head, unit = locate(panel, units, lanes)
        column = np.uint32(min(head, weights.shape[1] - 1))
        for receiver in rows_of(len(out), part, parts):
            prefetch(out, (receiver + ROWS_AHEAD, head * units + unit), lanes)
            edges = range(starts[receiver], starts[receiver + 1])
            if take_max:
                result = _maximum(edges, senders, weights, column, z, panel, lanes)
            else:
                result = filled(0, lanes)
                for edge in edges:
                    prefetch_sender(z, panel, senders, edge, lanes)
                    result += weights[edge, column] * load(z, (panel, senders[edge], 0), lanes)
            store_first(out, (receiver, head * units + unit), result, units - unit)


@split("z", scatters=True)
def aggregate_backward(
    starts: Indices,
    senders: Indices,
    weights: Matrix,
    z: Panels,
    units: int,
    take_max: bool,
    lanes: PanelLanes,
    gradient: Matrix,
    z_gradient: Panels,
    weight_gradient: Matrix,
    part: int,
    parts: int,
) -> None:
    """Fill `z_gradient`, and add to `weight_gradient` unless it is empty."""
    for panel in range(len(z)):
        head, unit = locate(panel, units, lanes)
        column = np.uint32(min(head, weights.shape[1] - 1))
        for node in range(z.shape[1]):
            if owns(node, part, parts):
                store(z_gradient, (panel, node, 0), filled(0, lanes))
        for receiver in range(len(gradient)):
            prefetch(gradient, (receiver + ROWS_AHEAD, head * units + unit), lanes)
            edges = range(starts[receiver], starts[receiver + 1])
            incoming = load_first(gradient, (receiver, head * units + unit), lanes, units - unit)
            largest = incoming
            if take_max:
                # Tied messages share the gradient equally.
                largest = _maximum(edges, senders, weights, column, z, panel, lanes)
                ties = filled(0, lanes)
                for edge in edges:
                    message = weights[edge, column] * load(z, (panel, senders[edge], 0), lanes)
                    ties += where(message == largest, 1.0, 0.0)
                incoming /= ties
            for edge in edges:
                if not owns(senders[edge], part, parts):
                    continue
                at, weight, share = (panel, senders[edge], 0), weights[edge, column], incoming
                if take_max:
                    share = where(weight * load(z, at, lanes) == largest, incoming, 0.0)
                prefetch_sender(z_gradient, panel, senders, edge, lanes)
                store(z_gradient, at, load(z_gradient, at, lanes) + weight * share)
                if len(weight_gradient):
                    prefetch_sender(z, panel, senders, edge, lanes)
                    weight_gradient[edge, column] += total(share * load(z, at, lanes))
