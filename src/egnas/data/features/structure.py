"""Features for a graph that has none: what a node's surroundings look like, and where it lies.

Both come from a node's neighbourhood, so a new node gets them like any other.
"""

from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat
from scipy import sparse

from egnas.data.cells import TEXT, plain_spelling
from egnas.data.features.scaling import fit_scale, scaled
from egnas.data.raw import Stored

MEASURES = 8
DEGREE_BANDS = 12
# Each node's id is hashed to a random signature, and a node's place is the blend of those
# near it, as in FastRP (Chen et al., 2019). One key gives 64 signs.
SIGNATURE_KEYS = ("egnas signature1", "egnas signature2")
SIGNS_PER_KEY = 64
BLENDED_HOPS = (2, 3)
# The length of a place vector: enough to matter beside the measures without drowning them.
PLACE_LENGTH = 3


class StructureEncoder(Stored):
    centres: tuple[float, ...] = Field(min_length=MEASURES, max_length=MEASURES)
    scales: tuple[PositiveFloat, ...] = Field(min_length=MEASURES, max_length=MEASURES)

    @property
    def width(self) -> int:
        return MEASURES + DEGREE_BANDS + SIGNS_PER_KEY * len(SIGNATURE_KEYS)

    @classmethod
    def fit(cls, adjacency: sparse.csr_array) -> Self:
        centres, scales = zip(*map(fit_scale, _measures(adjacency)), strict=True)
        return cls(centres=centres, scales=scales)

    def encode(self, adjacency: sparse.csr_array, ids: np.ndarray) -> np.ndarray:
        features = np.empty((len(ids), self.width), np.float32)
        measures = _measures(adjacency)
        for index, values in enumerate(measures):
            features[:, index] = scaled(values, self.centres[index], self.scales[index])
        doublings = (measures[0] / np.log(2)).clip(max=DEGREE_BANDS - 1)
        bands = 1 - np.abs(doublings[:, None] - np.arange(DEGREE_BANDS))
        features[:, MEASURES : MEASURES + DEGREE_BANDS] = bands.clip(0)
        walk = _both_ways(adjacency)
        walk = sparse.diags_array(1 / walk.sum(axis=1)) @ walk
        names = plain_spelling(pa.array(map(str, ids.tolist()), TEXT)).to_numpy(
            zero_copy_only=False
        )
        for index, key in enumerate(SIGNATURE_KEYS):
            start = MEASURES + DEGREE_BANDS + index * SIGNS_PER_KEY
            features[:, start : start + SIGNS_PER_KEY] = _places(walk, names, key)
        return features


def _both_ways(adjacency: sparse.csr_array) -> sparse.csr_array:
    return adjacency.maximum(adjacency.T)


def _measures(adjacency: sparse.csr_array) -> list[np.ndarray]:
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


def _places(walk: sparse.csr_array, names: np.ndarray, key: str) -> np.ndarray:
    from pandas.util import hash_array

    hashes = hash_array(names, hash_key=key, categorize=False).astype("<u8")
    signs = np.unpackbits(hashes.view(np.uint8)).reshape(len(names), SIGNS_PER_KEY)
    reached = signs.astype(np.float32) * 2 - 1
    neighbours = np.diff(walk.indptr) - 1
    # Every long walk ends in the same blend, which would swamp what tells places apart.
    reached -= np.einsum("n,ns->s", neighbours / max(neighbours.sum(), 1), reached)
    places = np.zeros_like(reached)
    for hop in range(1, max(BLENDED_HOPS) + 1):
        reached = walk @ reached
        if hop in BLENDED_HOPS:
            places += reached / np.linalg.norm(reached, axis=1, keepdims=True).clip(1e-12)
    # A node without neighbours lies nowhere.
    places[neighbours == 0] = 0
    return places * np.float32(PLACE_LENGTH / len(BLENDED_HOPS) / np.sqrt(len(SIGNATURE_KEYS)))
