"""The strategies that `--strategy` can name."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from egnas.core.errors import InputError
from egnas.core.profile import Profile
from egnas.strategies import agnn, dss, graphnas, sane, standard
from egnas.strategies.auto import Auto
from egnas.strategies.base import Strategy
from egnas.strategies.evolution import Evolution
from egnas.strategies.nested import Nested
from egnas.strategies.random_search import RandomSearch
from egnas.strategies.settings import DEFAULT_SECONDS, StrategySettings


@dataclass(frozen=True)
class Method:
    build: Callable[[StrategySettings, Profile], Strategy]
    # Where they differ from those of `egnas`: its settings, and its limit if none is given.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    limit: Mapping[str, Any] = field(default_factory=dict)
    # The trials that so many generations hold.
    planned: Callable[[StrategySettings, int], int] = StrategySettings.held_by
    # Whether it trains one network only, so that its best five are seeds and not structures.
    repeats: bool = False
    # So many of its best structures are kept. More than five are delivered as an ensemble.
    finalists: int = 5
    # What it needs of the extra `torch`.
    imports: tuple[str, ...] = ()

    @property
    def blends(self) -> bool:
        return self.finalists > 5


STRATEGIES = {
    "auto": Method(
        Auto, {"space": "wide", "epochs": 1000}, {"time": DEFAULT_SECONDS}, finalists=32
    ),
    "egnas": Method(lambda settings, _: Evolution(settings)),
    "egnas-10": Method(lambda settings, _: Evolution(settings, patience=10)),
    "separate": Method(Nested, planned=Nested.planned),
    "random": Method(lambda settings, _: RandomSearch(settings)),
    "genetic-gnn": Method(Nested, {"sharing": "none", "mutation": 0.02}, planned=Nested.planned),
    "graphnas": Method(
        graphnas.GraphNas, {"epochs": 300}, {"trials": graphnas.PLANNED}, imports=("torch",)
    ),
    "sane": Method(
        sane.Sane, {"epochs": 400}, {"trials": sane.PLANNED}, imports=("torch", "optuna")
    ),
    "agnn": Method(agnn.Agnn, {"epochs": 300}, {"trials": graphnas.PLANNED}, imports=("torch",)),
    "dss": Method(dss.Dss, {"epochs": 400}, {"trials": dss.PLANNED}, imports=("torch",)),
    "gcn": Method(
        lambda each, _: standard.gcn(each), limit={"trials": standard.SEEDS}, repeats=True
    ),
    "gat": Method(
        lambda each, _: standard.gat(each), limit={"trials": standard.SEEDS}, repeats=True
    ),
}
_BUILT_IN = frozenset(STRATEGIES)


def add_strategy(name: str, build: Callable[[StrategySettings, Profile], Strategy]) -> None:
    """Let `strategy` be `name`. `build` is usually a subclass of `egnas.Phased`."""
    if name in _BUILT_IN or not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"a strategy needs a new name of letters, digits and -, not {name!r}")
    STRATEGIES[name] = Method(build)
