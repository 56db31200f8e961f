"""One hop of propagation with fixed weights, from panels to panels."""

from egnas.backends.cpu.kernels.compiler import Indices, Matrix, PanelLanes, Panels
from egnas.backends.cpu.kernels.panels import prefetch_sender
from egnas.backends.cpu.kernels.parts import owns, rows_of, split
from egnas.backends.cpu.kernels.vectors import filled, load, store


@split("h")
def hop(
    starts: Indices,
    senders: Indices,
    weights: Matrix,
    h: Panels,
    h_share: float,
    z: Panels,
    z_share: float,
    lanes: PanelLanes,
    out: Panels,
    part: int,
    parts: int,
) -> None:
    """h_share · (the weighted sum of the senders' `h`) + z_share · z."""
    for panel in range(len(out)):
        for receiver in rows_of(out.shape[1], part, parts):
            summed = filled(0, lanes)
            for edge in range(starts[receiver], starts[receiver + 1]):
                prefetch_sender(h, panel, senders, edge, lanes)
                summed += weights[edge, 0] * load(h, (panel, senders[edge], 0), lanes)
            at = (panel, receiver, 0)
            store(out, at, summed * h_share + load(z, at, lanes) * z_share)


@split("h_gradient", scatters=True)
def hop_backward(
    starts: Indices,
    senders: Indices,
    weights: Matrix,
    gradient: Panels,
    h_share: float,
    z_share: float,
    lanes: PanelLanes,
    h_gradient: Panels,
    z_gradient: Panels,
    part: int,
    parts: int,
) -> None:
    """Add to the gradients of `h` and `z`, which may be one array."""
    for panel in range(len(gradient)):
        for receiver in range(gradient.shape[1]):
            at = (panel, receiver, 0)
            incoming = load(gradient, at, lanes)
            if owns(receiver, part, parts):
                store(z_gradient, at, load(z_gradient, at, lanes) + incoming * z_share)
            incoming *= h_share
            for edge in range(starts[receiver], starts[receiver + 1]):
                if not owns(senders[edge], part, parts):
                    continue
                prefetch_sender(h_gradient, panel, senders, edge, lanes)
                at = (panel, senders[edge], 0)
                store(h_gradient, at, load(h_gradient, at, lanes) + weights[edge, 0] * incoming)
