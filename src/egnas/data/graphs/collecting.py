"""From nodes and edges with their features to a `Collection`."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from egnas import chemistry
from egnas.core.collection import Collection
from egnas.core.graph import Features, Floats
from egnas.core.structure import hashed
from egnas.data.graphs.substructures import Found, colours_of, weisfeiler_lehman

# The fingerprint reaches as far with finer colours.
ATOM_ROUNDS = 2


def collection_of(sizes: np.ndarray, ends: np.ndarray, edges: Floats, directed: bool) -> Collection:
    """The nodes go by graph, and have no features yet. A repeated edge takes the largest of each.

    With directions, a message says whether it goes with an edge, against one, or both.
    """
    keys = np.append(ends[1] << 32 | ends[0], ends[0] << 32 | ends[1])
    edges = np.column_stack([edges, np.ones(len(edges), np.float32)])
    absent = np.full_like(edges, -np.inf)
    both = np.block([[edges, absent], [absent, edges]]) if directed else np.vstack([edges, edges])
    order = keys.argsort()
    keys, first = np.unique(keys[order], return_index=True)
    merged = np.nan_to_num(np.maximum.reduceat(both[order], first), neginf=0)
    return _by_receiver(sizes, keys, *distinct_rows(merged))


def distinct_rows(values: Features) -> tuple[Any, np.ndarray]:
    """Those of 32-bit values, and each row's position among them."""
    own = sparse.csr_array(values)
    entries = hashed(own.indices.astype(np.int64) << 32 | own.data.view(np.uint32))
    sums = np.diff(np.append(np.uint64(0), entries.cumsum())[own.indptr])
    _, rows, kinds = np.unique(sums, return_index=True, return_inverse=True)
    return values[rows], kinds.astype(np.int32)


def with_features(collection: Collection, features: Features) -> Collection:
    """`features` has a row for each node."""
    rows, kinds = distinct_rows(features)
    return replace(collection, features=rows, node_kinds=kinds)


def molecule_collection(molecules: chemistry.Molecules) -> tuple[Collection, Found]:
    """With the fingerprints, and the Weisfeiler-Lehman counts of elements and bond orders."""
    (sizes, bonds, entries), atoms = molecules.counts.T, molecules.atoms
    ends = molecules.bonds[:, :2].T + (sizes.cumsum() - sizes).repeat(bonds)
    keys = np.append(ends[1] << 32 | ends[0], ends[0] << 32 | ends[1])
    kinds = np.tile(molecules.bonds[:, 2], 2)[order := keys.argsort()]
    digits = np.indices(chemistry.BOND_DIGITS).reshape(len(chemistry.BOND_DIGITS), -1)
    ticks = [np.eye(count)[own] for count, own in zip(chemistry.BOND_DIGITS, digits, strict=True)]
    edges = np.hstack(ticks, dtype=np.float32)
    # A charge is NaN where RDKit has no parameters.
    collection = with_features(_by_receiver(sizes, keys[order], edges, kinds), np.nan_to_num(atoms))
    collection = replace(collection, features=_atom_features(collection.features))
    found = weisfeiler_lehman(collection, colours_of(atoms[:, :1]), hashed(digits[0]), ATOM_ROUNDS)
    own = np.arange(len(sizes), dtype=np.uint32).repeat(entries), *molecules.fingerprints.T
    return collection, Found(*map(np.concatenate, zip(found, own, strict=True)))


def _atom_features(atoms: Floats) -> Floats:
    blocks = []
    for values, own in zip(chemistry.ATOM_VALUES, atoms.T, strict=False):
        blocks += [ticks := own[:, None] == np.array(values), ~ticks.any(axis=1, keepdims=True)]
    return np.hstack(
        [*blocks, atoms[:, len(chemistry.ATOM_VALUES) :].clip(-4, 4)], dtype=np.float32
    )


def _by_receiver(
    sizes: np.ndarray, keys: np.ndarray, edges: Floats, kinds: np.ndarray
) -> Collection:
    """The sorted `keys` have a message's receiver in their upper half, and its sender below."""
    senders = keys & 0xFFFFFFFF
    return Collection(
        features=np.zeros((1, 0), np.float32),
        node_kinds=np.zeros(sizes.sum(), np.int32),
        node_starts=np.append(0, sizes.cumsum()),
        starts=keys.searchsorted(np.arange(sizes.sum() + 1) << 32),
        senders=senders.astype(np.int32),
        opposites=keys.searchsorted(senders << 32 | keys >> 32).astype(np.int32),
        kinds=kinds.astype(np.int32),
        edge_features=edges,
    )
