"""For tables of graph features: the extremes of a neighbourhood, and the answers of trees."""

import numpy as np

from egnas.backends.cpu.kernels.compiler import Indices, Matrix, Row
from egnas.backends.cpu.kernels.parts import rows_of, split, steps_of

# So many rows go down a tree side by side, so that none waits for its own last step.
_ROWS = 64


@split("x")
def extremes(
    starts: Indices, senders: Indices, x: Matrix, low: Matrix, high: Matrix, part: int, parts: int
) -> None:
    """Widen `low` and `high` to hold each receiver's senders."""
    for receiver in rows_of(len(x), part, parts):
        lowest, highest = low[receiver], high[receiver]
        for edge in range(starts[receiver], starts[receiver + 1]):
            sent = x[senders[edge]]
            for column in range(len(sent)):
                lowest[column] = min(lowest[column], sent[column])
                highest[column] = max(highest[column], sent[column])


@split("table", effort=32)
def add_trees(
    table: Matrix,
    roots: Indices,
    columns: Indices,
    children: Indices,
    values: Row,
    places: Indices,
    out: Matrix,
    part: int,
    parts: int,
) -> None:
    """The trees take turns at the outputs. Node n leads to `children[2n]` or the one after.

    A split's value is its threshold. A leaf's is its answer, and both its children are itself.
    `places` has room for the node at which each row is.
    """
    for start in steps_of(len(table), _ROWS, part, parts):
        rows, at = table[start : start + _ROWS], places[start : start + _ROWS]
        for tree in range(len(roots)):
            at[:] = roots[tree]
            moved = np.uint32(1)
            while moved:
                moved = np.uint32(0)
                for row in range(len(rows)):
                    node = at[row]
                    right = np.uint32(rows[row, columns[node]] > values[node])
                    at[row] = children[node + node + right]
                    moved |= at[row] ^ node
            output = tree % out.shape[1]
            for row in range(len(rows)):
                out[start + row, output] += values[at[row]]
