"""Counts of small substructures, each known by a hash."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from egnas.core.collection import Collection
from egnas.core.graph import Features
from egnas.core.structure import hashed

MOST_SUBSTRUCTURES, FEWEST_GRAPHS = 4096, 3


class Found(NamedTuple):
    """A graph, a substructure and a count for each entry. Entries may repeat."""

    graphs: np.ndarray
    hashes: np.ndarray
    counts: np.ndarray

    def matrix(self, vocabulary: np.ndarray, graphs: int) -> sparse.csr_array:
        order = vocabulary.argsort()
        places = vocabulary[order].searchsorted(self.hashes)
        kept = np.append(vocabulary[order], np.uint64(0))[places] == self.hashes
        kept &= places < len(order)
        entries = self.counts[kept].astype(np.float32), (self.graphs[kept], order[places[kept]])
        return sparse.csr_array(entries, shape=(graphs, len(vocabulary)))

    def commonest(self, among: np.ndarray, graphs: int) -> np.ndarray:
        """In the most graphs first. Of those that always go together, one is enough."""
        hashes = np.unique(self.hashes)
        counts = self.matrix(hashes, graphs)[among]
        holders = np.bincount(counts.indices, minlength=len(hashes))
        patterns = hashed(np.arange(len(among))) @ counts.astype(np.uint64)
        kept = np.sort(np.unique(patterns, return_index=True)[1])
        kept = kept[np.argsort(-holders[kept], kind="stable")][:MOST_SUBSTRUCTURES]
        return hashes[kept[holders[kept] >= FEWEST_GRAPHS]]


def colours_of(values: Features) -> np.ndarray:
    """Equal for rows whose values are equal to two decimals."""
    whole = np.rint(values * 100) if isinstance(values, np.ndarray) else (values * 100).rint()
    return hashed(whole.astype(np.int64) @ hashed(np.arange(values.shape[1])).view(np.int64))


def weisfeiler_lehman(
    collection: Collection, colours: np.ndarray, edge_colours: np.ndarray, rounds: int
) -> Found:
    """In each round, a node's colour takes in those of its edges and neighbours."""
    found, of_messages = [colours], edge_colours[collection.kinds]
    for _ in range(rounds):
        heard = hashed(hashed(found[-1])[collection.senders] + of_messages)
        sums = np.append(np.uint64(0), heard.cumsum())
        found.append(hashed(found[-1] + np.diff(sums[collection.starts])))
    hashes = np.concatenate(found)
    return Found(np.tile(collection.owners, rounds + 1), hashes, np.ones(len(hashes), np.uint32))
