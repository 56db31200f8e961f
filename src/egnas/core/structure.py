"""Features from the edges alone: what a node's surroundings look like, and where it lies.

Both come from a node's neighbourhood, so a new node gets them like any other.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

MEASURES = 8
DEGREE_BANDS = 12
# Each node's id is hashed to a random signature, and a node's position is the blend of those
# near it, as in FastRP (Chen et al., 2019). One hash gives 64 signs.
HASHES, SIGNS_PER_HASH = 2, 64
WIDTH = MEASURES + DEGREE_BANDS + HASHES * SIGNS_PER_HASH
BLENDED_HOPS = (2, 3)
# The length of a position: enough to matter beside the measures without drowning them.
POSITION_LENGTH = 3


def structure_features(
    adjacency: sparse.csr_array,
    hashes: Sequence[np.ndarray],
    scaled: Callable[[int, np.ndarray], np.ndarray],
) -> np.ndarray:
    """`scaled` takes a measure's number and its values."""
    features = np.empty((adjacency.shape[0], WIDTH), np.float32)
    measured = measures(adjacency)
    for index, values in enumerate(measured):
        features[:, index] = scaled(index, values)
    doublings = (measured[0] / np.log(2)).clip(max=DEGREE_BANDS - 1)
    bands = 1 - np.abs(doublings[:, None] - np.arange(DEGREE_BANDS))
    features[:, MEASURES : MEASURES + DEGREE_BANDS] = bands.clip(0)
    walk = _both_ways(adjacency)
    walk = sparse.diags_array(1 / walk.sum(axis=1)) @ walk
    for index, own in enumerate(hashes):
        start = MEASURES + DEGREE_BANDS + index * SIGNS_PER_HASH
        features[:, start : start + SIGNS_PER_HASH] = _positions(walk, own)
    return features


def measures(adjacency: sparse.csr_array) -> list[np.ndarray]:
    """Logarithms, of the degree first. Every node counts as its own neighbour."""
    weighted = _both_ways(adjacency)
    starts, neighbours = weighted.indptr[:-1], weighted.indices
    degrees = np.diff(weighted.indptr)
    theirs = np.log(degrees, dtype=np.float32)[neighbours]
    return [
        np.log(degrees),
        np.log(np.diff(adjacency.indptr)),
        np.log(np.bincount(adjacency.indices, minlength=len(degrees))),
        np.log(weighted.sum(axis=1, dtype=np.float64)),
        np.add.reduceat(theirs, starts, dtype=np.float64) / degrees,
        np.minimum.reduceat(theirs, starts),
        np.maximum.reduceat(theirs, starts),
        # One step of PageRank: high where the neighbours have few others to turn to.
        np.log(np.add.reduceat((1 / degrees)[neighbours], starts)),
    ]


def hashed(numbers: np.ndarray) -> np.ndarray:
    """A step of SplitMix64 on each."""
    words = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> 31)


def _both_ways(adjacency: sparse.csr_array) -> sparse.csr_array:
    return adjacency.maximum(adjacency.T)


def _positions(walk: sparse.csr_array, hashes: np.ndarray) -> np.ndarray:
    signs = np.unpackbits(hashes.astype("<u8").view(np.uint8)).reshape(-1, SIGNS_PER_HASH)
    reached = signs.astype(np.float32) * 2 - 1
    neighbours = np.diff(walk.indptr) - 1
    # Every long walk ends in the same blend, which would swamp what tells positions apart.
    reached -= np.einsum("n,ns->s", neighbours / max(neighbours.sum(), 1), reached)
    positions = np.zeros_like(reached)
    for hop in range(1, max(BLENDED_HOPS) + 1):
        reached = walk @ reached
        if hop in BLENDED_HOPS:
            positions += reached / np.linalg.norm(reached, axis=1, keepdims=True).clip(1e-12)
    # A node without neighbours lies nowhere.
    positions[neighbours == 0] = 0
    return positions * np.float32(POSITION_LENGTH / len(BLENDED_HOPS) / np.sqrt(HASHES))
