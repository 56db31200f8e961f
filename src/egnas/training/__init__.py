"""Train one candidate, and run a trained one."""

from egnas.nn.shapes import count_parameters
from egnas.training.backends import predict, prepare, warm_up
from egnas.training.trainer import Trainer

__all__ = ["Trainer", "count_parameters", "predict", "prepare", "warm_up"]
