"""What a job fits. Each genome names its entry in `ESTIMATORS`."""

from egnas.estimators.catalogue import ESTIMATORS, estimator_of, predict, profile_of
from egnas.estimators.network.backends import prepare, warm_up
from egnas.estimators.trainer import Trainer

__all__ = ["ESTIMATORS", "Trainer", "estimator_of", "predict", "prepare", "profile_of", "warm_up"]
