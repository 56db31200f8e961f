"""GraphNAS: a controller proposes structures, and the best few are trained again many times."""

from dataclasses import replace

from egnas.core.genome import Genome
from egnas.core.profile import Profile
from egnas.strategies.base import Trial
from egnas.strategies.phased import Phase, Phased
from egnas.strategies.settings import StrategySettings

UPDATES, BEST, RETRAININGS = 1000, 5, 20
PLANNED = UPDATES + BEST * RETRAININGS
DROPOUT, LEARNING_RATE, WEIGHT_DECAY = 0.6, 0.005, 5e-4


class Reinforced(Phased):
    """The space, the training and the retraining, for any way to `explore`."""

    # So many samples train side by side. Each then makes an update of its own.
    side_by_side = 8

    def __init__(self, settings: StrategySettings, profile: Profile) -> None:
        super().__init__(settings, profile)
        self.loci = self.space.structure_loci
        self.options = {name: len(values) for name, values in self.space.choices.items()}
        layers = tuple(replace(layer, dropout=DROPOUT) for layer in self.space.blank.layers)
        self._blank = self.space.nearest(Genome(layers, LEARNING_RATE, WEIGHT_DECAY))

    def phases(self) -> Phase[None]:
        """With budget to spare, the controller goes on for another such round."""
        allowed = int(min(self.trials_allowed(self.samples()), self.settings.candidates or PLANNED))
        retrainings = min(allowed, PLANNED) * BEST * RETRAININGS // PLANNED or min(allowed - 1, 1)
        best: dict[object, Trial] = {}
        while True:
            for left in range(min(allowed, PLANNED) - retrainings, 0, -self.side_by_side):
                trials = yield from self.explore(min(left, self.side_by_side))
                self.generation = (trials[-1].id + 1) // self.settings.population
                for trial in trials:
                    structure = trial.job.genome.structure()
                    best[structure] = max(trial, best.get(structure, trial), key=Trial.merit)
            leaders = sorted(best.values(), key=Trial.merit, reverse=True)[:BEST]
            chosen = (leaders[at % len(leaders)] for at in range(retrainings))
            yield [self.job(each.job.genome, parents=(each.id,)) for each in chosen]

    def explore(self, count: int) -> Phase[list[Trial]]:
        raise NotImplementedError

    def genome(self, picks: list[int]) -> Genome:
        genome = self._blank
        for locus, pick in zip(self.loci, picks, strict=True):
            genome = locus.write(genome, self.space.choices[locus.name][pick])
        return genome


class GraphNas(Reinforced):
    def __init__(self, settings: StrategySettings, profile: Profile) -> None:
        from egnas.strategies.controller import Controller

        super().__init__(settings, profile)
        self.controller = Controller([each.name for each in self.loci], self.options, settings.seed)

    def explore(self, count: int) -> Phase[list[Trial]]:
        samples = [self.controller.sample(self.random) for _ in range(count)]
        trials = yield [self.job(self.genome(picks)) for picks in samples]
        for picks, trial in zip(samples, trials, strict=True):
            self.controller.learn(picks, trial.fitness)
        return trials
