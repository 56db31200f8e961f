"""EGNAS for the best model in the time given.

It starts from known recipes, has no generations to wait for, and gives each job a slice of the
time. A strong candidate that was still improving goes on from its weights.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from egnas.core.errors import InputError
from egnas.core.genome import Genome
from egnas.core.job import Job, Result
from egnas.core.memory import MemoryPlan
from egnas.core.profile import Profile
from egnas.strategies import operators
from egnas.strategies.base import Trial
from egnas.strategies.mutations import mutate
from egnas.strategies.recipes import recipes
from egnas.strategies.settings import DEFAULT_SECONDS, StrategySettings
from egnas.strategies.sharing import SHARING, Donors

SLICES = 12
# A genome that cannot run so many epochs in a slice is too costly to learn anything from.
FEWEST_EPOCHS = 50
PATIENCE = 60
# Consistency pays late, and slowly.
CONSISTENCY_PATIENCE = 150
# Adam's first steps are as large as its rate, which would knock trained weights about.
WARM_UP = 10
# Until then a child with all its parent's weights is that parent again, whatever its genes say.
SETTLED = 40
# Each member is this much as likely to be a parent as the next better one.
SELECTION_DECAY = 0.7
CROSSOVER = 0.25
# A child that is this far behind its parent's merit at a third of its epochs stops.
HOPELESS = 0.1
CONTINUED_RANKS = 2
ATTEMPTS = 100


class Auto:
    def __init__(self, settings: StrategySettings, profile: Profile) -> None:
        self.any_order = settings.time is not None
        self.population: list[Trial] = []
        self._settings, self._profile = settings, profile
        self._memory = MemoryPlan(profile, settings.memory_cap)
        self._space = settings.search_space()
        idle: dict[str, list[Any]] = {} if profile.directed else {"direction": ["given"]}
        idle |= {"positional": [False]} if profile.is_featureless else {}
        if not profile.has_classes:
            idle |= {"class_weights": ["metric"], "sharpening": [0.5], "alignment": [1.0]}
        held = {gene: values for gene, values in idle.items() if gene in self._space.choices}
        self._space = self._space.with_choices(held)
        self._slice = (settings.time or DEFAULT_SECONDS) / SLICES
        self._sharing = SHARING[settings.sharing]()
        self._random = np.random.default_rng(settings.seed)
        self._awaited: dict[int, Job] = {}
        self._asked = self._fallbacks = 0
        self._tried: set[Genome] = set()
        self._continued: set[int] = set()
        self._founders = self._first_population()
        self._untried = deque(self._founders)

    def ask(self) -> list[Job]:
        if self._must_wait():
            return []
        # Every other job may go on with a leader, so that recipes cannot use up a short time.
        job = self._continuation() if self._asked % 2 or not self._untried else None
        if not job and self._untried:
            job = self._job(self._untried.popleft())
        job = job or self._fallback() or self._child()
        self._awaited[job.id] = job
        self._tried.add(job.genome)
        self._asked += 1
        return [job]

    def tell(self, result: Result) -> None:
        trial = Trial(self._awaited.pop(result.id), result)
        members = operators.elitist_replacement(self.population, trial, self._settings.population)
        self.population = sorted(members, key=Trial.merit, reverse=True)
        if not trial.failed:
            self._sharing.record(trial)

    def needed(self) -> set[int]:
        return self._sharing.needed(self.population)

    def _must_wait(self) -> bool:
        """Without a clock, jobs are asked for far ahead, but no child before the recipes are in."""
        if self.any_order:
            return False
        awaits_recipes = not all(job.parents for job in self._awaited.values())
        is_far_ahead = len(self._awaited) >= self._settings.population
        return is_far_ahead or (awaits_recipes and not self._untried)

    def _first_population(self) -> list[Genome]:
        """Cheapest first, but a recipe that suits the graph may cost several times as much."""
        costs: dict[Genome, float] = {}
        for recipe in recipes(self._profile):
            sizes = [each for each in self._ever_smaller(recipe.genome) if self._is_allowed(each)]
            if sizes:
                genome = next(filter(self._is_affordable, sizes[:3]), sizes[:3][-1])
                cost = self._profile.epoch_seconds(genome) * (1 if recipe.promising else 8)
                costs.setdefault(genome, cost)
        if not costs:
            cap = "--max-parameters" if self._settings.max_parameters else "--memory"
            raise InputError(f"no network of the space is that small; raise {cap}")
        ordered = sorted(costs, key=costs.__getitem__)
        return [each for i, each in enumerate(ordered) if i < 3 or self._is_affordable(each)]

    def _ever_smaller(self, genome: Genome) -> Iterator[Genome]:
        for shrink in (1, 2, 4, 8, 16):
            layers = (replace(each, units=max(each.units // shrink, 1)) for each in genome.layers)
            yield self._space.nearest(replace(genome, layers=tuple(layers)))

    def _is_allowed(self, genome: Genome) -> bool:
        cap = self._settings.max_parameters
        is_small_enough = cap is None or self._profile.parameters(genome) <= cap
        return is_small_enough and self._memory.fits(genome)

    def _is_affordable(self, genome: Genome) -> bool:
        return self._strain(genome) <= 1

    def _strain(self, genome: Genome) -> float:
        """How many times over it would use the slice or the latency allowed."""
        profile, cap = self._profile, self._settings.max_latency or math.inf
        slices = profile.epoch_seconds(genome) * FEWEST_EPOCHS / self._slice
        return max(slices, 1000 * profile.inference_seconds(genome) / cap)

    def _continuation(self) -> Job | None:
        for member in self.population[:CONTINUED_RANKS]:
            genome = member.job.genome
            if _was_cut_short(member) and member.id not in self._continued:
                self._continued.add(member.id)
                donors = self._sharing.donors(genome, [member] * 2, [0] * len(genome.layers))
                if None not in donors:
                    return self._job(genome, [member], donors)
        return None

    def _fallback(self) -> Job | None:
        """A leader's twin that does without labels or ids, for graphs that come without."""
        share = self._settings.fallback_share
        if not self.population or self._fallbacks >= share * self._asked:
            return None
        # A model has no use for twins unless its best network needs something.
        for member in self.population if self.population[0].job.genome.needs else ():
            genome = member.job.genome
            # Labels go first. A twin that reads ids gets a twin in its turn.
            reads_ids = genome.positional and genome.label_input
            twin = self._space.nearest(replace(genome, label_input=False, positional=reads_ids))
            if twin not in self._tried and self._is_allowed(twin):
                self._fallbacks += 1
                # It is expected to fall behind its parent.
                return replace(self._job(twin, [member]), hurdle=None)
        return None

    def _child(self) -> Job:
        random = self._random
        if not self.population:
            founder = self._founders[self._asked % len(self._founders)]
            return self._job(self._novel(founder, founder))
        odds = SELECTION_DECAY ** np.arange(len(self.population))
        parents = [self.population[i] for i in random.choice(len(odds), 2, p=odds / odds.sum())]
        genome = parents[0].job.genome
        if parents[0] is not parents[1] and random.random() < CROSSOVER:
            pair = [parent.job.genome for parent in parents]
            genome = operators.combined_crossover(pair, self._space, random)[0].genome
        else:
            parents = parents[:1]
        genome = self._novel(genome, parents[0].job.genome)
        # Where training is cheap, a fresh start costs little and gives the ensemble variety.
        inherits = _is_slow_to_train(parents[0]) or random.random() < 0.5
        givers = [0] * len(genome.layers)
        donors = self._sharing.donors(genome, parents * 2, givers) if inherits else ()
        return self._job(genome, parents, donors)

    def _novel(self, genome: Genome, parent: Genome) -> Genome:
        """A new, close relative of `genome` that fits the limits, or else `parent` again."""
        # Where even the parent is too costly, the search goes on among those that cost no more.
        most = max(self._strain(parent), 1)
        for _ in range(ATTEMPTS):
            child = mutate(genome, self._space, self._random)
            if child not in self._tried and self._is_allowed(child) and self._strain(child) <= most:
                return child
        return parent

    def _job(self, genome: Genome, parents: list[Trial] | None = None, donors: Donors = ()) -> Job:
        settings, parents = self._settings, parents or []
        inherits = [donor is not None for donor in donors]
        is_warm = bool(inherits) and all(inherits)
        most = settings.epochs // 2 if is_warm and settings.half_epochs else settings.epochs
        affordable = int(self._slice / self._profile.epoch_seconds(genome))
        epochs = max(min(most, max(affordable, FEWEST_EPOCHS)), 1)
        hurdle = None
        if parents and (is_warm or not _is_slow_to_train(parents[0])):
            hurdle = epochs // 3, (parents[0].result.merit or 0) - HOPELESS
        return Job(
            id=self._asked,
            genome=genome,
            epochs=epochs,
            generation=self._asked // settings.population,
            patience=CONSISTENCY_PATIENCE if genome.consistency else PATIENCE,
            parents=tuple(parent.id for parent in parents),
            donors=donors,
            rule="steady",
            warm_up=WARM_UP if any(inherits) else 0,
            settled=min(SETTLED, epochs // 4) if is_warm else 0,
            hurdle=hurdle,
        )


def _was_cut_short(trial: Trial) -> bool:
    return trial.result.best_epoch > 0.8 * trial.job.epochs


def _is_slow_to_train(trial: Trial) -> bool:
    """Whether it was still improving, or is the fruit of earlier jobs that were."""
    return trial.result.best_epoch > 0.5 * trial.job.epochs
