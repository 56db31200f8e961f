"""The columns of a node table that say what to learn: labels and split."""

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data.cells import (
    TEXT,
    as_text,
    distinct,
    filled,
    is_text,
    quoted,
    sample,
    spread,
)
from egnas.data.names import LABEL_NAMES, SPLIT_NAMES, folded, stem
from egnas.data.numbers import read_numbers
from egnas.data.options import DataOptions
from egnas.data.raw import IN_TWO_PARTS, TEST, TRAIN, UNLABELLED, VALIDATION, RawLabels
from egnas.data.summary import listed
from egnas.data.table import Table

PART_OF_WORD = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "val", "valid", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
    **dict.fromkeys(("", "unlabelled", "unlabeled", "none", "na", "nan"), UNLABELLED),
}
PART_OF_MASK = {
    "trainmask": TRAIN,
    "valmask": VALIDATION,
    "validmask": VALIDATION,
    "testmask": TEST,
}


def choose_label(nodes: Table, options: DataOptions, taken: set[str]) -> str:
    if options.label is not None:
        return nodes.require(options.label, "--label")
    free = [name for name in nodes.names if name not in taken]
    named = [name for name in free if stem(name) in LABEL_NAMES]
    if "x" in map(folded, free):
        named = [name for name in named if folded(name) != "y"] or named
    if len(named) == 1:
        return named[0]
    if not nodes.has_header and len(free) == len(nodes.names) == 2:
        return free[1]
    choice = listed([quoted(name) for name in named or free], 12)
    raise InputError(
        f"{nodes.name}: name the column to predict with --label; "
        + (f"choose from {choice}" if nodes.has_header else "give its position, -1 for the last")
    )


def choose_split_columns(nodes: Table, options: DataOptions, taken: set[str]) -> list[str]:
    """One column of words, or a mask for each part, or none."""
    if options.split_column is not None:
        return [nodes.require(options.split_column, "--split-column")]
    free = [name for name in nodes.names if name not in taken]
    found = [name for name in free if _looks_like_split(nodes, name)]
    if len(found) > 1:
        raise InputError(
            f"{nodes.name}: each of the columns {listed([quoted(name) for name in found])} holds "
            "a split; choose one with --split-column"
        )
    return found or [name for name in free if stem(name) in PART_OF_MASK]


def is_split(nodes: Table, column: str) -> bool:
    return stem(column) in PART_OF_MASK or _looks_like_split(nodes, column)


def _looks_like_split(nodes: Table, column: str) -> bool:
    if not is_text(nodes[column]):
        return False
    first = sample(nodes[column].drop_null(), 1).to_pylist()
    named = stem(column) in SPLIT_NAMES
    if not named and not (first and folded(first[0]) in PART_OF_WORD):
        return False
    parts = [PART_OF_WORD.get(folded(w or "")) for w in distinct(nodes[column])[0].to_pylist()]
    # A column of vehicles may hold "train" too.
    return TRAIN in parts and (named or (None not in parts and bool({VALIDATION, TEST} & {*parts})))


def read_parts(nodes: Table, columns: list[str]) -> np.ndarray:
    if stem(columns[0]) in PART_OF_MASK:
        masks = {PART_OF_MASK[stem(name)]: read_numbers(nodes, name) > 0 for name in columns}
        return parts_from_masks(masks)
    words, codes = distinct(nodes[columns[0]])
    parts = np.array([PART_OF_WORD.get(folded(w or ""), -1) for w in words.to_pylist()], np.int8)
    parts = spread(parts, codes, UNLABELLED)
    if (parts < 0).any():
        row = (parts < 0).argmax()
        raise InputError(
            f"{nodes.place(columns[0], row)}: {quoted(nodes[columns[0]][row])} is no part of a "
            "split; write train, validation or test, or leave it blank"
        )
    return parts


def parts_from_masks(masks: dict[int, np.ndarray]) -> np.ndarray:
    parts = np.full(len(next(iter(masks.values()))), UNLABELLED, np.int8)
    for part, mask in masks.items():
        parts[mask] = np.where(parts[mask] == UNLABELLED, part, IN_TWO_PARTS)
    return parts


def read_labels(
    nodes: Table, columns: list[str], node_of_row: np.ndarray, options: DataOptions
) -> RawLabels:
    if not columns:
        raise InputError(f"{nodes.name}: no field follows the id; name the labels with --label")
    if len(columns) == 1:
        cells = nodes[columns[0]]
        originals = nodes.originals.get(columns[0], np.array([]))[: len(cells)]
        mixed = len(originals) and not all(isinstance(v, str) for v in originals[filled(cells)])
        kind = str if nodes.typed and is_text(cells) and not mixed else None
        return RawLabels(
            nodes.place(columns[0]),
            node_of_row,
            as_text(cells),
            "cells" if options.multi_label else None,
            bool if pa.types.is_boolean(cells.type) else kind,
            rows=nodes.row_numbers,
            decimal=nodes.decimal if is_text(cells) else ".",
        )
    text = pa.concat_arrays([as_text(nodes[name]) for name in columns])
    spellings = {folded(value) for value in distinct(text)[0].to_pylist()}
    if nodes.has_header and spellings <= {"0", "1", "0.0", "1.0", "true", "false"}:
        ticks = np.column_stack([read_numbers(nodes, name) for name in columns])
        return labels_from_ticks(nodes.name, ticks, pa.array(columns, TEXT), node_of_row)
    return RawLabels(nodes.name, np.tile(node_of_row, len(columns)), text, "entries")


def labels_from_ticks(
    place: str, ticks: np.ndarray, classes: pa.Array, node_of_row: np.ndarray
) -> RawLabels:
    """`ticks` has a row per node and a column per class. A row of blanks is unlabelled."""
    rows, columns = np.nonzero(ticks > 0)
    without_any = node_of_row[(ticks == 0).all(axis=1)]
    return RawLabels(place, node_of_row[rows], classes.take(columns), "entries", None, without_any)
