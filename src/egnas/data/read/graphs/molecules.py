"""A table with a SMILES in each row. `layout` is given when predicting."""

import re
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
from scipy import sparse

from egnas import chemistry
from egnas.core.errors import InputError
from egnas.core.extras import require_extra
from egnas.data.cells import as_text, quoted, sample
from egnas.data.names import folded
from egnas.data.options import RANDOM, SCAFFOLD, DataOptions
from egnas.data.raw import TRAIN, UNLABELLED, Described, Layout, RawGraph
from egnas.data.read.formats.header import Expected
from egnas.data.read.graphs.examples import examples_of, named_id, supervise
from egnas.data.read.table_sources import read_table
from egnas.data.summary import SHOWN_NAMES, ColumnRole, listed
from egnas.data.table import Table
from egnas.executors.pool import in_processes

_ATOM = r"(Cl|Br|[BCNOPSFIbcnops*]|\[[^]\s]+\])"
LIKE_SMILES = re.compile(rf"{_ATOM}({_ATOM}|[-0-9()=#$:/\\.%])*( \|.*)?")
# A process reads so many at a time.
PART = 250
# Unless it was asked for, a split by scaffold needs so many, and none with more than this share.
FEWEST_SCAFFOLDS, LARGEST_SHARE = 10, 0.6


def expected_of(options: DataOptions, layout: Layout | None) -> Expected:
    require_extra("chem", "reading molecules", "rdkit")
    known = layout or Layout()
    exact = options.smiles, known.smiles, options.id, known.id, *options.labels, *known.labels
    keys = tuple(key for key in exact if key is not None)
    return Expected("molecules", (*keys, "smiles"), _has_molecule, exact=keys)


def read_molecules(options: DataOptions, layout: Layout | None, workers: int) -> RawGraph:
    source = options.molecules
    table = read_table(source, expected_of(options, layout), options.encoding)
    if not len(table):
        raise InputError(f"{table.name} has no rows of molecules; save or export it again")
    column = smiles_column(table, options, layout)
    id_column = id_of(table, options, layout, column)
    if layout is None:
        # Before the slow part.
        for key in (*options.labels, *options.use, *options.ignore):
            table.require(key, "--label, --use or --ignore")
    descriptors = layout.descriptors if layout else chemistry.descriptor_names()
    if lost := {*descriptors} - {*chemistry.descriptor_names()}:
        raise InputError(f"this RDKit lacks the model's descriptor {quoted(min(lost))}; upgrade it")
    smiles = as_text(table[column]).to_numpy(zero_copy_only=False)
    parts = (smiles[at : at + PART] for at in range(0, len(smiles), PART))
    read = partial(chemistry.read_molecules, descriptors=descriptors)
    found = in_processes(read, parts, workers if len(smiles) > 3 * PART else 1)
    molecules = chemistry.Molecules(*map(np.concatenate, zip(*found, strict=True)))
    is_blank = molecules.counts[:, 0] == 0
    name = Path(source).name if isinstance(source, str | PathLike) else "molecules"
    raw = examples_of(name, table, id_column, is_blank)
    raw.molecules, raw.examples = molecules, raw.keys._replace(smiles=smiles)
    raw.layout = layout or Layout(
        whole="molecules", smiles=column, id=id_column, descriptors=descriptors
    )
    if layout is None:
        if is_blank.all():
            raise InputError(f"{table.place(column)} holds no SMILES; name another with --smiles")
        if is_blank.any():
            places = [*zip(table.row_numbers[is_blank], smiles[is_blank], strict=True)]
            raw.notes.append(unreadable(len(places), places))
            table = replace(table, name=f"{table.name} (less {len(places):,} unreadable SMILES)")
        table = table.only(_supervised(raw, table, column, id_column, options))
    raw.tables = [Described("graphs", table, np.arange(len(table)))]
    return raw


def unreadable(count: int, first: list[tuple[int, str | None]]) -> str:
    shown = [f"row {at} ({quoted(text) if text else 'blank'})" for at, text in first[:SHOWN_NAMES]]
    return (
        f"{count:,} row(s) hold no SMILES that RDKit reads, or one of over "
        f"{chemistry.MAX_ATOMS:,} atoms, and get a blank answer: {listed(shown)}"
        + (f" and {count - len(shown):,} more." if count > len(shown) else ".")
    )


def smiles_column(table: Table, options: DataOptions, layout: Layout | None) -> str:
    if options.smiles is not None:
        return table.require(options.smiles, "--smiles")
    if layout and table.has_header and (column := table.named(layout.smiles or "")):
        return column
    named = [name for name in table.names if "smiles" in folded(name)]
    shown = {name: as_text(sample(table[name].drop_null(), 20)).to_pylist() for name in table.names}
    parsing = [
        n for n, own in shown.items() if 2 * sum(bool(chemistry.parsed(e)) for e in own) > len(own)
    ]
    found = named or parsing or table.names[: len(table.names) == 1]
    if len(found) != 1:
        choice = listed([*map(quoted, found or table.names)], 12)
        raise InputError(f"{table.name}: name the column of SMILES with --smiles, from {choice}")
    if layout and table.has_header and not named:
        table.notes.append(f"{table.name}: the row with {quoted(found[0])} was read as the header.")
    return found[0]


def id_of(table: Table, options: DataOptions, layout: Layout | None, smiles: str) -> str | None:
    if options.id is None and layout and layout.id and table.named(layout.id):
        return table.named(layout.id)
    return named_id(table, options.id, (smiles, *options.labels, *options.use))


def _has_molecule(row: list[str]) -> bool:
    """A faulty SMILES counts, or it would pass for a header. A letter or two may name a column."""
    return any(LIKE_SMILES.fullmatch(cell) for at, cell in enumerate(row) if cell[2:] or not at)


def _supervised(
    raw: RawGraph, table: Table, column: str, id_column: str | None, options: DataOptions
) -> list[str]:
    """It returns the columns that are features. The others are mostly results of assays."""
    by = folded(SCAFFOLD if options.split_by is None else options.split_by)
    # A user's own column of scaffolds goes first, if it is named.
    by = "" if options.split_by is not None and table.named(SCAFFOLD) else by
    own = replace(options, split_by=RANDOM if by == SCAFFOLD else options.split_by)
    free = supervise(raw, table, id_column, own)
    used = [*dict.fromkeys(table.require(key, "--use") for key in options.use)]
    for name in {*used} - {*free} | {column} & {*used, *raw.layout.labels}:
        raise InputError(f"{table.place(name)} has another role; drop it from --use or --label")
    raw.roles.append(ColumnRole(column, "graphs", "SMILES"))
    unused = (name for name in free if name not in (*used, column))
    raw.roles += [ColumnRole(name, "graphs", "unused", "--use learns from it") for name in unused]

    assert raw.molecules and raw.labels
    same, scaffolds = map(_codes, raw.molecules.names.T)
    groups, labelled = [same] if raw.groups is None else [same, raw.groups], _labelled(raw)
    if by == SCAFFOLD:
        sizes = np.unique(_joined([same, scaffolds])[labelled], return_counts=True)[1]
        if options.split_by and len(sizes) < 3:
            raise InputError(
                f"{table.name} has too few scaffolds to split by; pass --split-by {RANDOM}"
            )
        if options.split_by or (
            len(sizes) >= FEWEST_SCAFFOLDS and sizes.max() <= LARGEST_SHARE * sizes.sum()
        ):
            groups.append(scaffolds)
            raw.notes += ["The split keeps each scaffold on one side."] * (raw.parts is None)
        elif raw.parts is None:
            raw.notes.append("The scaffolds are too few to split by, so the split is at random.")
    raw.groups = _joined(groups)
    if raw.parts is not None:
        _keep_on_one_side(raw, same[labelled], labelled)
    return used


def _labelled(raw: RawGraph) -> np.ndarray:
    columns = filter(None, [raw.labels, *raw.label_columns.values()])
    return np.unique(np.concatenate([e.nodes[np.asarray(e.values.is_valid())] for e in columns]))


def _keep_on_one_side(raw: RawGraph, same: np.ndarray, rows: np.ndarray) -> None:
    """In a given split, a molecule's other rows follow the one that is held out furthest."""
    assert raw.parts is not None
    is_split = raw.parts[rows] != UNLABELLED
    same, rows = same[is_split], rows[is_split]
    furthest = np.full(len(raw.parts), TRAIN, raw.parts.dtype)
    np.maximum.at(furthest, same, raw.parts[rows])
    if moved := int((furthest[same] != raw.parts[rows]).sum()):
        raw.parts[rows] = furthest[same]
        raw.notes.append(
            f"{moved:,} row(s) repeat a molecule of the validation or test part, and moved there."
        )


def _codes(names: np.ndarray) -> np.ndarray:
    """The empty name is no group: -1."""
    numbers: dict[str, int] = {"": -1}
    return np.array([numbers.setdefault(name, len(numbers) - 1) for name in names])


def _joined(groupings: list[np.ndarray]) -> np.ndarray:
    """Rows that share a group in any of these, directly or through other rows, share one here."""
    count, stacked = len(groupings[0]), np.array(groupings)
    turns, rows = np.nonzero(stacked >= 0)
    links = np.ones(len(rows)), (rows, count + stacked[turns, rows] * len(groupings) + turns)
    size = count * (2 * len(groupings) + 1)
    return sparse.csgraph.connected_components(
        sparse.coo_array(links, (size, size)), directed=False
    )[1][:count]
