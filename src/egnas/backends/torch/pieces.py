"""A hub's edges in pieces, which separate programs walk, so that none holds up its kernel."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

# The most entries of a piece. Joining the pieces takes a launch, so only far longer rows pay.
PIECE, LONGEST_ROW = 128, 512


def uploaded(array: np.ndarray, device: str | torch.device) -> Tensor:
    """A copy that is whole when this returns, so that any stream may read it.

    PyTorch does little with unsigned words, so they travel as signed ones of the same bits.
    """
    signed = array.view(np.int32) if array.dtype == np.uint32 else array
    return torch.tensor(np.ascontiguousarray(signed), device=device)


@dataclass(frozen=True)
class Pieces:
    """The rows of a sparse matrix. Each has at least one piece."""

    # Per piece, its first entry and its row. Per row, its first piece.
    starts: Tensor
    owners: Tensor
    firsts: Tensor
    firsts_on_host: np.ndarray
    # If any row is cut: the same rows whole, and the columns and values that add pieces up.
    uncut: "Pieces | None" = None
    joining: tuple[Tensor, ...] = ()

    @classmethod
    def of(cls, starts: np.ndarray, device: str) -> Self:
        lengths = np.diff(starts).astype(np.int64)
        rows = np.arange(len(starts), dtype=np.int32)
        numbers = uploaded(rows, device)
        whole = cls(uploaded(starts, device), numbers, numbers, rows)
        if lengths.max(initial=0) <= LONGEST_ROW:
            return whole
        counts = np.maximum(-(-lengths // PIECE), 1)
        firsts, owners = np.append(0, counts.cumsum()), rows[:-1].repeat(counts)
        pieces = np.arange(len(owners))
        cuts = np.append(starts[owners] + PIECE * (pieces - firsts[owners]), starts[-1])
        *own, columns = (uploaded(e.astype("u4"), device) for e in (cuts, owners, firsts, pieces))
        ones = uploaded(np.ones(len(pieces), np.float32), device)
        return cls(own[0], own[1], own[2], firsts, whole, (columns, ones))

    @property
    def rows(self) -> int:
        return len(self.firsts_on_host) - 1

    def count(self, rows: int) -> int:
        """How many the first so many rows have."""
        return int(self.firsts_on_host[rows])
