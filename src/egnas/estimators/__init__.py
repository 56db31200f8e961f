"""What a job fits. Each genome names its entry in `ESTIMATORS`."""

from collections.abc import Mapping
from functools import cache

from egnas.core.genome import Genome
from egnas.core.job import Job, Result, Weights
from egnas.core.problem import Problem
from egnas.core.profile import PassCost, Profile, Reach
from egnas.core.steps import Steps, finished
from egnas.estimators.base import Estimator
from egnas.estimators.network.backends import predict, prepare, warm_up
from egnas.estimators.network.trainer import NetworkTrainer
from egnas.nn.shapes import count_parameters, parameter_shapes, pass_cost

__all__ = ["ESTIMATORS", "Trainer", "estimator_of", "prepare", "profile_of", "warm_up"]

ESTIMATORS = {
    "network": Estimator(NetworkTrainer, predict, parameter_shapes, count_parameters, pass_cost)
}


def estimator_of(genome: Genome) -> Estimator:
    return ESTIMATORS[genome.estimator]


def profile_of(problem: Problem) -> Profile:
    return Profile.of(problem, _parameters, _cost)


def _parameters(genome: Genome, features: int, outputs: int) -> int:
    return estimator_of(genome).parameters(genome, features, outputs)


def _cost(profile: Profile, genome: Genome, reaches: tuple[Reach, ...], trains: bool) -> PassCost:
    return estimator_of(genome).cost(profile, genome, reaches, trains)


class Trainer:
    """Fits any candidate on a problem's training nodes, and scores it on its validation nodes."""

    def __init__(self, problem: Problem, device: str = "cpu") -> None:
        self.problem = problem
        self._fitter = cache(lambda name: ESTIMATORS[name].fitter(problem, device))

    def train(
        self,
        job: Job,
        run_seed: int,
        donors: Mapping[int, Weights] | None = None,
        deadline: float | None = None,
    ) -> tuple[Result, Weights | None]:
        """No epoch starts that would end after `deadline`, on the clock of `time.monotonic`."""
        return finished(self.steps(job, run_seed, donors, deadline))

    def steps(
        self,
        job: Job,
        run_seed: int,
        donors: Mapping[int, Weights] | None = None,
        deadline: float | None = None,
    ) -> Steps[tuple[Result, Weights | None]]:
        """`train`, in steps that can take turns with those of other jobs."""
        fitter = self._fitter(job.genome.estimator)
        return fitter.steps(job, job.seed(run_seed), donors or {}, deadline)
