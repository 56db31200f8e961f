"""Messages with edge features, over a batch of graphs. See `egnas.core.collection`."""

from egnas.backends.cpu.kernels.compiler import LANES, Indices, Matrix, kernel
from egnas.backends.cpu.kernels.functions import at_least
from egnas.backends.cpu.kernels.vectors import filled, load_first, store_first, where


@kernel
def take_rows(x: Matrix, rows: Indices, out: Matrix) -> None:
    width = x.shape[1]
    for at in range(len(rows)):
        for column in range(0, width, LANES):
            left = width - column
            store_first(out, (at, column), load_first(x, (rows[at], column), LANES, left), left)


@kernel
def add_to_rows(x: Matrix, rows: Indices, out: Matrix) -> None:
    width = x.shape[1]
    for at in range(len(rows)):
        for column in range(0, width, LANES):
            left, to = width - column, (rows[at], column)
            summed = load_first(out, to, LANES, left) + load_first(x, (at, column), LANES, left)
            store_first(out, to, summed, left)


@kernel
def gin_messages(
    starts: Indices, senders: Indices, kinds: Indices, x: Matrix, edges: Matrix, out: Matrix
) -> None:
    """A node's own row, plus relu(sender's row + edge's row) for each message."""
    nodes, width = x.shape
    for node in range(nodes):
        for column in range(0, width, LANES):
            left = width - column
            summed = load_first(x, (node, column), LANES, left)
            for at in range(starts[node], starts[node + 1]):
                sent = load_first(x, (senders[at], column), LANES, left)
                summed += at_least(sent + load_first(edges, (kinds[at], column), LANES, left), 0.0)
            store_first(out, (node, column), summed, left)


@kernel
def gin_messages_backward(
    starts: Indices,
    senders: Indices,
    kinds_back: Indices,
    x: Matrix,
    edges: Matrix,
    gradient: Matrix,
    of_x: Matrix,
    of_edges: Matrix,
) -> None:
    """A node sends to those it hears. `kinds_back` are the kinds of the opposite messages."""
    nodes, width = x.shape
    for node in range(nodes):
        for column in range(0, width, LANES):
            left = width - column
            own = load_first(x, (node, column), LANES, left)
            summed = load_first(gradient, (node, column), LANES, left)
            for at in range(starts[node], starts[node + 1]):
                edge = kinds_back[at], column
                passed = load_first(gradient, (senders[at], column), LANES, left)
                passed = where(own + load_first(edges, edge, LANES, left) > 0.0, passed, 0.0)
                summed += passed
                store_first(of_edges, edge, load_first(of_edges, edge, LANES, left) + passed, left)
            store_first(of_x, (node, column), summed, left)


@kernel
def sum_of_others(starts: Indices, reads: Indices, writes: Indices, x: Matrix, out: Matrix) -> None:
    """For each message of a node, the sum of its other messages."""
    width = x.shape[1]
    for node in range(len(starts) - 1):
        for column in range(0, width, LANES):
            left, summed = width - column, filled(0, LANES)
            for at in range(starts[node], starts[node + 1]):
                summed += load_first(x, (reads[at], column), LANES, left)
            for at in range(starts[node], starts[node + 1]):
                others = summed - load_first(x, (reads[at], column), LANES, left)
                store_first(out, (writes[at], column), others, left)
