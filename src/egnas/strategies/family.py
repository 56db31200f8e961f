"""One estimator's part of a search: its space, its first generation, and its population."""

import json
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from itertools import islice
from typing import Any, NamedTuple, Self

from egnas.core.genome import Genome, TypedNetwork
from egnas.core.memory import MemoryPlan
from egnas.core.pooled_genome import PooledNetwork
from egnas.core.profile import Profile
from egnas.core.space import OF_WHOLE_GRAPHS, Space
from egnas.core.table_genome import Perceptron, TableGenome, Trees, read_genome, steps_per_epoch
from egnas.strategies.base import Trial
from egnas.strategies.recipes import pair_recipes, pooled_recipes, recipes, typed_recipes
from egnas.strategies.settings import DEFAULT_SECONDS, StrategySettings

SLICES = 12
# In a short search a twelfth would leave no good candidate, so a slice is up to a third of it.
SHORT_SLICES, SHORT_SLICE_SECONDS = 3, 3.0
# Trees then learn at least so fast, which takes far fewer rounds and loses little.
HURRIED_RATE = 0.05
# A genome that cannot run so many epochs in a slice is too costly to learn anything from.
FEWEST_EPOCHS = 50
# On whole graphs an epoch is many steps, and a few long trainings are worth more than many short.
POOLED_SLICES, FEWEST_POOLED_EPOCHS = 3, 15
PATIENCE = {"network": 60, "typed": 30, "pairs": 60, "pooled": 10, "perceptron": 40, "trees": 15}
# Consistency pays late, and slowly. The second is for a quick start.
CONSISTENCY_PATIENCE = 150, 100
# The counts of substructures that a training table holds at most, or it would take gigabytes.
TABLE_CELLS = 25e6
# A strong recipe may cost so many times as much as another, and still go first.
STRONG_WORTH = 30
_NEED_EDGES = ("extremes", "contrasts", "structural", "positional")


def portfolio(name: str = "portfolio.json") -> list[Genome]:
    """`benchmarks/accuracy/portfolio.py` chose them, each for what it adds to those before."""
    stored = files("egnas.strategies").joinpath(name).read_text()
    return [*map(read_genome, json.loads(stored))]


class Pace(NamedTuple):
    # The seconds that a job may take.
    slice: float
    fewest_epochs: int

    @classmethod
    def of(cls, settings: StrategySettings, is_pooled: bool) -> Self:
        slices, epochs = (
            (POOLED_SLICES, FEWEST_POOLED_EPOCHS) if is_pooled else (SLICES, FEWEST_EPOCHS)
        )
        seconds = settings.time or DEFAULT_SECONDS
        least = min(seconds / SHORT_SLICES, SHORT_SLICE_SECONDS) * settings.quick_start
        return cls(max(seconds / slices, least), epochs)


class Family:
    def __init__(self, space: Space, settings: StrategySettings, profile: Profile) -> None:
        self._settings, self._profile = settings, profile
        self._memory = MemoryPlan(profile, settings.memory_cap)
        self.slice, self.fewest_epochs = Pace.of(
            settings, bool(profile.pooled and space.blank.layers)
        )
        self._is_hurried = (
            self.slice > (settings.time or DEFAULT_SECONDS) / SLICES and not profile.pooled
        )
        self._steps = 1
        if isinstance(space.blank, Perceptron):
            self._steps = steps_per_epoch(profile.around_train[0].nodes)
            self.fewest_epochs = self._in_epochs(self.fewest_epochs)
        self.space = _without_idle_genes(space, profile.seen_by(space.blank))
        self.founders = self._recipes() if space.blank.layers else self._portfolio()
        self.untried = deque(self.founders)
        # Best first.
        self.population: list[Trial] = []
        # The ids of its jobs, with the seconds that each took or is expected to take.
        self.jobs: dict[int, float] = {}

    def patience(self, genome: Genome) -> int:
        if genome.consistency:
            return CONSISTENCY_PATIENCE[self._settings.quick_start]
        return self._in_epochs(PATIENCE[genome.estimator])

    def _in_epochs(self, steps: int) -> int:
        return max(steps // self._steps, steps // 4)

    def is_allowed(self, genome: Genome) -> bool:
        cap = self._settings.max_parameters
        is_small_enough = cap is None or self._profile.parameters(genome) <= cap
        return is_small_enough and self._memory.fits(genome)

    def is_affordable(self, genome: Genome) -> bool:
        return self.strain(genome) <= 1

    def strain(self, genome: Genome) -> float:
        """How many times over it would use the slice or the latency allowed."""
        profile, cap = self._profile, self._settings.max_latency or math.inf
        slices = profile.epoch_seconds(genome) * self.fewest_epochs / self.slice
        return max(slices, 1000 * profile.inference_seconds(genome) / cap)

    def affordable_epochs(self, genome: Genome) -> int:
        epochs = max(int(self.slice / self._profile.epoch_seconds(genome)), self.fewest_epochs)
        if isinstance(genome, Trees) and (cap := self._settings.max_parameters):
            # They grow with every epoch.
            return min(epochs, cap // self._profile.parameters(genome))
        return epochs

    def _recipes(self) -> list[Genome]:
        """Cheapest first, but a recipe that suits the graph may cost several times as much."""
        costs: dict[Genome, float] = {}
        is_typed, linked = isinstance(self.space.blank, TypedNetwork), self._profile.linked
        others = pair_recipes(linked) if linked else recipes(self._profile)
        others = (
            pooled_recipes(self._profile) if isinstance(self.space.blank, PooledNetwork) else others
        )
        for recipe in typed_recipes() if is_typed else others:
            if genome := self._fitted(_with_fewer_units(recipe.genome)):
                cost = self._profile.epoch_seconds(genome) * (1 if recipe.promising else 8)
                is_strong = recipe.promising and recipe.strong
                leads = self._settings.quick_start and is_strong and self.is_affordable(genome)
                costs.setdefault(genome, cost / STRONG_WORTH if leads else cost)
        ordered = sorted(costs, key=costs.__getitem__)
        is_plain = not (is_typed or linked or self._profile.pooled)
        fewest = 3 if is_plain else self._settings.asks_for_networks
        return [each for i, each in enumerate(ordered) if i < fewest or self.is_affordable(each)]

    def _portfolio(self) -> list[Genome]:
        kind = "link_" if self._profile.linked else "graph_" if self._profile.pooled else ""
        stored = portfolio(f"{kind}portfolio.json")
        own = [each for each in stored if each.estimator == self.space.blank.estimator]
        if isinstance(self.space.blank, Trees) and self._is_hurried:
            own = [replace(e, learning_rate=max(e.learning_rate, HURRIED_RATE)) for e in own]
        fitted = [*dict.fromkeys(filter(None, (self._fitted(_with_fewer_columns(e)) for e in own)))]
        if self._profile.linked or self._profile.has_edge_labels:
            # Whatever is cheaper than the first knows next to nothing of an edge.
            return [*fitted[:1], *filter(self.is_affordable, fitted[1:])]
        # Without trees, a short search of many whole graphs might have no candidate.
        is_needed = self._profile.pooled and isinstance(self.space.blank, Trees)
        was_asked_for = "estimator" in self._settings.genes or bool(is_needed)
        return [*filter(self.is_affordable, fitted)] or fitted[:was_asked_for]

    def _fitted(self, ever_smaller: Iterator[Genome]) -> Genome | None:
        genome = None
        for genome in islice(filter(self.is_allowed, map(self.space.nearest, ever_smaller)), 3):
            if self.is_affordable(genome):
                break
        return genome


def _without_idle_genes(space: Space, profile: Profile) -> Space:
    """Genes that could make no difference on this problem are held at one value."""
    idle: dict[str, list[Any]] = {} if profile.directed else {"direction": ["given"]}
    is_timed = profile.earlier_edges is not None
    if profile.is_featureless:
        # A node's features are its position then, unless that depends on which edges are hidden.
        idle |= (
            {"positional": [True], "scaling": ["none"]}
            if profile.pairs
            else {"positional": [False]}
        )
    if not (profile.pooled or space.blank.layers):
        idle |= {gene: [*values] for gene, values in OF_WHOLE_GRAPHS.items()}
    elif widths := space.choices.get("substructures"):
        # A perceptron holds twice the copies of its table that trees do.
        cells = TABLE_CELLS / (1 + isinstance(space.blank, Perceptron))
        most = max(cells / profile.around_train[0].nodes, 256, min(widths))
        idle["substructures"] = [each for each in widths if each <= most]
    if is_timed or profile.linked or profile.pooled:
        idle |= {"hops": [0], "label_hops": [1, 2]} | {gene: [False] for gene in _NEED_EDGES}
        hears = (profile.earlier_edges or profile.has_edge_labels) and not space.blank.layers
        idle |= {} if hears else {"label_input": [False]}
    if profile.has_edge_labels and isinstance(space.blank, TableGenome):
        idle |= {"label_hops": [1], "residuals": [False]} if is_timed else {}
        space = replace(space, blank=replace(space.blank, edge_history=4 if is_timed else 1))
    if not profile.has_classes:
        idle |= {"class_weights": ["metric"], "sharpening": [0.5], "alignment": [1.0]}
    return space.with_choices({gene: idle[gene] for gene in idle if gene in space.choices})


def _with_fewer_units(genome: Genome) -> Iterator[Genome]:
    for shrink in (1, 2, 4, 8, 16):
        layers = (replace(each, units=max(each.units // shrink, 1)) for each in genome.layers)
        yield replace(genome, layers=tuple(layers))


def _with_fewer_columns(genome: Any) -> Iterator[Genome]:
    yield genome
    genome = replace(genome, extremes=False, contrasts=False, positional=False)
    yield (genome := replace(genome, substructures=genome.substructures // 4))
    yield (genome := replace(genome, hops=1, label_hops=2, residuals=False, substructures=0))
    if isinstance(genome, Perceptron):
        yield replace(genome, units=1, depth=0, bins=0)
