"""For pairs of nodes: products of their vectors, and the walks and distances between them.

Pair n joins `first[n]` and `second[n]`. A graph is given by rows, with each edge both ways.
"""

import numpy as np

from egnas.backends.cpu.kernels.compiler import Indices, Matrix, Offsets, Row, kernel, summing

# The columns that `walks` fills.
COMMON, RESOURCES, ADAMIC_ADAR, THREE_STEPS, THREE_RESOURCES, THREE_ROOTED = range(6)
LIKENESS, BEST_LIKENESS, CUBED_LIKENESS, REACHED, CLOSED, BEST_RESOURCES = range(6, 12)
TRIANGLES, SQUARES, TWO_HOPS, WALK_COLUMNS = range(12, 16)
APART, FAR = 99, 50


@kernel
def pair_products(x: Matrix, y: Matrix, first: Indices, second: Indices, out: Matrix) -> None:
    for pair in range(len(first)):
        one, other, row = x[first[pair]], y[second[pair]], out[pair]
        for column in range(len(row)):
            row[column] = one[column] * other[column]


@kernel
def pair_products_backward(
    gradient: Matrix, y: Matrix, first: Indices, second: Indices, out: Matrix
) -> None:
    """Add the gradient of `x` to `out`."""
    for pair in range(len(first)):
        own, other, row = gradient[pair], y[second[pair]], out[first[pair]]
        for column in range(len(row)):
            row[column] += own[column] * other[column]


@summing
def _dots(x: Row, y: Row) -> tuple[np.float32, np.float32, np.float32]:
    both = left = right = np.float32(0)
    for column in range(len(x)):
        both += x[column] * y[column]
        left += x[column] * x[column]
        right += y[column] * y[column]
    return both, left, right


@kernel
def dense_dots(
    x: Matrix, y: Matrix, first: Indices, second: Indices, widths: Indices, out: Matrix
) -> None:
    """Over the first so many columns, for each of the rising `widths`: x·y, x·x and y·y."""
    for pair in range(len(first)):
        one, other, start = x[first[pair]], y[second[pair]], np.uint32(0)
        both = left = right = np.float32(0)
        for at in range(len(widths)):
            more = _dots(one[start : widths[at]], other[start : widths[at]])
            both, left, right, start = both + more[0], left + more[1], right + more[2], widths[at]
            out[pair, 3 * at], out[pair, 3 * at + 1], out[pair, 3 * at + 2] = both, left, right


@kernel
def sparse_dots(
    x_starts: Indices,
    x_columns: Indices,
    x_values: Row,
    y_starts: Indices,
    y_columns: Indices,
    y_values: Row,
    first: Indices,
    second: Indices,
    spread: Row,
    out: Row,
) -> None:
    """Quickest if `first` is sorted. `spread` has a zero for each column, before and after."""
    for pair in range(len(first)):
        one, other, total = first[pair], second[pair], np.float32(0)
        if pair == 0 or first[pair - 1] != one:
            for entry in range(x_starts[one], x_starts[one + 1]):
                spread[x_columns[entry]] = x_values[entry]
        for entry in range(y_starts[other], y_starts[other + 1]):
            total += spread[y_columns[entry]] * y_values[entry]
        out[pair] = total
        if pair + 1 == len(first) or first[pair + 1] != one:
            for entry in range(x_starts[one], x_starts[one + 1]):
                spread[x_columns[entry]] = 0


@kernel
def walks(
    starts: Indices,
    neighbours: Indices,
    scales: Matrix,
    first: Indices,
    second: Indices,
    sums: Matrix,
    touched: Indices,
    out: Matrix,
) -> None:
    """Add up the walks of two and of three steps. Quickest if `first` is sorted.

    `scales` has each node's degree, its inverse, that of its logarithm and that of its root.
    `sums` holds four zeros for each node, and does again after. Meanwhile, they are its three
    counts of common neighbours with the first end, and whether it is that end's neighbour.
    """
    count = 0
    triangles = squares = np.float32(0)
    for pair in range(len(first)):
        one, other, row = first[pair], second[pair], out[pair]
        if pair == 0 or first[pair - 1] != one:
            count = 0
            for edge in range(starts[one], starts[one + 1]):
                middle = neighbours[edge]
                sums[middle, 3], share, rarity = 1, scales[middle, 1], scales[middle, 2]
                for onward in range(starts[middle], starts[middle + 1]):
                    node = neighbours[onward]
                    touched[count] = node
                    count += sums[node, 0] == 0
                    sums[node, 0] += 1
                    sums[node, 1] += share
                    sums[node, 2] += rarity
            triangles = squares = np.float32(0)
            for at in range(count):
                common = sums[touched[at], 0] * np.float32(touched[at] != one)
                triangles += common * sums[touched[at], 3]
                squares += common * (common - np.float32(1))
        for column in (COMMON, RESOURCES, ADAMIC_ADAR):
            row[column] = sums[other, column]
        row[TRIANGLES], row[SQUARES], row[TWO_HOPS] = triangles / 2, squares / 2, count
        for edge in range(starts[other], starts[other + 1]):
            node = neighbours[edge]
            common, resources = sums[node, 0], sums[node, 1]
            if common > 0:
                # The Jaccard index of the first end and this neighbour of the second.
                likeness = common / (scales[one, 0] + scales[node, 0] - common)
                row[THREE_STEPS] += common
                row[THREE_RESOURCES] += resources * scales[node, 1]
                row[THREE_ROOTED] += common * scales[node, 3]
                row[LIKENESS] += likeness
                row[BEST_LIKENESS] = max(row[BEST_LIKENESS], likeness)
                row[CUBED_LIKENESS] += likeness * likeness * likeness
                row[REACHED] += 1
                row[CLOSED] += sums[node, 3] * common * scales[node, 1]
                row[BEST_RESOURCES] = max(row[BEST_RESOURCES], resources)
        if pair + 1 == len(first) or first[pair + 1] != one:
            for at in range(count):
                sums[touched[at], 0] = sums[touched[at], 1] = sums[touched[at], 2] = 0
            for edge in range(starts[one], starts[one + 1]):
                sums[neighbours[edge], 3] = 0


@kernel
def distances(
    starts: Indices,
    neighbours: Indices,
    first: Indices,
    second: Indices,
    most_edges: int,
    sides: Indices,
    queues: Indices,
    ends: Offsets,
    out: Row,
) -> None:
    """Search from both ends. `FAR` if that takes more than `most_edges`, `APART` without a path.

    `sides` holds a zero for each node, and does again after. `queues` has 2 × (`most_edges` + 1)
    places, and `ends` six.
    """
    heads, tails, volumes = ends[:2], ends[2:4], ends[4:]
    for pair in range(len(first)):
        for side in range(2):
            end = second[pair] if side else first[pair]
            heads[side], tails[side] = side * (most_edges + 1), side * (most_edges + 1) + 1
            queues[heads[side]], sides[end] = end, side + 1
            volumes[side] = starts[end + 1] - starts[end]
        steps, spent, met = 0, 0, False
        while not met:
            side = int(volumes[1] < volumes[0])
            spent += volumes[side]
            if volumes[side] == 0 or spent > most_edges:
                steps = FAR if volumes[side] else APART
                break
            steps, volumes[side], ring = steps + 1, 0, heads[side]
            heads[side] = tails[side]
            for at in range(ring, heads[side]):
                for edge in range(starts[queues[at]], starts[queues[at] + 1]):
                    node = neighbours[edge]
                    met |= sides[node] == 2 - side
                    if sides[node] == 0:
                        queues[tails[side]], sides[node] = node, side + 1
                        tails[side] += 1
                        volumes[side] += starts[node + 1] - starts[node]
        out[pair] = steps
        for side in range(2):
            for at in range(side * (most_edges + 1), tails[side]):
                sides[queues[at]] = 0


@kernel
def page_ranks(
    starts: Indices,
    neighbours: Indices,
    sources: Indices,
    teleport: float,
    least: float,
    state: Matrix,
    touched: Indices,
    out_starts: Indices,
    out_nodes: Indices,
    out_values: Row,
) -> None:
    """Each source's largest personalised PageRanks, over the root of the degree, as sparse rows.

    A node passes its mass on while that is `least` for each of its edges (Andersen et al., 2006).
    All do so at once, so that their order does not matter. `state` holds three zeros for each
    node, and does again after: its rank, its mass, and the mass that it is passing on.
    """
    room, filled = len(out_nodes) // len(sources), 0
    for row in range(len(sources)):
        touched[0], state[sources[row], 1], count, moves = sources[row], 1, 1, True
        while moves:
            moves = False
            for at in range(count):
                node = touched[at]
                degree = starts[node + 1] - starts[node]
                if degree and state[node, 1] >= least * degree:
                    state[node, 0] += teleport * state[node, 1]
                    state[node, 2] = (1 - teleport) * state[node, 1] / degree
                    state[node, 1], moves = 0, True
            for at in range(count):
                node = touched[at]
                share = state[node, 2]
                if share > 0:
                    state[node, 2] = 0
                    for edge in range(starts[node], starts[node + 1]):
                        other = neighbours[edge]
                        touched[count] = other
                        count += state[other, 0] + state[other, 1] == 0
                        state[other, 1] += share
        for at in range(count):
            node = touched[at]
            degree = max(starts[node + 1] - starts[node], 1)
            state[node, 0] = (state[node, 0] + teleport * state[node, 1]) / np.sqrt(degree)
        bar, above = 0.0, count
        while above > room:
            bar, above = max(1.25 * bar, least / 100), 0
            for at in range(count):
                above += state[touched[at], 0] > bar
        for at in range(count):
            node = touched[at]
            if state[node, 0] > bar:
                out_nodes[filled], out_values[filled] = node, state[node, 0]
                filled += 1
            state[node, 0] = state[node, 1] = 0
        out_starts[row + 1] = filled
