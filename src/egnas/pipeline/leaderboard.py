"""How a search stands."""

from collections import defaultdict
from collections.abc import Callable
from itertools import product

from egnas.core.genes import ESTIMATORS
from egnas.core.genome import LACKS
from egnas.strategies.base import Trial

FINALISTS = 5


class Leaderboard:
    """Totals and the best trials. None depends on the order in which trials are added."""

    def __init__(
        self,
        finalists: int = FINALISTS,
        fits: Callable[[int, float], bool] = lambda *_: True,
        by_seed: bool = False,
    ) -> None:
        """`fits` says whether so many parameters and milliseconds may be delivered.

        Unless `by_seed`, a structure takes only one place.
        """
        self._places, self._fits, self._by_seed = finalists, fits, by_seed
        self.trials = 0
        self.completed = 0
        self.epochs = 0
        self.generation = 0
        # The best trial of each of the best structures, best first. So that an ensemble has a
        # choice, each estimator has its own places, and one family takes at most `FINALISTS`.
        # The best that do without labels or ids stay too, however they rank.
        self.finalists: list[Trial] = []

    def add(self, trial: Trial, latency_ms: float | None = None) -> None:
        self.trials += 1
        self.completed += trial.result.status == "ok"
        self.epochs += trial.result.epochs
        self.generation = max(self.generation, trial.job.generation)
        if trial.failed or not self._fits(trial.result.parameters, latency_ms or 0):
            return
        by_structure: dict[object, Trial] = {}
        for rival in sorted([*self.finalists, trial], key=Trial.merit, reverse=True):
            by_structure.setdefault(
                rival.id if self._by_seed else rival.job.genome.structure(), rival
            )
        by_family: dict[object, list[Trial]] = defaultdict(list)
        for rival in by_structure.values():
            by_family[rival.job.genome.family()].append(rival)
        placed = (rival for family in by_family.values() for rival in family[:FINALISTS])
        ranked, kept = sorted(placed, key=Trial.merit, reverse=True), set[int]()
        for lacking, estimator in product(LACKS, ESTIMATORS):
            own = (rival for rival in ranked if rival.job.genome.estimator == estimator)
            able = [rival.id for rival in own if not rival.job.genome.needs & lacking]
            kept.update(able[: min(self._places, FINALISTS) if lacking else self._places])
        self.finalists = [rival for rival in ranked if rival.id in kept]
