"""Dropout masks as a pure function of where and when.

Whether a value is dropped depends on a key (seed, epoch and place in the model) and on its row
and column in the whole graph. So pruned and whole-graph training, sparse and dense features, and
every back end drop the same values. All arithmetic is modulo 2³².
"""

import zlib
from functools import lru_cache
from typing import Any, NamedTuple

WORD = 0xFFFFFFFF
# Odd and below 2³¹, so that products with a word fit a signed 64-bit integer.
ROW_STRIDE = 0x61C88647
RECEIVER_STRIDE = 0x4F1BBCDD
MIX_FIRST, MIX_SECOND = 0x21F0AAAD, 0x735A2D97


class Mask(NamedTuple):
    """A value is dropped when `mix(key + counter(row, column)) < threshold`, else scaled."""

    key: int
    threshold: int
    scale: float


class Noise(NamedTuple):
    """The randomness of one training step."""

    seed: int
    epoch: int

    def mask(self, place: str, rate: float) -> Mask:
        key = mix(zlib.crc32(place.encode(), _step_key(self)))
        return Mask(key, int(rate * WORD), 1 / (1 - rate))


@lru_cache(1)
def _step_key(noise: Noise) -> int:
    return mix(mix(noise.seed) + noise.epoch)


def mix(word: Any) -> Any:
    """Scramble integers, or arrays or tensors of 64-bit integers."""
    word = word & WORD
    word = ((word ^ (word >> 16)) * MIX_FIRST) & WORD
    word = ((word ^ (word >> 15)) * MIX_SECOND) & WORD
    return word ^ (word >> 15)


def counter(rows: Any, columns: Any) -> Any:
    return (rows * ROW_STRIDE + columns) & WORD


def edge_ids(senders: Any, receivers: Any) -> Any:
    """The row of each edge in a mask, whatever the order in which edges are listed."""
    return (receivers * RECEIVER_STRIDE + senders) & WORD
