"""AGNN: one class of gene at a time changes in the best structure, as its own controller says."""

from collections.abc import Hashable, Iterable

import numpy as np

from egnas.core.genome import Genome
from egnas.core.job import Job
from egnas.core.profile import Profile
from egnas.strategies.base import Trial
from egnas.strategies.graphnas import Reinforced
from egnas.strategies.phased import Phase
from egnas.strategies.settings import StrategySettings
from egnas.strategies.sharing import FullSharing


class Agnn(Reinforced):
    # Fewer than GraphNAS's, as the children of one batch cannot build on each other.
    side_by_side = 4

    def __init__(self, settings: StrategySettings, profile: Profile) -> None:
        from egnas.strategies.controller import Controller

        super().__init__(settings, profile)
        kinds = [each.name for each in self.loci]
        self.controllers = {
            name: Controller(
                [name] * kinds.count(name),
                self.options,
                (settings.seed + at) % 2**32,
                reads=[each for each in kinds if each != name],
            )
            for at, name in enumerate(dict.fromkeys(kinds))
        }
        # The best so far, and its value at each locus.
        self._best: tuple[Trial, np.ndarray] | None = None
        self._sharing = FullSharing(_key)

    def donors(self) -> Iterable[Trial] | None:
        return self._sharing.latest.values() if self.settings.sharing == "full" else None

    def explore(self, count: int) -> Phase[list[Trial]]:
        if self._best is None:
            sizes = [self.options[each.name] for each in self.loci]
            names, drawn = [], [*self.random.integers(sizes, size=(count, len(sizes)))]
        else:
            names = self._classes(count)
            drawn = [self._changed(name)[0] for name in names]
        trials = yield [self._job(self.genome(picks.tolist())) for picks in drawn]
        for name, picks, trial in zip(names, drawn, trials, strict=False):
            assert self._best
            own, gain = self._is_of(name), trial.fitness - self._best[0].fitness
            self.controllers[name].learn(picks[own].tolist(), gain, picks[~own].tolist())
        rivals = [*zip(trials, drawn, strict=True), *filter(None, [self._best])]
        self._best = max(rivals, key=lambda each: each[0].merit())
        for trial in (each for each in trials if not each.failed):
            self._sharing.record(trial)
        return trials

    def _classes(self, count: int) -> list[str]:
        """The less sure a controller is, the likelier is its class to change."""
        entropies = np.array([self._changed(name)[1] for name in self.controllers])
        drawn = (entropies + self.random.gumbel(size=(count, len(entropies)))).argmax(axis=1)
        return [[*self.controllers][at] for at in drawn]

    def _changed(self, name: str) -> tuple[np.ndarray, float]:
        """The best one's picks with a proposal for this class, and that proposal's entropy."""
        assert self._best
        picks, own = self._best[1].copy(), self._is_of(name)
        picks[own], entropy = self.controllers[name].proposal(self.random, picks[~own].tolist())
        return picks, entropy

    def _is_of(self, name: str) -> np.ndarray:
        return np.array([each.name == name for each in self.loci])

    def _job(self, genome: Genome) -> Job:
        donors = self._sharing.donors(genome, (), ()) if self.settings.sharing == "full" else ()
        parents = (self._best[0].id,) if self._best else ()
        return self.job(genome, parents=parents, donors=donors)


def _key(genome: Genome, layer: int) -> Hashable:
    """Layers share weights only if their activations are equal too."""
    return genome.layer_key(layer), genome.layers[layer].activation
