"""A table's columns as blocks of features. Neighbouring columns of numbers go as one array."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data.cells import quoted
from egnas.data.drift import Usual
from egnas.data.features.assembly import Block, at_nodes
from egnas.data.features.encoders import Category, Date, Encoder, Number, Sentences, Words
from egnas.data.features.fitting import Measure, Unusable, are_ranks, examine
from egnas.data.features.leaks import LeakCheck
from egnas.data.features.scaling import fit_scales, scaled
from egnas.data.features.vectors import with_vectors_spread
from egnas.data.options import DataOptions
from egnas.data.raw import Described, RawGraph
from egnas.data.summary import ColumnRole

BATCH_CELLS = 500_000
LEAK, LATE = LEFT_OUT = "repeats the label", "blank where the label is"
RANK = "rank"
SUSPECT = (
    "The column {0} gives the label away. Unless it is known before the label is, the scores are "
    "too high: pass --ignore {0}."
)


class Column(NamedTuple):
    encoder: Encoder
    # What the encoder's `read` gives.
    values: Any
    detail: str = ""
    leaks: bool = False


def fit_columns(
    described: Described, check: LeakCheck, raw: RawGraph, options: DataOptions
) -> Iterator[tuple[list[Encoder], list[Block]]]:
    """A batch of columns at a time. Adds each column's role and any warning to `raw`."""
    table, keeps_leaks = described.table, options.keep_leaks
    origin = described.title or described.origin
    late = set() if keeps_leaks else check.known_too_late

    def fit(names: Sequence[str]) -> tuple[list[ColumnRole], list[str], list[Encoder], list[Block]]:
        roles, notes, kept = [], [], []
        for name, column in fitted(described, names, check).items():
            if isinstance(column, Unusable):
                roles.append(ColumnRole(name, origin, "unused", str(column)))
            # Rows that were sorted by their label and then numbered are no measurement.
            elif (
                column.leaks
                and not keeps_leaks
                and (column.detail == RANK or check.is_the_label(name))
            ):
                roles.append(ColumnRole(name, origin, "unused", LEAK))
                notes.append(f"The column {quoted(name)} gives the label away and is left out.")
            elif name in late:
                roles.append(ColumnRole(name, origin, "unused", LATE))
                notes.append(
                    f"The column {quoted(name)} is blank for every unlabelled node, so it is left "
                    "out. --keep-leaks keeps it."
                )
            else:
                roles.append(ColumnRole(name, origin, "feature", column.detail))
                kept.append(column)
                if options.text_model and isinstance(column.encoder, Words):
                    sentences = Sentences.of(column.encoder, options.text_model)
                    kept.append(Column(sentences, sentences.read(table, name)[0]))
                if column.leaks:
                    notes.append(SUSPECT.format(quoted(name)))
        return roles, notes, [each.encoder for each in kept], _blocks(kept, described, len(raw.ids))

    for roles, notes, encoders, blocks in _in_batches(fit, table.names, len(table)):
        raw.roles += roles
        raw.notes += notes
        yield encoders, blocks


def encode_columns(encoders: Sequence[Encoder], raw: RawGraph) -> list[Block]:
    """Adds to `raw.drift` each column that is too unlike what it was in training."""
    elements = (re.fullmatch(r"(.+)\[([0-9]+)\]", each.name.casefold()) for each in encoders)
    wanted = {found[1]: int(found[2]) + 1 for found in elements if found}
    tables = {each.origin: with_vectors_spread(each, wanted) for each in raw.tables}
    for each, (name, length) in product(raw.tables, wanted.items()):
        table, vector = tables[each.origin].table, each.table.named(name)
        # Training passed over elements that were constant.
        if vector and (more := table.named(f"{name}[{length}]")) and table[more].unique()[1:]:
            raw.drift.append(f"{table.place(vector)} holds longer vectors than in training")

    def encode(batch: Sequence[Encoder]) -> tuple[list[str], list[Block]]:
        faults, columns = [], []
        described = tables.get(batch[0].origin)
        if described is None or not (len(table := described.table) or described.title):
            raise InputError(
                f"the model needs the column {quoted(batch[0].name)}; "
                f"give the table that holds it with --{batch[0].origin}"
            )
        for encoder in batch:
            if (name := table.named(encoder.name)) is None:
                raise table.lacks(encoder.name, "a feature that the model needs")
            values, fault = encoder.read(table, name)
            faults += [f"{table.place(name)} {fault}"] if fault else []
            if isinstance(encoder, Category | Words) and not (fault or values.sum()):
                raw.notes.append(f"{table.place(name)}: the model knows none of its values.")
            columns.append(Column(encoder, values))
        return faults, _blocks(columns, described, len(raw.ids))

    blocks = []
    for _, alike in groupby(encoders, lambda encoder: encoder.origin):
        for faults, own in _in_batches(encode, [*alike], len(raw.ids)):
            raw.drift += faults
            blocks += own
    return blocks


def _in_batches[T](
    work: Callable[[Sequence[Any]], T], columns: Sequence[Any], rows: int
) -> Iterator[T]:
    size = max(BATCH_CELLS // max(rows, 1), 1)
    batches = [columns[at : at + size] for at in range(0, len(columns), size)]
    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        yield from pool.map(work, batches)


def fitted(
    described: Described, names: Sequence[str], check: LeakCheck | None
) -> dict[str, Column | Unusable]:
    found: dict[str, Any] = {}
    for name in names:
        try:
            found[name] = examine(described.table, name, described.origin)
            if described.distinct and not isinstance(found[name], Measure):
                again = examine(described.distinct, name, described.origin)
                found[name] = found[name] if isinstance(again, Measure) else again
        except Unusable as reason:
            found[name] = reason
        if isinstance(encoder := found[name], Category | Words):
            ticks = encoder.ticks(described.table[name])
            covered = float(np.count_nonzero(np.diff(ticks.indptr)) / ticks.shape[0])
            noun = "terms" if isinstance(encoder, Words) else "values"
            detail = f"{encoder.kind}, {encoder.width:,} {noun}"
            leaks = bool(check and check.ticks_leak(described.table[name], ticks))
            found[name] = Column(
                encoder.model_copy(update={"covered": covered}), ticks, detail, leaks
            )
    measures = {name: each for name, each in found.items() if isinstance(each, Measure)}
    if not measures:
        return found
    values = _stacked([each.values for each in measures.values()])
    centres, scales = fit_scales(values)
    facts: Any = centres.tolist(), scales.tolist(), Usual.of_rows(values), are_ranks(values)
    leaking = check.amounts_leak(values, centres).tolist() if check else [False] * len(values)
    for (name, each), centre, scale, usual, is_rank, leak in zip(
        measures.items(), *facts, leaking, strict=True
    ):
        if why := each.why_unusable(described.table, name, usual, is_rank):
            found[name] = Unusable(why)
            continue
        learnt = {
            "centre": centre,
            "scale": scale,
            "marks_missing": usual.filled < 1,
            "usual": usual,
        }
        measured = each.encoder(name=name, origin=described.origin, **learnt, **each.convention)
        found[name] = Column(measured, each.values, RANK if is_rank else measured.kind, leak)
    return found


def _blocks(columns: list[Column], described: Described, nodes: int) -> list[Block]:
    blocks = []
    for kind, group in groupby(columns, lambda column: type(column.encoder)):
        encoders, values = zip(*(column[:2] for column in group), strict=True)
        if kind in (Number, Date):
            blocks.append(_measured_block(encoders, _stacked(values)))
        else:
            blocks += values
    return [at_nodes(block, described.nodes, nodes) for block in blocks]


def _stacked(rows: Sequence[np.ndarray]) -> np.ndarray:
    return np.stack(rows) if rows[1:] else rows[0][None]


def _measured_block(encoders: Sequence[Number | Date], values: np.ndarray) -> np.ndarray:
    """`values` has a row for each encoder."""
    centres, scales = np.array([(each.centre, each.scale) for each in encoders]).T[..., None]
    features = scaled(values, centres, scales)
    if all(each.width == 1 for each in encoders):
        return features.T
    rows = zip(encoders, features, values, strict=True)
    return np.array(
        [row for each, own, raw in rows for row in (own, *each.extras(raw))], np.float32
    ).T
