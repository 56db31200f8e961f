"""EGNAS for the best model in the time given.

Trees, perceptrons and graph networks evolve side by side, and share the time by what each adds to
the ensemble. They start from known genomes, have no generations to wait for, and give each job a
slice of the time. A strong network that was still improving goes on from its weights.
"""

from dataclasses import replace

import numpy as np

from egnas.core.errors import InputError
from egnas.core.genome import NO_TYPES, Genome
from egnas.core.job import Job, Result
from egnas.core.pair_genome import NO_PAIRS
from egnas.core.pooled_genome import NO_GRAPHS
from egnas.core.profile import Profile
from egnas.core.space import Space
from egnas.strategies import operators
from egnas.strategies.base import Trial
from egnas.strategies.blend import Blend
from egnas.strategies.family import Family
from egnas.strategies.mutations import mutate
from egnas.strategies.recipes import suits_networks
from egnas.strategies.settings import StrategySettings
from egnas.strategies.sharing import SHARING, Donors

# A family counts as at least so much of the blend, and as more while founders are untried.
LEAST_SHARE, UNTRIED_SHARE = 0.04, 0.2
# So many results show what a family can add.
PROVING_JOBS = 2
# Until then, that of trees and perceptrons on a graph that suits networks.
OUTSIDER_SHARE = 0.1
# A leader with more than so many times the lowest loss is too far behind to catch up.
REACH = 1.2
# A network is validated after every so many epochs.
STRIDE = 4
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
        self._settings, self._profile = settings, profile
        families = (Family(space, settings, profile) for space in _apt(settings.spaces(), profile))
        self._families = [family for family in families if family.founders]
        if not self._families:
            cap = "--max-parameters" if settings.max_parameters else "--memory"
            raise InputError(f"no candidate of the space is that small; raise {cap}")
        self._sharing = SHARING[settings.sharing]()
        self._random = np.random.default_rng(settings.seed)
        self._blend = Blend()
        self._awaited: dict[int, tuple[Job, Family, Blend]] = {}
        self._asked = self._fallbacks = 0
        self._tried: set[Genome] = set()
        self._continued: set[int] = set()

    def ask(self) -> list[Job]:
        if self._must_wait():
            return []
        family = self._next_family()
        # Every other job may go on with a leader, so that founders cannot use up a short time.
        job = self._continuation(family) if len(family.jobs) % 2 or not family.untried else None
        if not job and family.untried:
            job = self._job(family, family.untried.popleft())
        job = job or self._fallback(family) or self._child(family)
        # Most stop long before their last epoch.
        family.jobs[job.id] = min(
            job.epochs, 3 * family.fewest_epochs
        ) * self._profile.epoch_seconds(job.genome)
        self._awaited[job.id] = job, family, self._blend
        self._tried.add(job.genome)
        self._asked += 1
        return [job]

    def tell(self, result: Result) -> None:
        job, family, blend = self._awaited.pop(result.id)
        trial, predicted = (
            Trial(job, result),
            result.epochs * self._profile.epoch_seconds(job.genome),
        )
        if not trial.failed:
            # Only a search that does not have to repeat may go by the clock.
            family.jobs[job.id] = result.seconds if self.any_order else predicted
            self._sharing.record(trial)
        members = operators.elitist_replacement(family.population, trial, self._settings.population)
        family.population = sorted(members, key=Trial.merit, reverse=True)
        self._blend = min(self._blend, blend.joined_by(trial), key=lambda each: each.loss)

    def needed(self) -> set[int]:
        members = (member for family in self._families for member in family.population)
        donors = self._sharing.needed([member for member in members if member.job.genome.layers])
        return donors if self._blend.holder is None else donors | {self._blend.holder}

    def _must_wait(self) -> bool:
        """Without a clock, jobs are asked for far ahead, but no child before the founders."""
        if self.any_order:
            return False
        awaits_founders = not all(job.parents for job, *_ in self._awaited.values())
        is_far_ahead = len(self._awaited) >= self._settings.population
        return is_far_ahead or (awaits_founders and not any(e.untried for e in self._families))

    def _next_family(self) -> Family:
        """The one that has had the least time for its share of the blend."""

        def served(family: Family) -> tuple[bool, float]:
            can_wait = not family.untried and not (self.any_order and family.population)
            # The job to come counts too, so that a family with a small share does not go first.
            coming = self._settings.quick_start * family.slice / 4
            return can_wait, (sum(family.jobs.values()) + coming) / self._share(family)

        return min(self._families, key=served)

    def _share(self, family: Family) -> float:
        """What is new, or was still improving, has yet to show what it adds."""
        is_quick = self._settings.quick_start
        is_new = family.untried and (len(family.population) < PROVING_JOBS or not is_quick)
        is_outsider = is_quick and suits_networks(self._profile) and not family.space.blank.layers
        best = min(
            (e.population[0].result.loss or 0 for e in self._families if e.population), default=0
        )
        is_rising = any(
            _was_cut_short(leader) and not (is_quick and (leader.result.loss or 0) > REACH * best)
            for leader in family.population[:1]
        )
        if is_new or is_rising:
            return OUTSIDER_SHARE if is_outsider else 1
        share = sum(each for job, each in self._blend.shares.items() if job in family.jobs)
        return max(share, UNTRIED_SHARE if family.untried and not is_outsider else LEAST_SHARE)

    def _continuation(self, family: Family) -> Job | None:
        for member in family.population[:CONTINUED_RANKS]:
            genome = member.job.genome
            if genome.layers and _was_cut_short(member) and member.id not in self._continued:
                self._continued.add(member.id)
                donors = self._sharing.donors(genome, [member] * 2, [0] * len(genome.layers))
                if None not in donors:
                    return self._job(family, genome, [member], donors)
        return None

    def _fallback(self, family: Family) -> Job | None:
        """A leader's twin that does without labels or ids, for graphs that come without."""
        share, population = self._settings.fallback_share, family.population
        if not population or self._fallbacks >= share * self._asked:
            return None
        # A model has no use for twins unless its best candidate needs something.
        for member in population if population[0].job.genome.needs else ():
            genome = member.job.genome
            # Labels go first. A twin that reads ids gets a twin in its turn.
            reads_ids = genome.positional and genome.label_input
            twin = family.space.nearest(replace(genome, label_input=False, positional=reads_ids))
            if twin not in self._tried and family.is_allowed(twin):
                self._fallbacks += 1
                # It is expected to fall behind its parent.
                return replace(self._job(family, twin, [member]), hurdle=None)
        return None

    def _child(self, family: Family) -> Job:
        random, population = self._random, family.population
        if not population:
            founder = family.founders[self._asked % len(family.founders)]
            return self._job(family, self._novel(family, founder, founder))
        parents = [population[i] for i in random.choice(len(population), 2, p=self._odds(family))]
        genome = parents[0].job.genome
        if parents[0] is not parents[1] and random.random() < CROSSOVER:
            pair = [parent.job.genome for parent in parents]
            genome = operators.combined_crossover(pair, family.space, random)[0].genome
        else:
            parents = parents[:1]
        genome = self._novel(family, genome, parents[0].job.genome)
        # Where training is cheap, a fresh start costs little and gives the ensemble variety.
        inherits = _is_slow_to_train(parents[0]) or random.random() < 0.5
        givers = [0] * len(genome.layers)
        donors = self._sharing.donors(genome, parents * 2, givers) if inherits else ()
        return self._job(family, genome, parents, donors)

    def _odds(self, family: Family) -> np.ndarray:
        """Half of the parents are drawn by their merit, and half by their share of the blend."""
        by_merit = SELECTION_DECAY ** np.arange(len(family.population))
        shares = np.array([self._blend.shares.get(member.id, 0) for member in family.population])
        odds = by_merit + (shares * by_merit.sum() / shares.sum() if shares.any() else 0)
        return odds / odds.sum()

    def _novel(self, family: Family, genome: Genome, parent: Genome) -> Genome:
        """A new, close relative of `genome` that fits the limits, or else `parent` again."""
        # Where even the parent is too costly, the search goes on among those that cost no more.
        most = max(family.strain(parent), 1)
        for _ in range(ATTEMPTS):
            child = mutate(genome, family.space, self._random)
            is_new = child not in self._tried
            if is_new and family.is_allowed(child) and family.strain(child) <= most:
                return child
        return parent

    def _job(
        self,
        family: Family,
        genome: Genome,
        parents: list[Trial] | None = None,
        donors: Donors = (),
    ) -> Job:
        settings, parents = self._settings, parents or []
        inherits = [donor is not None for donor in donors]
        is_warm = bool(inherits) and all(inherits)
        most = settings.epochs // 2 if is_warm and settings.half_epochs else settings.epochs
        epochs = max(min(most, family.affordable_epochs(genome)), 1)
        hurdle = None
        if parents and (is_warm or not _is_slow_to_train(parents[0])):
            hurdle = epochs // 3, (parents[0].result.merit or 0) - HOPELESS
        return Job(
            id=self._asked,
            genome=genome,
            epochs=epochs,
            generation=self._asked // settings.population,
            patience=family.patience(genome),
            parents=tuple(parent.id for parent in parents),
            donors=donors,
            rule="steady" if genome.layers else "loss",
            stride=STRIDE if settings.quick_start and genome.estimator == "network" else 1,
            warm_up=WARM_UP if any(inherits) else 0,
            settled=min(SETTLED, epochs // 4) if is_warm else 0,
            hurdle=hurdle,
            blend=self._blend.holder,
        )


def _apt(spaces: list[Space], profile: Profile) -> list[Space]:
    needs = {"typed": profile.typed, "pairs": profile.linked, "pooled": profile.pooled}
    able = [each for each in spaces if needs.get(each.blank.estimator, True)]
    if not able:
        faults = {"typed": NO_TYPES, "pairs": NO_PAIRS, "pooled": NO_GRAPHS}
        raise InputError(faults[spaces[0].blank.estimator])
    # Examples with times have no edges. Links and whole graphs have networks of their own.
    has_own = any(each.blank.estimator in ("pairs", "pooled") for each in able)
    if profile.earlier_edges is None and not has_own:
        return able
    return [each for each in able if each.blank.estimator != "network"] or able


def _was_cut_short(trial: Trial) -> bool:
    return trial.result.best_epoch > 0.8 * trial.job.epochs


def _is_slow_to_train(trial: Trial) -> bool:
    """Whether it was still improving, or is the fruit of earlier jobs that were."""
    return trial.result.best_epoch > 0.5 * trial.job.epochs
