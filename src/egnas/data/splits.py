"""Which labelled nodes train, validate and test."""

import numpy as np

from egnas.core.collection import dealt
from egnas.core.errors import InputError
from egnas.data.amounts import Amounts
from egnas.data.label_columns import LabelColumns
from egnas.data.labels import Labels
from egnas.data.names import folded
from egnas.data.options import ORDERS, RANDOM, TIME
from egnas.data.raw import IN_TWO_PARTS, TEST, TRAIN, UNLABELLED, VALIDATION, RawGraph

# The share of each class that goes to validation, and again to test.
HELD_SHARE = 0.2
type AnyLabels = Labels | Amounts | LabelColumns


def split_order(raw: RawGraph, labels: AnyLabels, split_by: object, seed: int) -> np.ndarray | None:
    """Per node, a number: equal ones stay on one side, and the highest are held out.

    None: each class is drawn at random.
    """
    random, kind = np.random.default_rng(seed), None if split_by is None else folded(split_by)
    if kind == TIME and raw.layout.whole:
        raise InputError("whole graphs have no times; give the split with --split-column")
    if (groups := raw.groups) is not None:
        if not raw.layout.whole:
            return random.permutation(2 * len(groups))[groups]
        order = np.zeros(len(groups), int)
        if (own := labels.is_labelled & (raw.parts is None or raw.parts == TRAIN)).any():
            order[own] = dealt(groups[own], labels.strata()[own], round(1 / HELD_SHARE), seed)
        return order
    if kind not in (None, *ORDERS):
        raise InputError(f"--split-by takes {RANDOM} here, as {raw.name} has no columns")
    if raw.as_of is None and kind == TIME:
        raise InputError(
            "--split-by time needs the examples' times; name their column with --as-of"
        )
    if raw.as_of is None or kind == RANDOM:
        return None
    if kind == TIME or len(np.unique(raw.as_of[labels.is_labelled])) > 2:
        return raw.as_of
    assert raw.database
    raw.notes += ["The examples have too few times to be split by them."] * (raw.parts is None)
    rows = raw.database.rows
    return random.permutation(rows.max() + 1)[rows] if np.bincount(rows).max() > 1 else None


def complete_split(
    given: np.ndarray | None,
    labels: AnyLabels,
    seed: int,
    place: str,
    notes: list[str],
    order: np.ndarray | None = None,
) -> np.ndarray:
    """Each node's part: as given, with whatever is lacking drawn; see `split_order`."""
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
        if order is None:
            _draw(parts, labels.strata(), held_parts, seed)
        else:
            _cut(parts, order, held_parts, place)
        if given is not None:
            notes.append("The split has no validation nodes, so a fifth of 'train' serves as such.")
    if not (parts == VALIDATION).any():
        raise InputError(f"{place}: too few labels to validate on; label two nodes of one class")
    if not labels.several and len(np.unique(labels.of(np.flatnonzero(parts == TRAIN)).labels)) < 2:
        remedy = (
            "put nodes with another there too" if order is None else f"pass --split-by {RANDOM}"
        )
        raise InputError(f"{place}: only one label is in 'train'; {remedy}")
    return parts


def _cut(parts: np.ndarray, order: np.ndarray, held_parts: tuple[int, ...], place: str) -> None:
    """Move the last training nodes into the held parts, as near to their share as ties allow."""
    nodes = np.flatnonzero(parts == TRAIN)
    values, counts = np.unique(order[nodes], return_counts=True)
    if len(values) <= len(held_parts):
        raise InputError(
            f"{place}: the labelled rows have only {len(values)} time(s) or group(s), too few to "
            f"split by; pass --split-by {RANDOM}"
        )
    before, end = (counts.cumsum() - counts) / len(nodes), len(values)
    for turn, part in enumerate(held_parts[::-1], start=1):
        least = 1 + len(held_parts) - turn
        end = least + int(np.abs(before[least:end] - (1 - turn * HELD_SHARE)).argmin())
        parts[nodes[(order[nodes] >= values[end]) & (parts[nodes] == TRAIN)]] = part


def _draw(parts: np.ndarray, strata: np.ndarray, held_parts: tuple[int, ...], seed: int) -> None:
    """Move training nodes into the held parts. Every class keeps at least one in training."""
    nodes = np.random.default_rng(seed).permutation(np.flatnonzero(parts == TRAIN))
    nodes = nodes[strata[nodes].argsort(kind="stable")]
    for members in np.split(nodes, np.flatnonzero(np.diff(strata[nodes])) + 1):
        held = max(1, round(HELD_SHARE * len(members)))
        for turn, part in enumerate(held_parts):
            parts[members[1:][turn * held : (turn + 1) * held]] = part
