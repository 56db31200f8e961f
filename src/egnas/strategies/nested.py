"""Genetic-GNN: one population of structures and one of settings, which evolve in turn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from egnas.core.genome import Genome
from egnas.core.job import Job
from egnas.core.loci import Locus
from egnas.core.profile import Profile
from egnas.strategies import operators
from egnas.strategies.base import Trial
from egnas.strategies.phased import Phase, Phased
from egnas.strategies.settings import StrategySettings
from egnas.strategies.sharing import SHARING

SETTINGS, SETTING_PAIRS = 4, 2
# A setting's score is this share of its best structure's, and the rest of their mean.
BEST_SHARE = 0.6
GENERATIONS = 50


class Sizes(NamedTuple):
    structures: int
    setting_generations: int = 5

    @property
    def pairs(self) -> int:
        return max(self.structures // 5, 1)

    def trials(self, generations: int) -> int:
        settings = SETTINGS - 1 + self.setting_generations * 2 * SETTING_PAIRS
        return self.structures + generations * (settings * self.structures + 2 * self.pairs)

    def shrunk_to(self, trials: float) -> "Sizes":
        """The structures, the settings' generations and the outer ones all shrink alike."""
        share = min(trials / self.trials(GENERATIONS), 1) ** (1 / 3)
        structures = max(round(share * self.structures), min(self.structures, 3))
        return Sizes(structures, max(round(share * self.setting_generations), 1))


@dataclass(frozen=True)
class Setting:
    """The hyperparameter genes of `genome`, and how each structure did with them."""

    genome: Genome
    trials: list[Trial]

    @property
    def fitness(self) -> float:
        scores = [trial.fitness for trial in self.trials]
        return BEST_SHARE * max(scores) + (1 - BEST_SHARE) * float(np.mean(scores))


class Nested(Phased):
    """With inheritance and half epochs, this is the ablation `separate`."""

    def __init__(self, settings: StrategySettings, profile: Profile) -> None:
        super().__init__(settings, profile)
        self._sharing = SHARING[settings.sharing]()
        self.sizes = Sizes(settings.population).shrunk_to(self.trials_allowed(self.samples()))
        self.structures: list[Trial] = []
        # The one in use comes first.
        self.scored: list[Setting] = []

    @staticmethod
    def planned(settings: StrategySettings, generations: int) -> int:
        return Sizes(settings.population).trials(generations)

    def phases(self) -> Phase[None]:
        genomes = [self.space.sample(self.random) for _ in range(SETTINGS)]
        yield from self._found(genomes[0])
        while True:
            self.generation += 1
            self.scored = [Setting(genomes[0], self.structures)]
            self.scored += yield from self._score(genomes[1:])
            for _ in range(self.sizes.setting_generations):
                yield from self._evolve_settings()
            self.scored.sort(key=lambda setting: setting.fitness, reverse=True)
            genomes, self.structures = [each.genome for each in self.scored], self.scored[0].trials
            self.scored = []
            yield from self._evolve_structures()

    def donors(self) -> Iterable[Trial] | None:
        if self.settings.sharing == "none":
            return None
        return [*self.structures, *(trial for setting in self.scored for trial in setting.trials)]

    def needed(self) -> set[int]:
        return super().needed() | self._sharing.needed([])

    def _found(self, setting: Genome) -> Phase[None]:
        """A population that a small budget has shrunk is the best of a larger draw."""
        spare = min(self.settings.population, self.trials_allowed(self.samples()) / 2)
        drawn = (
            self.space.sample(self.random) for _ in range(max(int(spare), self.sizes.structures))
        )
        trials = yield from self._train([self.job(self._with(setting, each)) for each in drawn])
        self.structures = sorted(trials, key=Trial.merit, reverse=True)[: self.sizes.structures]

    def _score(self, genomes: list[Genome]) -> Phase[list[Setting]]:
        jobs = [
            self._child(self._with(genome, each.job.genome), [each])
            for genome in genomes
            for each in self.structures
        ]
        trials, size = (yield from self._train(jobs)), len(self.structures)
        return [Setting(each, trials[at * size :][:size]) for at, each in enumerate(genomes)]

    def _evolve_settings(self) -> Phase[None]:
        loci = self.space.hyperparameter_loci
        parents = operators.roulette(self.scored, SETTINGS, self.random)
        pairs = operators.distinct_pairs(parents, SETTING_PAIRS, self.random)
        bred = (self._bred([each.genome for each in pair], loci) for pair in pairs)
        children = yield from self._score([child.genome for pair in bred for child in pair])
        for pair in zip(children[::2], children[1::2], strict=True):
            self.scored.remove(min(self.scored, key=lambda setting: setting.fitness))
            self.scored.append(max(pair, key=lambda setting: setting.fitness))

    def _evolve_structures(self) -> Phase[None]:
        count, jobs = max(len(self.structures) // 2, 2), []
        parents = operators.roulette(self.structures, count, self.random)
        for pair in operators.distinct_pairs(parents, self.sizes.pairs, self.random):
            children = self._bred([each.job.genome for each in pair], self.space.structure_loci)
            jobs += [self._child(genome, pair, givers) for genome, givers in children]
        trials = yield from self._train(jobs)
        for pair in zip(trials[::2], trials[1::2], strict=True):
            fitter, size = max(pair, key=Trial.merit), len(self.structures)
            self.structures = operators.elitist_replacement(self.structures, fitter, size)

    def _bred(self, parents: list[Genome], loci: Sequence[Locus]) -> list[operators.Child]:
        children = operators.one_point_crossover(parents, loci, self.space, self.random)
        for at, (genome, givers) in enumerate(children):
            if self.random.random() < self.settings.mutation:
                mutated = operators.point_mutation(genome, loci, self.space, self.random)
                children[at] = operators.Child(mutated, givers)
        return children

    def _child(self, genome: Genome, parents: Sequence[Trial], givers: Sequence[int] = (0,)) -> Job:
        donors = self._sharing.donors(genome, [parents[0], parents[-1]], givers)
        is_warm = self.settings.half_epochs and None not in donors
        epochs = max(self.settings.epochs // 2, 1) if is_warm else None
        return self.job(genome, epochs, parents=tuple(each.id for each in parents), donors=donors)

    def _train(self, jobs: list[Job]) -> Phase[list[Trial]]:
        trials = yield jobs
        for trial in trials:
            if not trial.failed:
                self._sharing.record(trial)
        return trials

    def _with(self, setting: Genome, structure: Genome) -> Genome:
        for locus in self.space.hyperparameter_loci:
            structure = locus.write(structure, locus.read(setting))
        return structure
