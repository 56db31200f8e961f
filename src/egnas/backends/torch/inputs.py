"""A receptive field on a device."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor

from egnas.backends.cpu import inputs as host
from egnas.backends.torch.pieces import Pieces, uploaded
from egnas.core.noise import counter


class Entries(NamedTuple):
    """A sparse matrix by rows or by columns, with each entry's counters for dropout."""

    pieces: Pieces
    indices: Tensor
    values: Tensor
    value_counters: Tensor
    node_counters: Tensor

    @classmethod
    def of(cls, entries: host.Entries, device: str) -> Self:
        starts, *others = *entries.matrix, *entries[1:]
        return cls(Pieces.of(starts, device), *(uploaded(array, device) for array in others))


class SparseFeatures(NamedTuple):
    by_rows: Entries
    # Only training reads them.
    by_columns: Entries | None


class Outgoing(NamedTuple):
    """Edges by sender. `edges` says where each lies in the order by receiver."""

    pieces: Pieces
    receivers: Tensor
    edges: Tensor
    gcn_weights: Tensor


@dataclass(frozen=True)
class EdgeTable:
    pieces: Pieces
    senders: Tensor
    receivers: Tensor
    counters: Tensor
    weights: Tensor
    gcn_weights: Tensor
    relative_weights: Tensor
    # Only training reads them.
    outgoing: Outgoing | None

    @classmethod
    def of(cls, table: host.EdgeTable, device: str, trains: bool) -> Self:
        gcn_weights, outgoing = table.gcn_weights[:, 0], None
        if trains:
            order = np.argsort(table.senders, kind="stable").astype(np.uint32)
            counts = np.bincount(table.senders, minlength=len(table.node_ids))
            starts = np.append(0, counts.cumsum()).astype(np.uint32)
            by_sender = table.receivers[order], order, gcn_weights[order]
            outgoing = Outgoing(
                Pieces.of(starts, device), *(uploaded(array, device) for array in by_sender)
            )
        if table.weights is None:
            weights = relative = uploaded(np.ones_like(gcn_weights), device)
        else:
            weights = uploaded(table.weights, device)
            relative = uploaded(table.relative_weights[:, 0], device)
        return cls(
            pieces=Pieces.of(table.starts, device),
            senders=uploaded(table.senders, device),
            receivers=uploaded(table.receivers, device),
            counters=uploaded(counter(table.edge_ids, 0), device),
            weights=weights,
            gcn_weights=uploaded(gcn_weights, device),
            relative_weights=relative,
            outgoing=outgoing,
        )


class Block(NamedTuple):
    """One hop: the table's first `edges`, which its first `outputs` nodes receive."""

    table: EdgeTable
    outputs: int
    edges: int


@dataclass(frozen=True)
class ReceptiveField:
    # They stay on the host.
    node_ids: np.ndarray
    node_counters: Tensor
    features: Tensor | SparseFeatures
    blocks: tuple[Block, ...]

    @classmethod
    def of(cls, field: host.ReceptiveField, device: str, trains: bool) -> Self:
        features: Tensor | SparseFeatures
        if isinstance(field.features, np.ndarray):
            features = uploaded(field.features, device)
        else:
            by_columns = Entries.of(field.features.by_columns, device) if trains else None
            features = SparseFeatures(Entries.of(field.features.by_rows, device), by_columns)
        blocks: tuple[Block, ...] = ()
        if field.blocks:
            table = EdgeTable.of(field.blocks[0].table, device, trains)
            blocks = tuple(Block(table, hop.outputs, int(hop.starts[-1])) for hop in field.blocks)
        return cls(field.node_ids, uploaded(counter(field.node_ids, 0), device), features, blocks)
