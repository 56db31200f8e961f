"""Means of the known labels around each node, which the node's own label never reaches."""

import numpy as np
from scipy import sparse

from egnas.backends.cpu.kernels.compiler import Lanes
from egnas.backends.cpu.kernels.propagation import hop
from egnas.backends.cpu.pool import aligned_zeros
from egnas.core.graph import Floats
from egnas.core.problem import LABEL_GROUPS
from egnas.estimators.table.columns import doublings

# The first lane shows every label, and each other hides one group. One walk carries them all.
_LANES = Lanes(1 + LABEL_GROUPS)
# A mean is drawn towards 0 as if by this share of the labels that a node usually has around it.
SHRINKAGE = 0.1
# From this hop on a walk may also stay, or it would swing between the sides of a bipartite graph.
LAZY_FROM = 3


def spread(
    walk: sparse.csr_array, values: Floats, groups: np.ndarray, hops: int, rows: np.ndarray
) -> Floats:
    """Rows × columns × distances: the walk's mean of `values` after 1, 2, 4 … hops.

    `groups` is 0 for a node without a label. Any other node hears nothing from its own group.
    """
    lanes, distances = np.arange(_LANES), doublings(hops)
    by_group = (lanes[:, None] != lanes) * np.float32(_LANES - 1) / (_LANES - 2)
    by_group[:, 0], by_group[0] = 1, 0
    shown = by_group.take(groups, axis=0)
    edges = walk.indptr.astype(np.uint32), walk.indices.astype(np.uint32), walk.data[:, None].copy()
    out = np.zeros((len(rows), values.shape[1], len(distances)), np.float32)
    now, after = aligned_zeros((2, 1, len(groups), _LANES))
    places = rows * int(_LANES) + groups[rows]
    for column in np.flatnonzero(values.any(axis=0)):
        np.multiply(values[:, column, None], shown, out=now[0])
        for step in range(1, distances[-1] + 1):
            staying = 0.5 * (step >= LAZY_FROM)
            hop(*edges, now, 1 - staying, now, staying, _LANES, after)
            now, after = after, now
            if step in distances:
                out[:, column, distances.index(step)] = now.take(places)
    return out


def means(sums: Floats, amounts: Floats) -> Floats:
    """From what `spread` gives for some values, and for the marks of the labels."""
    return (sums / (amounts + np.float32(SHRINKAGE))).reshape(len(sums), -1)
