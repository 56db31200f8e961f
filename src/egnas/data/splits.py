"""Which labelled nodes train, validate and test."""

import numpy as np

from egnas.core.errors import InputError
from egnas.data.amounts import Amounts
from egnas.data.labels import Labels
from egnas.data.raw import IN_TWO_PARTS, TEST, TRAIN, UNLABELLED, VALIDATION

# The share of each class that goes to validation, and again to test.
HELD_SHARE = 0.2


def complete_split(
    given: np.ndarray | None, labels: Labels | Amounts, seed: int, place: str, notes: list[str]
) -> np.ndarray:
    """Each node's part: as given, with whatever is lacking drawn class by class."""
    parts = np.where(labels.is_labelled, TRAIN if given is None else given, UNLABELLED)
    if (twice := parts == IN_TWO_PARTS).any():
        raise InputError(
            f"{place}: node {twice.argmax()} is in two of the masks; "
            "give each labelled node at most one part of the split"
        )
    if not (parts == TRAIN).any():
        raise InputError(f"{place}: no labelled node is in 'train'; put some into that part")
    if not (parts == VALIDATION).any():
        held_parts = (VALIDATION, TEST) if given is None else (VALIDATION,)
        _draw(parts, labels.strata(), held_parts, seed)
        if given is not None:
            notes.append("The split has no validation nodes, so a fifth of 'train' serves as such.")
    if not (parts == VALIDATION).any():
        raise InputError(f"{place}: too few labels to validate on; label two nodes of one class")
    if not labels.several and len(np.unique(labels.of(np.flatnonzero(parts == TRAIN)).labels)) < 2:
        raise InputError(f"{place}: only one label is in 'train'; put nodes with another there too")
    return parts


def _draw(parts: np.ndarray, strata: np.ndarray, held_parts: tuple[int, ...], seed: int) -> None:
    """Move training nodes into the held parts. Every class keeps at least one in training."""
    nodes = np.random.default_rng(seed).permutation(np.flatnonzero(parts == TRAIN))
    nodes = nodes[strata[nodes].argsort(kind="stable")]
    for members in np.split(nodes, np.flatnonzero(np.diff(strata[nodes])) + 1):
        held = max(1, round(HELD_SHARE * len(members)))
        for turn, part in enumerate(held_parts):
            parts[members[1:][turn * held : (turn + 1) * held]] = part
