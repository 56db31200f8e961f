"""Train one candidate, and run a trained one."""

from egnas.core.problem import Problem
from egnas.core.profile import Profile
from egnas.estimators.network.backends import predict, prepare, warm_up
from egnas.estimators.network.trainer import Trainer
from egnas.nn.shapes import count_parameters, pass_cost

__all__ = ["Trainer", "predict", "prepare", "profile_of", "warm_up"]


def profile_of(problem: Problem) -> Profile:
    return Profile.of(problem, count_parameters, pass_cost)
