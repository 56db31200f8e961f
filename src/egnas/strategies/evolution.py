"""EGNAS: evolve structure and hyperparameters together, and let children inherit weights."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from egnas.core.genome import Genome
from egnas.core.job import Job, Result
from egnas.strategies import operators
from egnas.strategies.base import Trial
from egnas.strategies.settings import StrategySettings
from egnas.strategies.sharing import SHARING, Donors


class Evolution:
    any_order = False

    def __init__(self, settings: StrategySettings, patience: int | None = None) -> None:
        self.population: list[Trial] = []
        self._settings = settings
        self._patience = patience
        self._space = settings.search_space()
        self._sharing = SHARING[settings.sharing]()
        self._random = np.random.default_rng(settings.seed)
        self._ids = count()
        self._generation = -1
        self._awaited: dict[int, Job] = {}

    def ask(self) -> list[Job]:
        if self._awaited:
            return []
        self._generation += 1
        # The population is empty at first, and later only if every candidate has failed.
        jobs = list(self._offspring() if self.population else self._founders())
        self._awaited = {job.id: job for job in jobs}
        return jobs

    def tell(self, result: Result) -> None:
        trial = Trial(self._awaited.pop(result.id), result)
        size = self._settings.population
        self.population = operators.elitist_replacement(self.population, trial, size)
        if not trial.failed:
            self._sharing.record(trial)

    def needed(self) -> set[int]:
        return self._sharing.needed(self.population)

    def _founders(self) -> Iterator[Job]:
        settings = self._settings
        for _ in range(2 * settings.pair_count if self._generation else settings.population):
            yield self._job(self._space.sample(self._random))

    def _offspring(self) -> Iterator[Job]:
        settings, space, random = self._settings, self._space, self._random
        candidates = operators.roulette(self.population, settings.parent_count, random)
        for parents in operators.distinct_pairs(candidates, settings.pair_count, random):
            genomes = [parent.job.genome for parent in parents]
            for genome, givers in operators.combined_crossover(genomes, space, random):
                if random.random() < settings.mutation:
                    genome = operators.combined_mutation(genome, space, random)
                donors = self._sharing.donors(genome, parents, givers)
                yield self._job(genome, tuple(parent.id for parent in parents), donors)

    def _job(self, genome: Genome, parents: tuple[int, ...] = (), donors: Donors = ()) -> Job:
        epochs = self._settings.epochs
        if self._settings.half_epochs and donors and None not in donors:
            epochs = max(epochs // 2, 1)
        return Job(
            next(self._ids), genome, epochs, self._generation, self._patience, parents, donors
        )
