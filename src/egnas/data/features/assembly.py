"""Joins blocks of features into one matrix, which is sparse wherever that is smaller."""

import numpy as np
from scipy import sparse

from egnas.core.graph import SPARSE_DENSITY

type Block = np.ndarray | sparse.sparray
# So many values are written at a time, so that their rows stay in the cache.
CHUNK_VALUES = 200_000


def at_nodes(block: Block, nodes: np.ndarray, count: int) -> Block:
    """Move each row to its node. Nodes without a row get zeros."""
    if isinstance(block, np.ndarray) and np.count_nonzero(block) > SPARSE_DENSITY * block.size:
        if len(nodes) == count and (nodes[1:] > nodes[:-1]).all():
            return block
        placed = np.zeros((count, block.shape[1]), np.float32)
        placed[nodes] = block
        return placed
    entries = sparse.coo_array(block)
    places = (nodes.astype(np.int32)[entries.row], entries.col)
    return sparse.csr_array((entries.data, places), (count, block.shape[1]))


def side_by_side(blocks: list[Block], count: int) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    ends = np.cumsum([block.shape[1] for block in blocks]).tolist()
    if sum(block.size for block in blocks) <= SPARSE_DENSITY * count * ends[-1]:
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    matrix, step = np.empty((count, ends[-1]), np.float32), max(CHUNK_VALUES // ends[-1], 2000)
    for start in range(0, count, step):
        for block, end in zip(blocks, ends, strict=True):
            rows = block[start : start + step]
            dense = rows if isinstance(rows, np.ndarray) else rows.toarray()
            matrix[start : start + step, end - block.shape[1] : end] = dense
    return matrix
