"""The strategies that `--strategy` can name."""

from collections.abc import Callable
from functools import partial

from egnas.strategies.base import Strategy
from egnas.strategies.evolution import Evolution
from egnas.strategies.random_search import RandomSearch
from egnas.strategies.settings import StrategySettings

STRATEGIES: dict[str, Callable[[StrategySettings], Strategy]] = {
    "egnas": Evolution,
    "egnas-10": partial(Evolution, patience=10),
    "random": RandomSearch,
}
DEFAULT_STRATEGY = "egnas-10"
