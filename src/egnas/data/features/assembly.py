"""Joins blocks of features into one matrix, which is sparse wherever that is smaller."""

import numpy as np
from scipy import sparse

from egnas.core.graph import SPARSE_DENSITY
from egnas.data.features.encoders import Block


def at_nodes(block: Block, nodes: np.ndarray, count: int) -> Block:
    """Move each row to its node. Nodes without a row get zeros."""
    if isinstance(block, np.ndarray):
        column = np.zeros(count, np.float32)
        column[nodes] = block
        return _sparse(column) if np.count_nonzero(column) <= SPARSE_DENSITY * count else column
    entries = block.tocoo()
    places = (nodes.astype(np.int32)[entries.row], entries.col)
    return sparse.coo_array((entries.data, places), (count, block.shape[1]))


def side_by_side(blocks: list[Block], count: int) -> Block:
    if len(blocks) == 1 and blocks[0].ndim == 2:
        return blocks[0]
    widths = [1 if block.ndim == 1 else block.shape[1] for block in blocks]
    if sum(block.size for block in blocks) <= SPARSE_DENSITY * count * sum(widths):
        return sparse.hstack([_sparse(block) for block in blocks], format="csr")
    matrix = np.empty((count, sum(widths)), np.float32)
    for block, end, width in zip(blocks, np.cumsum(widths), widths, strict=True):
        dense = block if isinstance(block, np.ndarray) else block.toarray()
        matrix[:, end - width : end] = dense.reshape(count, width)
    return matrix


def _sparse(block: Block) -> sparse.coo_array:
    return sparse.coo_array(block[:, None] if block.ndim == 1 else block)
