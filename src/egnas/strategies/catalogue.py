"""The strategies that `--strategy` can name."""

from collections.abc import Callable

from egnas.core.profile import Profile
from egnas.strategies.auto import Auto
from egnas.strategies.base import Strategy
from egnas.strategies.evolution import Evolution
from egnas.strategies.random_search import RandomSearch
from egnas.strategies.settings import StrategySettings

STRATEGIES: dict[str, Callable[[StrategySettings, Profile], Strategy]] = {
    "auto": Auto,
    "egnas": lambda settings, _: Evolution(settings),
    "egnas-10": lambda settings, _: Evolution(settings, patience=10),
    "random": lambda settings, _: RandomSearch(settings),
}
