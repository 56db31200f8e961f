"""From nodes and edges with their features to a `Collection`."""

import numpy as np
from scipy import sparse

from egnas import chemistry
from egnas.core.collection import Collection
from egnas.core.graph import Features, Floats
from egnas.core.structure import hashed
from egnas.data.graphs.substructures import Found, colours_of, weisfeiler_lehman

# The fingerprint reaches as far with finer colours.
ATOM_ROUNDS = 2


def collection_of(
    features: Features, sizes: np.ndarray, ends: np.ndarray, edges: Floats, directed: bool
) -> Collection:
    """The nodes go by graph. An edge that is listed again takes the largest of each feature.

    With directions, a message says whether it goes with an edge, against one, or both.
    """
    keys = np.append(ends[1] << 32 | ends[0], ends[0] << 32 | ends[1])
    edges = np.column_stack([edges, np.ones(len(edges), np.float32)])
    absent = np.full_like(edges, -np.inf)
    both = np.block([[edges, absent], [absent, edges]]) if directed else np.vstack([edges, edges])
    order = keys.argsort()
    keys, first = np.unique(keys[order], return_index=True)
    merged = np.nan_to_num(np.maximum.reduceat(both[order], first), neginf=0) + np.float32(0)
    exact = merged.view(np.uint32) @ hashed(np.arange(merged.shape[1]))
    _, rows, kinds = np.unique(exact, return_index=True, return_inverse=True)
    return _by_receiver(features, sizes, keys, kinds, merged[rows])


def molecule_collection(molecules: chemistry.Molecules) -> tuple[Collection, Found]:
    """With the fingerprints, and the Weisfeiler-Lehman counts of elements and bond orders."""
    (sizes, bonds, entries), atoms = molecules.counts.T, molecules.atoms
    ends = molecules.bonds[:, :2].T + (sizes.cumsum() - sizes).repeat(bonds)
    keys = np.append(ends[1] << 32 | ends[0], ends[0] << 32 | ends[1])
    kinds = np.tile(molecules.bonds[:, 2], 2)[order := keys.argsort()]
    digits = np.indices(chemistry.BOND_DIGITS).reshape(len(chemistry.BOND_DIGITS), -1)
    ticks = [np.eye(count)[own] for count, own in zip(chemistry.BOND_DIGITS, digits, strict=True)]
    edges = np.hstack(ticks, dtype=np.float32)
    collection = _by_receiver(_atom_features(atoms), sizes, keys[order], kinds, edges)
    found = weisfeiler_lehman(collection, colours_of(atoms[:, :1]), hashed(digits[0]), ATOM_ROUNDS)
    own = np.arange(len(sizes), dtype=np.uint32).repeat(entries), *molecules.fingerprints.T
    return collection, Found(*map(np.concatenate, zip(found, own, strict=True)))


def _atom_features(atoms: Floats) -> sparse.csr_array:
    columns, width, count = [], 0, len(chemistry.ATOM_VALUES)
    for values, own in zip(chemistry.ATOM_VALUES, atoms.T, strict=False):
        is_value = np.column_stack([*(own == value for value in values), np.ones(len(own), bool)])
        columns.append((width + is_value.argmax(axis=1)).astype(np.int32))
        width += len(values) + 1
    columns += [np.full(len(atoms), width + at, np.int32) for at in range(atoms.shape[1] - count)]
    # A charge is NaN where RDKit has no parameters.
    data = np.nan_to_num(atoms).clip(-4, 4)
    data[:, :count] = 1
    stored = (
        data.ravel(),
        np.column_stack(columns).ravel(),
        np.arange(0, data.size + 1, len(columns)),
    )
    return sparse.csr_array(stored, shape=(len(atoms), width + len(columns) - count))


def _by_receiver(
    features: Features, sizes: np.ndarray, keys: np.ndarray, kinds: np.ndarray, edges: Floats
) -> Collection:
    """The sorted `keys` have a message's receiver in their upper half, and its sender below."""
    senders = keys & 0xFFFFFFFF
    return Collection(
        features,
        node_starts=np.append(0, sizes.cumsum()),
        starts=keys.searchsorted(np.arange(features.shape[0] + 1) << 32),
        senders=senders.astype(np.int32),
        opposites=keys.searchsorted(senders << 32 | keys >> 32).astype(np.int32),
        kinds=kinds.astype(np.int32),
        edge_features=edges,
    )
