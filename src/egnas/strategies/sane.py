"""SANE: several searches, each a supernet, then tuning by TPE, then retrainings of the best."""

from typing import Any

from egnas.core.architecture import AGGREGATORS, architecture, tuned
from egnas.core.genome import MAX_LAYERS, Genome
from egnas.strategies.base import Trial
from egnas.strategies.phased import Phase, Phased

SEARCHES, TUNINGS, RETRAININGS = 5, 50, 5
PLANNED = SEARCHES * (1 + TUNINGS + RETRAININGS)
LAYERS, SUPERNET_EPOCHS = 3, 20
# Of a time limit.
SUPERNET_SHARE = 0.2
WIDTHS, ACTIVATIONS = (16, 32, 64, 128, 256), ("relu", "elu")
# TPE's first trials are random: ten of fifty, as Optuna has it.
RANDOM_SHARE = 0.2


class Sane(Phased):
    def phases(self) -> Phase[None]:
        """The searches run side by side. With budget to spare, new ones follow."""
        depth = min(self.settings.layers or LAYERS, MAX_LAYERS - 2)
        # It stands for what the supernet will choose, in estimates of time and memory.
        stand_in = architecture(["gat"] * depth, [True] * depth, "lstm")
        searches, tunings, retrainings = self._sizes(stand_in)
        epochs = self._supernet_epochs(stand_in)
        while True:
            jobs = [self.job(stand_in, supernet_epochs=epochs) for _ in range(searches)]
            best = yield jobs
            studies = [self._study(tunings) for _ in best]
            for _ in range(tunings):
                self.generation += 1
                best = yield from self._tune(best, studies)
            self.generation += 1
            yield [self.job(each.job.genome, parents=(each.id,)) for each in best * retrainings]

    def _sizes(self, stand_in: Genome) -> tuple[int, int, int]:
        allowed = min(self.trials_allowed([stand_in]), self.settings.candidates or PLANNED, PLANNED)
        share = (allowed / PLANNED) ** 0.5
        searches = max(round(share * SEARCHES), 2 if allowed >= 6 else 1)
        retrainings = max(round(share * RETRAININGS), 1)
        return searches, max(int(allowed / searches) - 1 - retrainings, 1), retrainings

    def _supernet_epochs(self, stand_in: Genome) -> int:
        if self.settings.time is None:
            return SUPERNET_EPOCHS
        # An epoch trains every aggregator, in two steps.
        seconds = 2 * len(AGGREGATORS) * self.profile.epoch_seconds(stand_in)
        return min(max(int(SUPERNET_SHARE * self.settings.time / seconds), 1), SUPERNET_EPOCHS)

    def _tune(self, best: list[Trial], studies: list[Any]) -> Phase[list[Trial]]:
        asked = [study.ask() for study in studies]
        trials = yield [
            self.job(_suggested(each.job.genome, ask), parents=(each.id,))
            for each, ask in zip(best, asked, strict=True)
        ]
        for study, ask, trial in zip(studies, asked, trials, strict=True):
            study.tell(ask, trial.fitness)
        return [max(pair, key=Trial.merit) for pair in zip(best, trials, strict=True)]

    def _study(self, tunings: int) -> Any:
        import optuna

        seed, at_random = int(self.random.integers(2**32)), max(round(RANDOM_SHARE * tunings), 2)
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=at_random)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            return optuna.create_study(direction="maximize", sampler=sampler)
        finally:
            optuna.logging.set_verbosity(verbosity)


def _suggested(genome: Genome, ask: Any) -> Genome:
    return tuned(
        genome,
        width=WIDTHS[ask.suggest_int("width", 0, len(WIDTHS) - 1)],
        activation=ask.suggest_categorical("activation", ACTIVATIONS),
        dropout=round(ask.suggest_float("dropout", 0, 0.6), 2),
        rate=float(f"{ask.suggest_float('rate', 1e-3, 3e-2, log=True):.2g}"),
        decay=float(f"{ask.suggest_float('decay', 1e-5, 1e-3, log=True):.2g}"),
    )
