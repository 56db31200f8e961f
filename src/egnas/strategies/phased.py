"""A strategy written as a generator: it yields a batch of jobs, and is sent their trials."""

import math
from collections.abc import Generator, Iterable
from itertools import count
from typing import Any

import numpy as np

from egnas.core.genome import Genome
from egnas.core.job import Job, Result
from egnas.core.profile import Profile
from egnas.strategies.base import Trial
from egnas.strategies.settings import StrategySettings

type Phase[T] = Generator[list[Job], list[Trial], T]

# Under a time limit, no job is planned to take more than this share of it.
LONGEST_JOB = 1 / 20
FEWEST_EPOCHS = 30


class Phased:
    """Subclasses write `phases`. The search ends at its limits, or when that returns."""

    any_order = False

    def __init__(self, settings: StrategySettings, profile: Profile) -> None:
        self.settings, self.profile, self.space = settings, profile, settings.search_space()
        self.random = np.random.default_rng(settings.seed)
        # The journal records it with each job.
        self.generation = 0
        self._ids = count()
        self._phases = self.phases()
        self._awaited: dict[int, Job] = {}
        self._told: list[Trial] = []

    def phases(self) -> Phase[None]:
        raise NotImplementedError

    def donors(self) -> Iterable[Trial] | None:
        """The trials of earlier batches that later jobs may inherit from. None: jobs never do."""
        return None

    def job(self, genome: Genome, epochs: int | None = None, **fields: Any) -> Job:
        """Yield every job, in the order in which they were made."""
        epochs = self._affordable(genome, epochs or self.settings.epochs)
        return Job(next(self._ids), genome, epochs, self.generation, **fields)

    def trials_allowed(self, typical: Iterable[Genome]) -> float:
        """By `trials`, and by what one core is expected to do in the time with such genomes."""
        settings = self.settings
        if settings.time is None:
            return settings.trials or math.inf
        seconds = [
            self._affordable(genome, settings.epochs) * self.profile.epoch_seconds(genome)
            for genome in typical
        ]
        return min(max(settings.time / float(np.mean(seconds)), 1), settings.trials or math.inf)

    def samples(self, count: int = 50) -> list[Genome]:
        """Uniform draws that leave the search's own randomness alone."""
        random = np.random.default_rng(0)
        return [self.space.sample(random) for _ in range(count)]

    def ask(self) -> list[Job]:
        if self._awaited:
            return []
        told, self._told = self._told, []
        try:
            jobs = self._phases.send(told) if told else next(self._phases)
            while not jobs:
                jobs = self._phases.send([])
        except StopIteration:
            return []
        self._awaited = {job.id: job for job in jobs}
        return jobs

    def tell(self, result: Result) -> None:
        self._told.append(Trial.of(self._awaited.pop(result.id), result))

    def needed(self) -> set[int]:
        donors = self.donors()
        kept = () if donors is None else (*donors, *self._told)
        return {trial.id for trial in kept if not trial.failed}

    def _affordable(self, genome: Genome, epochs: int) -> int:
        if self.settings.time is None:
            return epochs
        affordable = LONGEST_JOB * self.settings.time / self.profile.epoch_seconds(genome)
        return min(epochs, max(int(affordable), FEWEST_EPOCHS))
