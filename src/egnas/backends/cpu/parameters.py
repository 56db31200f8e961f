"""Trainable arrays with their Adam state and the version that is kept."""

from copy import copy
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from scipy import sparse

from egnas.backends.cpu.kernels import adam
from egnas.backends.cpu.kernels.panels import from_panels, panel_lanes, panel_shape, to_panels
from egnas.backends.cpu.pool import aligned_zeros


class Parameter:
    """Keeping a version copies nothing: the next update writes to a second buffer instead."""

    def __init__(self, values: np.ndarray) -> None:
        self.data = self.kept = self._stored(values)

    @cached_property
    def means(self) -> np.ndarray:
        return aligned_zeros(self.data.shape)

    @cached_property
    def squares(self) -> np.ndarray:
        return aligned_zeros(self.data.shape)

    @cached_property
    def _spare(self) -> np.ndarray:
        return aligned_zeros(self.data.shape)

    @cached_property
    def _flat_state(self) -> tuple[np.ndarray, np.ndarray]:
        return self.means.ravel(), self.squares.ravel()

    def keep(self) -> None:
        if self.data is not self.kept:
            self._spare, self.kept = self.kept, self.data

    def advance(self) -> tuple[np.ndarray, np.ndarray]:
        """The array that an update reads, and the one that it must fill."""
        current = self.data
        if current is self.kept:
            self.data = self._spare
        return current, self.data

    def update(self, gradients: list[Any], step: adam.Step) -> None:
        """One step of Adam, given the gradient of each use."""
        (current, new), gradient = self.advance(), reduce(np.add, gradients)
        adam.update(current.ravel(), gradient.ravel(), *self._flat_state, step, new.ravel())

    def part(self, index: Any) -> Self:
        """Some of the present values, for a pass that does not train."""
        part = copy(self)
        part.data = self.data[index]
        return part

    def columns(self, columns: slice) -> Self:
        return self.part(np.s_[:, columns])

    def exported(self, stored: np.ndarray) -> np.ndarray:
        """A copy of one of this parameter's arrays, laid out as in the plain model."""
        return stored.copy()

    def _stored(self, values: np.ndarray) -> np.ndarray:
        stored = aligned_zeros(values.shape)
        stored[...] = values
        return stored


class PanelParameter(Parameter):
    """The weight that multiplies sparse features, stored in panels."""

    def __init__(self, values: np.ndarray, heads: int) -> None:
        self.heads, self.units = heads, values.shape[1] // heads
        super().__init__(values)

    def update(self, gradients: list[Any], step: adam.Step) -> None:
        """Each is the features by columns and the product's gradient. Adam takes it as it forms."""
        columns, gradient = gradients[0]
        if gradients[1:]:
            parts = [
                sparse.csr_array(
                    (c[2][: c[0][-1]], c[1][: c[0][-1]], c[0]), (len(c[0]) - 1, g.shape[1])
                )
                for c, g in gradients
            ]
            joined = sparse.hstack(parts, format="csr")
            columns = joined.indptr.astype(np.uint32), joined.indices.astype(np.uint32), joined.data
            gradient = np.concatenate([each for _, each in gradients], axis=1)
        current, new = self.advance()
        state = current, self.means, self.squares, step
        adam.update_from_sparse(*columns, gradient, *state, panel_lanes(self.units), new)

    def columns(self, columns: slice) -> Self:
        """They must be those of whole heads. The later panels stay, to be prefetched."""
        panels_per_head = len(self.data) // self.heads
        part = self.part(slice(columns.start // self.units * panels_per_head, None))
        part.heads = (columns.stop - columns.start) // self.units
        return part

    def exported(self, stored: np.ndarray) -> np.ndarray:
        values = np.empty((stored.shape[1], self.heads * self.units), np.float32)
        from_panels(stored, self.units, panel_lanes(self.units), values)
        return values

    def _stored(self, values: np.ndarray) -> np.ndarray:
        stored = aligned_zeros(panel_shape(len(values), self.heads, self.units))
        values = np.require(values, np.float32, ["C", "W"])
        to_panels(values, self.units, panel_lanes(self.units), stored)
        return stored
