"""The epoch's number on the device, and the masks and the step that follow from it."""

import zlib
from collections.abc import Mapping

import numpy as np
import torch

from egnas.backends.torch.kernels.bookkeeping import CRC_BITS, tick
from egnas.backends.torch.linear import Mask
from egnas.backends.torch.pieces import uploaded
from egnas.core.job import Job
from egnas.core.noise import Noise, mix


class Clock:
    def __init__(self, job: Job, seed: int, rates: Mapping[str, float], device: str) -> None:
        self._job = job
        self.epoch = torch.zeros((), dtype=torch.int64, device=device)
        self.adam_step = torch.zeros(3, dtype=torch.float32, device=device)
        first = [Noise(seed, 0).mask(place, rate) for place, rate in rates.items()]
        self._seed = uploaded(np.array([mix(seed)], np.int64), device)
        self._checksums = uploaded(np.array([*map(_checksums, rates)], np.int64), device)
        self._words = uploaded(np.array([mask[:2] for mask in first], np.int64), device)
        self.masks = {
            place: Mask(self._words[at], first[at].scale) for at, place in enumerate(rates)
        }

    def tick(self) -> None:
        keys = self._seed, self._checksums, self._words, len(self.masks)
        schedule = float(self._job.genome.learning_rate), self._job.warm_up
        tick((1,), self.epoch, *keys, self.adam_step, *schedule, num_warps=1)


def _checksums(place: str) -> list[int]:
    from_zero = zlib.crc32(place.encode())
    flipped = (zlib.crc32(place.encode(), 1 << bit) for bit in range(CRC_BITS.value))
    return [*(each ^ from_zero for each in flipped), from_zero]
