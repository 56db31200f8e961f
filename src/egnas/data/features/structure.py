"""The features of a graph that has none of its own, and the hashes of ids that they rest on."""

from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat
from scipy import sparse

from egnas.core.structure import MEASURES, WIDTH, hashed, measures, structure_features
from egnas.data.cells import TEXT, Cells, matches, plain_spelling, without_leading_zeros
from egnas.data.features.scaling import fit_scales, scaled
from egnas.data.raw import Stored

SIGNATURE_KEYS = ("egnas signature1", "egnas signature2")
LONGEST_INTEGER = 18


class StructureEncoder(Stored):
    centres: tuple[float, ...] = Field(min_length=MEASURES, max_length=MEASURES)
    scales: tuple[PositiveFloat, ...] = Field(min_length=MEASURES, max_length=MEASURES)
    # Whether 007 has another signature than 7, as in format 1.
    keeps_zeros: bool = True

    @property
    def width(self) -> int:
        return WIDTH

    @classmethod
    def fit(cls, adjacency: sparse.csr_array) -> Self:
        centres, scales = fit_scales(np.array(measures(adjacency)))
        return cls(centres=tuple(centres), scales=tuple(scales), keeps_zeros=False)

    def encode(self, adjacency: sparse.csr_array, ids: np.ndarray) -> np.ndarray:
        names = _names(ids, self.keeps_zeros)
        return structure_features(
            adjacency,
            [_hashed_text(names, key) for key in SIGNATURE_KEYS],
            lambda index, values: scaled(values, self.centres[index], self.scales[index]),
        )


def id_hashes(ids: np.ndarray, keeps_zeros: bool = False) -> np.ndarray:
    """Equal for 7, 7.0 and "7", and unless it `keeps_zeros` for "007", which pandas reads as 7."""
    # The way through text takes far longer.
    if ids.dtype.kind == "i" and (np.abs(ids) < 10**LONGEST_INTEGER).all():
        return hashed(ids)
    names = _names(ids, keeps_zeros)
    hashes = _hashed_text(names, SIGNATURE_KEYS[0])
    whole = matches(names, f"0|-?[1-9][0-9]{{0,{LONGEST_INTEGER - 1}}}")
    hashes[whole] = hashed(names.filter(whole).cast(pa.int64()).to_numpy())
    return hashes


def _names(ids: np.ndarray, keeps_zeros: bool) -> Cells:
    names = plain_spelling(pa.array(map(str, ids.tolist()), TEXT))
    return names if keeps_zeros or ids.dtype.kind == "i" else without_leading_zeros(names)


def _hashed_text(names: Cells, key: str) -> np.ndarray:
    from pandas.util import hash_array

    return hash_array(names.to_numpy(zero_copy_only=False), hash_key=key, categorize=False)
