"""Features that arrive as a matrix of numbers."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator
from scipy import sparse

from egnas.core.errors import InputError
from egnas.data.drift import FAR, Usual, is_gone
from egnas.data.features.columns import BATCH_CELLS
from egnas.data.features.scaling import fit_scales, fit_spreads, scaled
from egnas.data.limits import MAX_FEATURES
from egnas.data.raw import RawGraph, Stored

type Matrix = np.ndarray | sparse.csr_array


class MatrixEncoder(Stored):
    width: int = Field(ge=1, le=MAX_FEATURES)
    # "columns": each by its own centre and scale. "whole": all by one scale, which keeps zeros.
    scaling: Literal["columns", "whole", "rows", "none", "indices"]
    centres: tuple[float, ...] = ()
    scales: tuple[PositiveFloat, ...] = ()
    # For each scale. And the share of the nodes that had any feature.
    usual: tuple[Usual, ...] = ()
    covered: float = 0.0

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        expected = {"columns": self.width, "whole": 1}.get(self.scaling, 0)
        if not len(self.centres) == len(self.scales) == expected:
            raise ValueError(f"expected {expected} centres and scales")
        return self

    @classmethod
    def fit(cls, raw: RawGraph) -> Self | None:
        """None if there is no matrix, or one that tells no nodes apart."""
        matrix = raw.matrix
        if matrix is None or not matrix.size:
            return None
        shared: dict[str, Any] = {
            "width": matrix.shape[1],
            "covered": _covered(matrix, raw) / raw.listed,
        }
        if raw.matrix_scaling != "robust":
            return cls(**shared, scaling=raw.matrix_scaling)
        if not isinstance(matrix, np.ndarray):
            values = matrix.data[None].astype(float)
            fitted: dict[str, Any] = {
                "centres": [0],
                "scales": fit_spreads(values).tolist(),
                "usual": Usual.of_rows(values),
            }
            return cls(**shared, scaling="whole", **fitted)
        if (matrix == matrix[0]).all():
            return None
        fits = [(*fit_scales(rows), Usual.of_rows(rows)) for _, rows in _batches(matrix)]
        centres, scales, usual = (tuple(chain(*parts)) for parts in zip(*fits, strict=True))
        return cls(**shared, scaling="columns", centres=centres, scales=scales, usual=usual)

    def faults(self, raw: RawGraph) -> Iterator[str]:
        """Of a matrix that `encode` has taken."""
        matrix = raw.matrix
        assert matrix is not None
        if is_gone(_covered(matrix[:, : self.width], raw), self.covered * raw.listed):
            yield f"{raw.name}: nearly no node has any of the features of training"
        if self.scaling == "columns":
            columns = (matrix if isinstance(matrix, np.ndarray) else matrix.toarray()).T
        else:
            columns = [sparse.csr_array(matrix).data] if self.usual else []
        for at, (usual, scale, values) in enumerate(
            zip(self.usual, self.scales, columns, strict=False)
        ):
            if fault := usual.fault(values.astype(float), FAR * scale):
                place = f"feature column {at}" if self.scaling == "columns" else "the matrix"
                yield f"{raw.name}: {place} {fault}"

    def encode(self, raw: RawGraph) -> Matrix:
        matrix = raw.matrix
        if self.scaling == "indices":
            if matrix is None:
                raise InputError(
                    "the model was trained with JSON index lists; give them with --features"
                )
            # An index that training never saw has no weights.
            matrix = sparse.csr_array(matrix, copy=True)
            matrix.resize(len(raw.ids), self.width)
        if matrix is None or matrix.shape[1] != self.width:
            raise InputError(
                f"{raw.name} has {'no' if matrix is None else matrix.shape[1]} features in an "
                f"array, but the model was trained on {self.width:,}; give the same kind of graph"
            )
        if self.scaling == "columns":
            dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
            result = np.empty(dense.shape, np.float32)
            centres, scales = np.array([self.centres, self.scales])[..., None]
            for columns, rows in _batches(dense):
                result[:, columns] = scaled(rows, centres[columns], scales[columns]).T
            return result
        if self.scaling == "none" and isinstance(matrix, np.ndarray):
            return np.nan_to_num(matrix.astype(np.float32))
        stored = sparse.csr_array(matrix, dtype=np.float32, copy=True)
        stored.data = np.nan_to_num(stored.data)
        if self.scaling == "whole":
            stored.data = scaled(stored.data, 0, self.scales[0])
        elif self.scaling == "rows":
            stored = sparse.diags_array(1 / abs(stored).sum(axis=1).clip(1e-12)) @ stored
        return stored


def _batches(matrix: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """A few columns at a time, as rows of 64-bit floats."""
    size = max(BATCH_CELLS // len(matrix), 1)
    for columns in (slice(at, at + size) for at in range(0, matrix.shape[1], size)):
        yield columns, np.array(matrix[:, columns].T, np.float64, order="C")


def _covered(matrix: Matrix, raw: RawGraph) -> int:
    return int(np.count_nonzero((abs(matrix[: raw.listed]) > 0).sum(axis=1)))
