"""Uniform draws from the space, each trained from scratch."""

import numpy as np

from egnas.core.genome import Genome
from egnas.core.job import Job, Result
from egnas.strategies.settings import StrategySettings

# So many jobs may be asked ahead of the results told; one slow job then idles no worker.
LOOKAHEAD = 512


class RandomSearch:
    any_order = False

    def __init__(self, settings: StrategySettings, only: Genome | None = None) -> None:
        self._settings, self._only = settings, only
        self._space = settings.search_space()
        self._random = np.random.default_rng(settings.seed)
        self._asked = 0
        self._told = 0

    def ask(self) -> list[Job]:
        # One job a batch: in a larger one the loop would start the costliest first, and a time
        # limit would then bias the sample.
        if self._asked - self._told == LOOKAHEAD:
            return []
        generation = self._asked // self._settings.population
        genome = self._only or self._space.sample(self._random)
        job = Job(self._asked, genome, self._settings.epochs, generation)
        self._asked += 1
        return [job]

    def tell(self, result: Result) -> None:
        self._told += 1

    def needed(self) -> set[int]:
        return set()
