"""An order of the nodes in which neighbours lie together, so that edges gather from the cache."""

import numpy as np
from scipy import sparse

from egnas.backends.cpu.kernels.compiler import Lanes
from egnas.backends.cpu.kernels.propagation import hop
from egnas.backends.cpu.pool import aligned_zeros

# A smaller graph's rows fit the cache in any order.
FEWEST_NODES = 50_000
SIGNALS, HOPS = Lanes(8), 10


def neighbourhoods(adjacency: sparse.csr_array) -> np.ndarray:
    """Per node, a key to sort by.

    Random signals that are averaged along edges soon agree within a community or a region.
    Their signs are the key's first bits, and one's size tells apart the rest.
    """
    counts = np.diff(adjacency.indptr)
    shares = np.repeat(1 / counts.astype(np.float32), counts)[:, None]
    edges = adjacency.indptr.astype(np.uint32), adjacency.indices.astype(np.uint32), shares
    now, after = aligned_zeros((2, 1, len(counts), SIGNALS))
    np.random.default_rng(0).random(dtype=np.float32, out=now)
    for _ in range(HOPS):
        hop(*edges, now, 1.0, now, 0.0, SIGNALS, after)
        now, after = after, now
    signs = now[0] > np.median(now[0, :: len(counts) // 1000 + 1], axis=0)
    return np.packbits(signs) + now[0, :, 0].astype(np.float64)
